#import "../layout.typ": numbers, picture, said

#let abstract = []

#let body = []

#let appendix = [
  The functions of a 5G core talk to each other over HTTP/2. Faval et al. @faval2026 made that signalling
  post-quantum without touching free5GC, by putting a proxy beside each function. Their proxies call REST
  services that wrap ML-KEM and ML-DSA. Between our sidecars runs ordinary mutual TLS 1.3, with the
  post-quantum algorithms inside its handshake. The _PQC sidecar_ runs them itself. With _wrappers_, it calls
  two REST services on its own host for every such operation, as theirs does. We built those from their
  description, so what follows is the cost of the design and of the algorithms, and no re-run of their code.

  = Core and workload

  #said("sidecar-setup", "core")

  The requests come from a driver, which takes the identity and the sidecar of the AMF, AUSF, NSSF, PCF, SMF,
  UDM and UDR in turn. It registers, discovers and sends heartbeats, one request at a time, and checks each
  reply. _Latency_ runs until the reply's last byte. On a _pooled_ connection it starts as the request is sent,
  and on a _fresh_ one before the TCP connect, so that it includes a full handshake. The sidecars authenticate each
  other.

  #said("sidecar-setup", "design") As in the original, each repetition gives one median, and the
  statistics are taken over those. #said("sidecar-setup", "warnings")

  #numbers("sidecar-latency")
  #picture("sidecar-latency")

  = Latency

  #said("sidecar", "latency") @tab-sidecar-latency and @fig-sidecar-latency give every cell.

  #said("sidecar", "overhead") These are means of the differences within repetitions, and
  @tab-sidecar-overhead lists them all. @fig-sidecar-operations
  divides the requests by operation, and @fig-sidecar-pairs by the pairs of functions that were exercised.

  #picture("sidecar-pairs")

  = Where the time goes

  #said("sidecar", "proxy") See @fig-sidecar-proxy, and @tab-sidecar-resources for CPU use and memory.

  We also time each sidecar by the clock, from taking up a connection's bytes until handing them to the kernel.
  That includes its wait for a wrapper, and no wait for the other sidecar or the NRF.
  #said("sidecar", "wrappers") #said("sidecar", "breakdown") @tab-sidecar-breakdown and
  @fig-sidecar-breakdown split the added time.

  #picture("sidecar-breakdown")

  A certificate is checked only in a handshake, so the CA can matter only on fresh connections.
  #said("sidecar", "ca") @tab-sidecar-ca has each level.

  = Beside the published figures

  #said("sidecar", "published") @tab-sidecar-published sets ours beside them. The hosts, the core and the
  proxies all differ, so the two cannot be subtracted to give the cost of any one of those. They say
  that their connections are reused, and yet charge every request with public-key work. In TLS only a fresh
  connection has any, so we test their overhead on fresh connections through the wrappers, where a run has those.

  #numbers("sidecar-published")

  = More on the sidecars

  #numbers("sidecar-overhead")
  #numbers("sidecar-breakdown")
  #picture("sidecar-operations")
  #picture("sidecar-proxy")
  #numbers("sidecar-ca")
  #numbers("sidecar-resources")
]
