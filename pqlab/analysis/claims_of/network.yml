# The keys are explained in handshakes.yml.

- id: post-quantum-share-is-small
  paper: abbasi2025
  published: abbasi2025-tls
  claim: At round trips of 20 to 60 ms, a post-quantum key exchange is under 2.5% of the handshake
  test: largest_share_at_internet_delays
  metric: latency_ms
  number: largest share (%), of ML-KEM, Kyber, NTRU, BIKE and their hybrids
  at_most: 2.5
  remark: Abbasi's latencies against delay are printed as a figure only, so no table of theirs decides that claim.

- id: post-quantum-handshakes-are-slower
  paper: abbasi2025
  published: abbasi2025-tls
  claim: Without delay, handshakes with Kyber, NTRU or BIKE are about 22 to 55% slower than with P-256
  test: mean_over_p256
  metric: latency_ms
  number: mean latency ratio
  at_least: 1.2
  at_most: 1.6

- id: hybrids-add-little
  paper: abbasi2025
  published: abbasi2025-tls
  claim: A hybrid key exchange adds little to the pure one
  test: hybrid_over_pure
  metric: latency_ms
  number: mean latency ratio, without delay
  at_most: 1.25

- id: lattice-kems-add-few-packets
  paper: abbasi2025
  published: abbasi2025-tls
  claim: Kyber and NTRU need hardly more packets than P-256
  test: lattice_less_p256
  metric: data_packets
  number: most packets added at MTU 1500 (1400 in a 5G tunnel)
  at_most: 2

- id: bike-needs-many-packets
  paper: abbasi2025
  published: abbasi2025-tls
  claim: At a small MTU, BIKE needs far more packets than Kyber or NTRU
  test: bike_over_lattice
  metric: data_packets
  number: ratio to their mean, at the smallest MTU up to 512
  at_least: 1.25

- id: size-hurts-reliability
  paper: kudaloor2026
  claim: Larger handshakes are less reliable on a poor link
  test: smallest_less_largest
  metric: on_time_percent
  number: mean gap in the share on time between the smallest and the largest suite, under loss (points)
  at_least: 5
  remark: Kudaloor and Aijaz infer the cost in reliability from sizes, and report no experiment with loss. Our verdict holds for the deadline that the run was given.

- id: size-costs-bandwidth
  paper: kudaloor2026
  claim: ML-KEM with ML-DSA takes much more bandwidth than a classical handshake
  test: standardised_over_classical
  metric: handshake_bytes
  number: ratio of their mean sizes
  at_least: 2
