#import "../layout.typ": finding, numbers, picture, said

#let abstract = []

#let body = if said("load-findings", "one machine") != "" [
  #said("load-findings", "one machine").trim(".", at: end) (@more-load).
] else [
  #said("load-findings", "rate")

  A _looping_ client starts a handshake when its last one ends, and so eases off just when the server is in trouble.
  Each search first measured the rate of such clients, and then offered handshakes at set rates. Latency counts from
  when each was due, and a failure counts as too slow (@tab-load-key-exchanges).

  #numbers("load-key-exchanges")

  #if said("load-findings", "hybrid") != "" [
    #finding("load", "hybrid") Kudaloor and Aijaz @kudaloor2026 compare the same two key exchanges, but we know
    their paper only from a machine-written summary, which gives no rates.
  ]
  @more-load gives every suite and every step.
]

#let appendix = [
  A looping client waits for its last handshake before it starts the next, so it eases off just when the server is
  in trouble. Independent users do not. Here each attempt has an intended start, fixed in advance, and its latency
  counts from then even if it began late. An attempt that fails counts as slower than any limit.
  #said("load", "testbed")

  = The highest rate under a limit

  A trial is one whole search. #said("load", "design")

  #said("load", "rates") @tab-load-rates gives every suite, and @fig-load-latency every step.

  #picture("load-latency")
  #numbers("load-rates")

  = Between unlike hosts

  Kudaloor and Aijaz @kudaloor2026 count connections a second with ML-KEM-768 and with its hybrid, X25519MLKEM768. They
  do so between two desktop machines, and between a Raspberry Pi and one of them, and find a clear drop on the second
  path. We know their paper only from a machine-written summary, which gives no rates, and breaks off before it says
  how the two key exchanges compare. #said("load", "hosts") #said("load", "hybrid") @tab-load-hosts gives our looping clients' rates, with a column for each pair of hosts.

  #numbers("load-hosts")

  = Limits of this run

  A rate that holds for one step may not hold for an hour. #said("load", "limits")
]
