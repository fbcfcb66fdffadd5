#import "../layout.typ": has-numbers, numbers, picture, said

#let abstract = []

// Replies are measured only on request, so their exhibits are printed only if they show something.
#let has-shares = has-numbers("network-thresholds")
#let has-remedies = has-numbers("network-remedies")

#let body = []

#let appendix = [
  Abbasi et al. @abbasi2025 measured handshakes against delay and the MTU. Kudaloor and Aijaz @kudaloor2026
  conclude from the sizes of keys and signatures that handshakes become less reliable at the edge, but report no
  experiment with loss. We measure all three.

  = Method

  Each host delays and drops the packets that it sends on the connections under test, and no others. Packets are
  whole, since segmentation offload is off, and TCP keeps no metrics from one connection for the next. The MTU is
  imposed through TCP's maximum segment size. We report the round trip that TCP's opening really took, and the
  share of packets really dropped. Where a cell uses QUIC, its own estimate gives the round trip. #said("network", "setup")

  = Delay

  #picture("network-rtt")
  #numbers("network-round-trips")

  #said("network", "delay") See @fig-network-rtt and @tab-network-delay; @tab-network-kems has
  the key exchanges of Abbasi et al. without any delay.

  A new TCP connection can usually send ten segments before it must wait for an acknowledgement. A larger flight therefore
  costs a further round trip, as Sosnowski et al. @sosnowski2023 observed, and that cost grows with the delay
  where the cost of computation does not. #said("network", "round trips") @tab-network-round-trips has each flight.

  = Small packets

  #numbers("network-packets")

  #said("network", "mtu") @tab-network-packets sets them beside the published counts.

  = Loss

  #picture("network-loss")
  #picture("network-size")
  #picture("network-deadline")

  An attempt that times out is slower than any that completes, so we keep it in every quantile.
  #said("network", "loss") @fig-network-loss and @fig-network-size show the sweep, which follows the design of
  Paquin, Stebila and Tamvada @paquin. Its numbers are in @tab-network-loss and @tab-network-size-fit, and
  those for named links in @tab-network-links.

  Whether a larger handshake is late more often depends on the deadline. A short one counts every lost segment
  against it, and a long one only a loss that TCP is slow to repair. @fig-network-deadline and
  @tab-network-deadline therefore give the share on time at every deadline, and we judge the claim on the whole curve.

  = Fewer bytes, and more

  #numbers("network-options")

  #said("network", "options") @tab-network-options gives the intervals. Our certificates are bare, and keys and
  signatures are nearly random, so compression finds less here than in certificates with many extensions.

  = Real connections

  #if has-shares or has-remedies [
    A user waits for the last byte of a reply, and not for the end of a handshake. We therefore time whole
    connections, from the same start as a handshake's latency.
  ]
  #said("network-connections", "setup")

  #if has-shares [
    #picture("network-reply")

    A large handshake opens the congestion window for the reply, which at many sizes wins back the round trip that
    the handshake cost. A suite's cost therefore need not fall steadily as the reply grows. @fig-network-reply shows it
    both as measured and _at worst_, which supposes that the reply wins back nothing. @tab-network-thresholds gives
    the sizes at which it falls below 5%.

    #said("network-connections", "time")

    #said("network-connections", "energy")
  ]

  #if has-remedies [
    #picture("network-remedies")

    #said("network-connections", "remedies") @fig-network-remedies shows every case, and
    @tab-network-remedies has its numbers.
  ]

  = Limits of this run

  Delay and loss were emulated. A real radio retransmits below IP, and so turns much of its loss into delay.
  The congestion control shapes every result under loss. #said("network", "limits")

  = Further network results

  #numbers("network-delay")
  #numbers("network-kems")
  #picture("network-mtu")
  #numbers("network-loss")
  #numbers("network-deadline")
  #numbers("network-size-fit")
  #numbers("network-links")
  #if has-shares { numbers("network-thresholds") }
  #if has-remedies { numbers("network-remedies") }
]
