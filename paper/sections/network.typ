#import "../layout.typ": finding, has-numbers, numbers, picture, said

#let abstract = []

// Replies are measured only on request, so their exhibits are printed only if they show something.
#let has-shares = has-numbers("network-thresholds")
#let has-remedies = has-numbers("network-remedies")

#let has-window = has-numbers("network-window")
#let has-loss = has-numbers("network-deadline")

// If QUIC was measured in the main run, that run's table of round trips already has it.
#let rows-of(key) = json("/tables/" + key + ".json").rows
#let has-quic = has-numbers("network-quic") and rows-of("network-quic") != rows-of("network-round-trips")

#let body = [
  #finding("network", "round trips")

  #said("network-findings", "method")
  #if has-window [
    To count round trips (@tab-network-window), we take both sides' CPU time off the median latency, and divide by
    the round trip achieved. Sosnowski et al. @sosnowski2023 saw a large reply cost an extra one, whereas Abbasi et
    al. @abbasi2025, who varied only the key exchange, found that delay hides the cost.

    #numbers("network-window")
  ]

  #finding("network", "deadlines")
  #if has-loss [
    @fig-network-on-time shows the share on time at each deadline. Kudaloor and Aijaz @kudaloor2026 hold that larger
    handshakes are less reliable. We know their paper only from its abstract and a machine-written summary, by
    which they made no experiment with loss.

    #picture("network-on-time")
  ]

  #finding("network", "last byte")

  @more-network gives the method and every result in full.
]

#let appendix = [
  Abbasi et al. @abbasi2025 measured handshakes against delay and the MTU. Kudaloor and Aijaz @kudaloor2026
  conclude that larger keys and signatures make handshakes less reliable at the edge. We know their paper only from
  its abstract and a machine-written summary, which says that they infer this from sizes and report no experiment
  with loss. This study can vary all three: the delay, the MTU and the loss.

  = Method

  Each host delays and drops the packets that it sends on the connections under test, and no others. Packets are
  whole, since segmentation offload is off, and TCP keeps no metrics from one connection for the next. The MTU is
  imposed through TCP's maximum segment size. We report the round trip that TCP's opening really took, and the
  share of packets really dropped. Where a cell uses QUIC, its own estimate gives the round trip. #said("network", "setup")

  = Delay

  #said("network", "delay")
  #if has-numbers("network-delay") [
    @fig-network-rtt shows each suite's latency, and @tab-network-delay has the numbers.

    #picture("network-rtt")
    #numbers("network-delay")
  ]

  #if has-numbers("network-kems") [
    @tab-network-kems sets the key exchanges that Abbasi et al. timed beside their figures, without any delay.

    #numbers("network-kems")
  ]

  A _flight_ is what one side sends before it waits for the other. A new TCP connection can usually send ten segments
  before it must wait for an acknowledgement. A larger flight should therefore cost a further round trip, as
  Sosnowski et al. @sosnowski2023 observed, and that cost grows with the delay where the cost of computation does not.
  #said("network", "round trips")
  #if has-numbers("network-round-trips") [
    @tab-network-round-trips has each flight.

    #numbers("network-round-trips")
  ]

  = Small packets

  #said("network", "mtu")
  #if has-numbers("network-packets") [
    @tab-network-packets and @fig-network-mtu set the counts beside those of Abbasi et al.

    #numbers("network-packets")
    #picture("network-mtu")
  ]

  = Loss

  #said("network", "loss")
  #if has-loss [
    An attempt that times out is slower than any that completes, so we keep it in every quantile.
    @fig-network-loss and @fig-network-size show the sweep, which follows the design of
    Paquin, Stebila and Tamvada @paquin. Its numbers are in @tab-network-loss.

    #picture("network-loss")
    #numbers("network-loss")
    #picture("network-size")

    #if has-numbers("network-size-fit") [
      @tab-network-size-fit has the logistic fits of being on time against size.

      #numbers("network-size-fit")
    ]

    Whether a larger handshake is late more often depends on the deadline. A short one counts every lost segment
    against it, and a long one only a loss that TCP is slow to repair. @fig-network-deadline and
    @tab-network-deadline therefore give the share on time at every deadline. We judge on that whole curve whether
    larger handshakes are less reliable, as Kudaloor and Aijaz hold.

    #picture("network-deadline")
    #numbers("network-deadline")
  ]

  #if has-numbers("network-links") [
    @tab-network-links has the named links, which combine delay, loss and a rate limit.

    #numbers("network-links")
  ]

  = Options that change a handshake's size

  #said("network", "options")
  #if has-numbers("network-options") [
    @tab-network-options has every option. Our certificates are bare, and keys and signatures are nearly random, so
    compression can find less here than in certificates with many extensions.

    #numbers("network-options")
  ]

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

    #numbers("network-thresholds")
  ]

  #if has-remedies [
    #picture("network-remedies")

    #said("network-connections", "remedies") @fig-network-remedies shows every case, and
    @tab-network-remedies has its numbers.

    #numbers("network-remedies")
  ]

  #if has-quic [
    QUIC needs no round trip to connect, but two limits can take that gain away. Its first window holds less than
    TCP's, and until the client has answered, a server may send only three times what it received.
    @tab-network-quic counts the round trips of the run with replies, and gives the cause of each further one.

    #numbers("network-quic")
  ]

  = Limits of this run

  Delay and loss were emulated. A real radio retransmits below IP, and so turns much of its loss into delay.
  The congestion control shapes every result under loss. #said("network", "limits")
]
