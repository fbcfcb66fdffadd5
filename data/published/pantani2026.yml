# The figures are not printed in the thesis. We counted them in its packet captures, at commit 28aae88 of the
# repository: the TCP connections to port 7777, and their payload in both directions. `capture` names each file
# under measurements_results/. The requests are those that appendix_content/uereg_sr/uereg_sr_recap.txt lists.
study: registration
table: pantani2026_registration.csv
authors: Pantani
citation: >-
  L. Pantani, "Post-Quantum Cryptography in 5G Core Networks: Implementation and Cost Analysis in Open5GS",
  master's thesis, University of Pisa; packet captures in github.com/LeonardoPantani/UNIPI-tesi-open5gs
setup:
  core: a fork of Open5GS whose own TLS uses oqs-provider
  path: the loopback of one machine
  trial: one registration with its PDU session, in one capture for each row
  certificates: both ends send their own and the CA's
  connections: new for each request, or else reused from a start without any
