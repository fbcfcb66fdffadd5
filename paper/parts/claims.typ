#import "../layout.typ": has-numbers, numbers, said

= Which published claims transfer <sec-claims>

We took from each paper the claims that a number can decide, and gave each one test, which is the same for any data.
#said("claims-overview", "counts")
#if has-numbers("claims-overview") [
  @tab-claims-overview gives the verdicts, and @more-claims of the supplement every number and threshold. Where a
  paper gives only words, the threshold is our reading of them. A claim about many cases is often decided by its worst
  one. We also test a paper's main claims together, with a correction for multiple comparisons. So the table may deny, or leave
  open, what a section found for one case.

  #numbers("claims-overview", widths: (auto, 1fr, auto, auto, auto))

  A claim that fails on our hosts may still be right on those for which it was made. We therefore ask separately
  whether it holds in a _like set-up_: a run with the kind of hosts, path, code and load that the claim is about. Only
  such a run can replicate or contradict it. Sizes and counts of packets transfer to any host, while times seldom do.
  #said("claims-overview", "like set-up")

  #said("claims-overview", "own tables") The choice of claims and our reading of them are ours, so the counts are no
  score of a paper.
]
