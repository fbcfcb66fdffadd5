#import "../layout.typ": finding, has-numbers, numbers, picture, said

#let abstract = []

#let body = [
  // A finding that the run cannot give is empty, so the section opens with the first that it can.
  #let names = ("energy", "lattice", "families", "path", "load")
  #let found = names.filter(name => said("handshakes-findings", name) != "")
  #let has-ratios = said("handshakes-findings", "no ratios") == ""
  #let stated(name) = [
    #finding("handshakes", name)
    #if name == "path" and said("five-g-hoque", "absent") == "" [

      Hoque and Aydeger used BoringSSL, so we also ran that library's own client and server over our 5G path.
      #said("five-g-hoque", "floor")
    ]
  ]

  #if found != () { stated(found.first()) }

  We follow Hoque and Aydeger @hoque2026, who measured handshakes between two Raspberry Pi 5 boards over
  5G with an emulated radio. #said("handshakes-findings", "method")
  #if "energy" in found [@fig-handshakes-energy ranks the suites by energy.]
  #if has-ratios [@fig-handshakes-ratios ranks the suites by latency.] else { said("handshakes-findings", "no ratios") }

  #if "energy" in found { picture("handshakes-energy") }
  #if has-ratios { picture("handshakes-ratios") }

  #for name in found.slice(calc.min(1, found.len())) { parbreak() + stated(name) }

  @more-handshakes gives every suite at every load, and sets our results beside the published tables.
]

#let appendix = [
  Hoque and Aydeger @hoque2026 measured post-quantum handshakes between two Raspberry Pi 5 boards joined by a 5G user
  plane with an emulated radio network. They report that energy follows latency, that the signature matters
  more than the key exchange, and that computation, not the network, sets the limit. Those conclusions bear
  on which algorithms a device should use, and they rest on two repetitions with one TLS stack.

  = Hosts and software

  #said("setup", "testbed")

  = Workload

  A _suite_ is a key exchange and a certificate signature. #said("setup", "handshake") C clients
  run at once, each opening its next connection as soon as #said("setup", "loop"). #said("setup", "harness")
  _Latency_ runs #said("setup", "latency"). It therefore includes key generation and
  #said("setup", "round trips"). _Throughput_ counts #said("setup", "throughput").

  A cell is one suite at one C. #said("setup", "design")

  = Energy method

  Energy per handshake is mean power × duration ÷ completed handshakes, as in the original.
  #said("setup", "energy") That figure
  includes what the host would draw anyway, and so falls whenever the rate rises. We therefore also subtract
  the idle power of the same block. #said("energy", "method")

  = Latency

  #if has-numbers("ratios") { numbers("ratios") }
  #numbers("end-to-end")
  #picture("heatmap-latency")

  #said("latency", "typical") #said("latency", "ratios")
  #if has-numbers("ratios") [@tab-ratios lists the ratios.]

  #said("latency", "range") @tab-end-to-end gives every cell, and @fig-heatmap-latency the lightest and the heaviest load.
  A mean hides the tail, which @fig-latency-distributions and @tab-spread show.

  #said("latency", "factors") @tab-anova sets that analysis beside the same one of the published table.

  #picture("latency-distributions")
  #numbers("anova")

  #said("implementation", "absent")
  #if said("implementation", "absent") == "" [
    = How much is the implementation

    A gap between two suites is one between their algorithms and also one between the programs that compute them.
    #said("implementation", "gaps") @fig-implementation shows every suite.

    #picture("implementation")
  ]

  #if has-numbers("handshakes-messages") [
    = Where the bytes go

    @fig-handshakes-messages splits each suite's handshake into its messages, and @tab-handshakes-messages gives their
    sizes.

    #picture("handshakes-messages")
  ]

  #if has-numbers("replies") [
    = Time to the last byte

    Latency ends with the handshake, but a user waits for the data. @tab-replies gives both times.

    #numbers("replies")
  ]

  = Throughput

  #said("latency", "saturation") @fig-handshakes-per-s plots the rates.
  #if has-numbers("saturation") [@tab-saturation says where each suite saturates.] @tab-network and
  @fig-retransmissions give the retransmissions and round-trip times that went with these loads.

  #picture("handshakes-per-s")

  = CPU time and energy

  #said("energy", "cpu") #said("energy", "energy") @tab-energy-server and @tab-energy-client give both sides,
  @tab-resources the load on the server's machine, and @fig-power-over-time the readings over time.
  @tab-handshakes-peaks gives the server's peak memory and power and the client's temperature, which the original reports only in
  its text.

  #said("energy", "no readings") #said("energy", "fit")
  #if said("energy", "no readings") == "" [
    @fig-latency-energy plots the cells, and @tab-correlation gives the fits.

    #picture("latency-energy")
  ] else [
    @tab-correlation therefore has fits only for the published tables.
  ]

  = The 5G user plane

  #said("five-g", "absent")
  #if said("five-g", "absent") == "" [
    #said("five-g", "proof") Every packet passes through nr-ue, nr-gnb and the UPF in user space, so any of them
    can become the limit. #if has-numbers("forwarders") [@tab-forwarders gives their load.]

    #said("five-g", "added") #if has-numbers("runs-latency") [@tab-runs-latency gives the latency on both paths.]

    #if has-numbers("five-g-added") [
      @fig-five-g-added splits the added time for each suite and load, and @tab-five-g-added gives the intervals.
      #said("five-g", "parts")

      #picture("five-g-added")
    ]

    #said("five-g", "drops") #if has-numbers("five-g-drops") [@tab-five-g-drops lists the cells with drops.]

    #if has-numbers("forwarders") { numbers("forwarders") }
    #if has-numbers("runs-latency") { numbers("runs-latency") }

    #said("five-g-hoque", "absent")
    #if said("five-g-hoque", "absent") == "" [
      #said("five-g-hoque", "set-up") #said("five-g-hoque", "floor")

      #said("five-g-hoque", "collapse") @tab-five-g-hoque has every cell.

      #numbers("five-g-hoque")
    ]
  ]

  = Published beside measured

  #if has-numbers("comparison-latency") [
    #numbers("comparison-latency")

    @tab-comparison-latency sets our latencies beside the published ones. They are those of two whole systems, so a
    gap cannot be credited to any one of the differences in @tab-setup.
  ]
  The published tables are reprinted in
  @more-published. Some things follow from them by arithmetic alone; we report these as differences between a
  text and its tables, not as errors.

  #said("published", "fit") #said("published", "factors")

  #said("published", "queue")

  #said("published", "arithmetic")

  = Deviations from the original

  #numbers("setup", widths: (auto, 1.6fr, 1fr))

  @tab-setup lists how the set-ups differ in hardware, path, TLS stack and harness. The original used
  independent BoringSSL clients, and does not say how its server took their connections; the harness study asks how
  much that can matter. Our trials differ in their number of attempts, so retransmissions are
  scaled to the fixed number that @tab-network gives.

  The versions of the algorithms matter too. The original's "SLH-DSA" is SPHINCS+-SHA2-128f-simple, the
  submission behind that standard, and we call it by that name. Falcon-512 is likewise the submission, not
  FN-DSA. The original does not name its HQC parameter set, and we assume HQC-128. That is the
  version of 30 April 2023, in portable C. It has a known flaw, and is fit for measuring only. The original does not
  say which of its algorithms ran code optimised for the CPU; our captions say where ours differ in that.

  = Limits of this run

  #said("setup", "limits")

  Looping clients slow down when the server does, so their latency understates what independent arrivals
  would meet under overload. That is the subject of the load study.

  = Further handshake results

  #numbers("resources")
  #numbers("handshakes-peaks")
  #numbers("network")
  #picture("retransmissions")
  #numbers("spread")
  #if has-numbers("saturation") { numbers("saturation") }
  #if has-numbers("handshakes-messages") { numbers("handshakes-messages") }
  #numbers("energy-server")
  #numbers("energy-client")
  #picture("power-over-time")
  #numbers("correlation")
  #if has-numbers("five-g-added") { numbers("five-g-added") }
  #if has-numbers("five-g-drops") { numbers("five-g-drops") }

  = Hoque and Aydeger's tables <more-published>

  #numbers("end-to-end-hoque2026")
  #numbers("resources-hoque2026")
  #numbers("network-hoque2026")
  #picture("latency-energy-hoque2026")
  #picture("retransmissions-hoque2026")
]
