#import "../layout.typ": finding, has-numbers, numbers, picture, said

#let abstract = []

#let body = [
  #said("sidecar-findings", "handshakes")

  Faval et al. @faval2026 made free5GC's signalling post-quantum with sidecars that call two REST services, or
  _wrappers_, for every post-quantum operation. Our sidecars speak mutual TLS 1.3. The _TLS sidecar_ has classical
  algorithms, and the _PQC sidecar_ has post-quantum cryptography, which it either runs itself or leaves to wrappers that we
  built from their description. A driver sends one request at a time to a real NRF, which is the core's registry of
  functions. A _pooled_ request finds its connection open, and a _fresh_ one includes a full handshake.
  @tab-sidecar-overview has the cases that we measured. #said("sidecar-findings", "caveats")

  #numbers("sidecar-overview")

  #finding("sidecar", "wrappers")

  @more-sidecar divides the time by cause, caller and certificate authority, and sets it beside the published figures.
]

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
  statistics are taken over those.

  #numbers("sidecar-latency")
  #picture("sidecar-latency")

  = Latency

  #said("sidecar", "latency") @tab-sidecar-latency and @fig-sidecar-latency give every cell.

  #if has-numbers("sidecar-overhead") [
    #said("sidecar", "overhead") @tab-sidecar-overhead lists the means of all differences within repetitions.

    #numbers("sidecar-overhead")
  ]

  @fig-sidecar-operations divides the requests by operation, and @fig-sidecar-pairs by the pairs of functions that were exercised.

  #picture("sidecar-operations")
  #picture("sidecar-pairs")

  = Where the time goes

  #if said("sidecar", "proxy") != "" [
    #said("sidecar", "proxy") @fig-sidecar-proxy has every sidecar.

    #picture("sidecar-proxy")
  ]

  #if has-numbers("sidecar-resources") [
    @tab-sidecar-resources gives each process's CPU use and memory.

    #numbers("sidecar-resources")
  ]

  We also time each sidecar by the clock, from taking up a connection's bytes until handing them to the kernel.
  That includes its wait for a wrapper, and no wait for the other sidecar or the NRF.
  #said("sidecar", "wrappers") @tab-sidecar-callers gives the time for each caller of the NRF.

  #numbers("sidecar-callers")

  #if has-numbers("sidecar-breakdown") [
    #said("sidecar", "breakdown") @tab-sidecar-breakdown and @fig-sidecar-breakdown split the added time.

    #numbers("sidecar-breakdown")
    #picture("sidecar-breakdown")
  ]

  #if has-numbers("sidecar-ca") [
    = The certificate authority

    A certificate is checked only in a handshake, so the signature of the certificate authority (CA) can matter only
    on fresh connections. #said("sidecar", "ca") @tab-sidecar-ca has each level.

    #numbers("sidecar-ca")
  ]

  = Beside the published figures

  #said("sidecar", "published") @tab-sidecar-published sets ours beside them. The hosts, the core and the
  proxies all differ, so the two cannot be subtracted to give the cost of any one of those. They say
  that their connections are reused, and yet charge every request with public-key work. In TLS only a fresh
  connection has any, so we test their overhead on fresh connections through the wrappers, where a run has those.

  #numbers("sidecar-published")

  Their Figure 5 has two more series, and @tab-sidecar-series gives our nearest quantities.

  #numbers("sidecar-series")

  = Limits of this run

  #said("sidecar-setup", "limits")
]
