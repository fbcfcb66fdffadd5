#import "../layout.typ": has-numbers, numbers, picture, said
#import "../contents.typ": contents, is-measured

= Method <sec-method>

== Testbed

#numbers("paper-runs")

Our tools are called pqlab. A controller starts one static program on each host, and that program does the timing there. Unless a section or a
caption says otherwise, it takes TLS from rustls, and the algorithms from aws-lc, liboqs @liboqs and a few other
libraries, each with the fastest code that it has for the processor. It keeps a row for every handshake, and the rows
stay on the host until the timing has ended. @fig-paper-testbed shows the hosts, and @tab-paper-runs says where each
study ran. @tab-run-designs also lists any comparison runs, such as the same hosts without 5G.
We call a path 5G only if the counters of the UEs' 5G interfaces show that they carried the traffic.

#picture("paper-testbed")

#let left-out = contents.studies.filter(study => not study.measured)
#let not-chosen = left-out.filter(study => study.obstacle == "").map(study => study.name)
#if not-chosen != () [
  The #not-chosen.join(", ", last: " and ") #if not-chosen.len() == 1 [study was] else [studies were] not run.
]
#for study in left-out.filter(study => study.obstacle != "") [
  The #study.name study was not run, because #study.obstacle
]

== What we measure

A handshake's _latency_ is timed at the client. With our own client it runs from just before the connection is opened
until the client has verified the server, so over TCP it includes at least two round trips. Unless we say otherwise,
the handshake is a full one, with no resumption, and the server presents one certificate, which the client verifies.
Unless a section gives a rate of arrivals, _load_ is the number of clients. Each connects again as soon as it has finished. An attempt that fails or times
out is counted, and has no latency.
#if is-measured("network") [
  To emulate a link, we delay or drop IP packets with Linux's netem, or with a _relay_ of our own that forwards them.
]

== Design and statistics

A _cell_ is one case, such as one suite with ten clients, and a _trial_ measures it once. A _block_ holds one trial of every cell, in random
order, so that a drift of the machine favours none. A _replicate_ is a fresh start, with new processes, connections
and keys, and holds one or more blocks. Handshakes within a trial share a queue and a cache, so we never count them as
independent: each statistic is first computed within a trial. An interval that holds _across replicates_ treats each
replicate as one sample, and a count of trials beside it is the total over all replicates. One that holds only _within
one replicate_ says nothing of a rerun. Intervals of means are
Student's t intervals, on the log scale for a positive quantity.

Where we can, we give a ratio to the _baseline_, a classical suite in the same block, since slow changes of the machine
cancel in it. With several replicates, the _typical ratio_ is the geometric mean of each replicate's median ratio. With
one, it is the median, or the geometric mean if there are fewer than six blocks. A block is marked
_disturbed_ if a host was throttled, or if other programs or the hypervisor took more of its time than a limit that was
fixed beforehand. We drop no trial and no outlier. @more-method of the supplement has the details.

== Validation

A measuring tool can be precise and wrong, so we check ours against results of others that do not depend on the host:
sizes, counts of round trips, and waits that the link alone decides. #said("paper-validation", "outcome")
#if has-numbers("paper-validation") [
  @tab-paper-validation has the figures. No such check validates a processor's speed or a sensor's reading.

  #numbers("paper-validation")
]
