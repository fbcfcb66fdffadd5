#import "../layout.typ": finding, has-numbers, numbers, picture, said

#let abstract = []

#let body = [
  #if said("harness-findings", "pattern untested") == "" [
    #said("harness-findings", "pattern")

    We call a way of running the clients and the server a _harness_. Under each we measured one suite, and took as the
    exponent the slope of log latency against log clients, between four clients and the most that we ran. @fig-harness-pattern sets the result
    beside any figures that Hoque and Aydeger @hoque2026 give for that suite. We did not run their scripts. By
    Little's law, the mean time for which looping clients wait is their number divided by the rate of handshakes.
    Anything that caps that rate therefore gives their curve, even if it leaves the processor idle.

    #picture("harness-pattern")
  ]

  #if has-numbers("harness-cryptography") [
    #finding("harness", "share") The shares in @tab-harness-cryptography count the CPU time of a handshake's own
    operations. They leave out any wait for a CPU core, even for one that is busy with another handshake's cryptography.
    So a low share under load does not mean that cryptography is cheap.

    #numbers("harness-cryptography")
  ]

  #if said("harness-findings", "pattern untested") != "" { said("harness-findings", "pattern untested") }

  @more-harness gives every set-up, and splits each suite's latency into its parts.
]

#let appendix = [
  For classical handshakes, Hoque and Aydeger @hoque2026 report latencies of a tenth of a second and more, which grow
  in proportion to the number of clients while the server is nearly idle. We call that the _published shape_. A latency
  belongs to a _harness_, the way in which the clients and the server are run, as much as to an algorithm. We
  therefore split ours into its parts, and then change the harness one thing at a time.
  #said("harness-shape", "testbed")

  = The parts of a latency

  Each end charges its key exchange, signing and verifying with the CPU time of its thread. The kernel stamps the
  arrival of every flight. _Waiting_ at either end is the time for which bytes lay unread, or one of those
  operations had no core. _Round trips_ are the client's wait for the server's flight, less the time that the server
  took to answer, so the two clocks need not agree. What remains is the _rest_. It holds the TLS library's parsing,
  hashing and symmetric cryptography, and any wait that no stamp caught.

  #said("harness-breakdown", "parts")

  #if has-numbers("harness-breakdown") [
    @fig-harness-breakdown gives each part's share, and @tab-harness-breakdown its time. C is the number of clients.

    #picture("harness-breakdown")
    #numbers("harness-breakdown")
  ]

  = One switch at a time

  In the _baseline_ harness, the clients are threads of one process, the server answers connections in parallel, and each
  flight leaves at once in one write. With _a process per handshake_, the start of that process counts as latency.
  _One worker_ takes a connection only when the last has ended. _Nagle_ leaves that algorithm on. It can hold back
  only a second small write, so a further switch writes each TLS record by itself. Where the link can be delayed,
  the baseline and the lone worker also run across a longer round-trip time (RTT).

  #said("harness-shape", "findings") See @fig-harness-shape and @tab-harness-shape.

  #picture("harness-shape")
  #numbers("harness-shape")

  = What this can and cannot show

  Where a harness gives the published shape, that shape needs no costly cryptography, and is no evidence of it. It
  does not follow that the original used that harness. Anything that serves clients in turn and makes each wait
  gives the same curve: a lone worker across a slow round trip, a client machine that is busy starting processes,
  or a forwarder in the emulated radio network. The published tables cannot tell these apart. Where a harness does
  not give the shape here, it still may on other hosts or another path. We did not run the original's scripts.
  #said("harness-shape", "limits")
]
