#import "../layout.typ": finding, numbers, picture, said

#let abstract = []

#let body = [
  #said("registration-findings", "wait")

  The UEs are emulated, the core is an unmodified Open5GS, and we take the wait from each UE's own log. The core's
  functions call each other with no TLS, with their own _native_ TLS, or through sidecars. _TLS sidecars_ have classical algorithms and _PQC sidecars_ post-quantum ones.
  Open5GS keeps its connections open (_pooled_), and as a worst case we can force a _fresh_ one for every call.
  Unlike Pantani @pantani2026, who built post-quantum TLS into Open5GS, we leave its code alone.
  @fig-registration-wait has the cases that we measured.

  #picture("registration-wait")

  #finding("registration", "bursts")

  A UE's timers are T3510 for its registration and T3580 for its data (PDU) session. #said("registration-findings", "failures")
  @more-registration gives each case's traffic, CPU time and margin to those timers.
]

#let appendix = [
  What does a subscriber wait when the whole core goes post-quantum? Here a UE registers with unmodified Open5GS
  functions and opens a PDU session, and we time both by the UE's own log. The functions call each other over the
  service-based interface (SBI) with _no TLS_, with Open5GS's _native TLS_, or through a sidecar beside each: _TLS
  sidecars_ use X25519 and ECDSA, and _PQC sidecars_ are post-quantum. _Pooled_ connections stay open, as Open5GS keeps
  them. On _fresh_ ones each request opens its own, which a preloaded library forces, since Open5GS has no such setting.
  UEs begin one at a time or together in a burst. The emulator now and then starts a UE seconds after its burst, and
  that UE's wait counts in the burst's mean.

  #said("registration", "setup") #said("registration", "proof")

  = The wait

  #said("registration", "wait") @tab-registration-wait splits the wait, and gives each suite and burst.

  #said("registration", "added")

  #numbers("registration-wait")

  #if said("registration", "delay") != "" [
    #said("registration", "delay") @fig-registration-delay has every deployment.

    #picture("registration-delay")
  ]

  = What a registration costs

  #said("registration", "costs") @tab-registration-costs has every deployment, and @tab-registration-resources each
  process of one.

  Pantani @pantani2026 built post-quantum TLS into Open5GS itself, and published packet captures of single
  registrations, in which we counted the connections and bytes. #said("registration", "published")

  #numbers("registration-costs")
  #numbers("registration-resources")

  = Bursts and timers

  A UE gives up an attempt when its timer T3510 expires before it is registered, and repeats its request for a session
  when T3580 does. #said("registration", "timers") #said("registration", "failures")

  #said("registration", "rate") #said("registration", "overflows") See @tab-registration-burst.

  #numbers("registration-burst")

  #if said("registration", "gnb link") != "" [
    = Sidecars on N2

    N2 carries the signalling between the gNB and the AMF. #said("registration", "gnb link") @tab-registration-n2 has each
    suite and burst.

    #numbers("registration-n2")
  ]

  = Limits of this run

  #said("registration", "limits")
]
