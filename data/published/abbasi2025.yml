# What the paper says about its own measurements. The figures are as printed, even where they look wrong.
# abbasi2025_parameter_sets.csv is not the paper's: it says which of today's sets each of its rows is set beside.
study: primitives
table: abbasi2025_operations.csv
authors: Abbasi and others
citation: >-
  M. Abbasi, F. Cardoso, P. Váz, J. Silva and P. Martins, "A Practical Performance Benchmark of Post-Quantum
  Cryptography Across Heterogeneous Computing Environments", Cryptography 9(2):32, 2025,
  doi:10.3390/cryptography9020032, CC BY 4.0, Tables 3–10, 13 and 14
setup:
  hosts: E1, a Xeon Gold 6248R server; E2, a Core i5-10210U laptop; E3, a 32-bit Cortex-A53 at 1.4 GHz
  libraries: liboqs 0.7.2
  implementations: assembly where available, not stated for each algorithm
  power: an external meter on E3, with no table of its readings
  repetitions: not stated
  trial: 1,000 samples an operation
