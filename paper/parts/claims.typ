#import "../layout.typ": has-numbers, numbers, said

= Which published claims transfer <sec-claims>

We took from each paper the claims that a number can decide, and wrote one test for each claim. The same test applies
to their tables and to our runs.
#said("claims-overview", "counts")
#if has-numbers("claims-overview") [
  @tab-claims-overview gives the verdicts, and @more-claims of the supplement every number and threshold. Where a
  paper gives only words, the threshold is our reading of them. The table can be stricter than a section, for two
  reasons. A claim that covers many cases is often decided by the worst of them, and a paper's main claims are corrected
  for multiple comparisons.

  #numbers("claims-overview", widths: (auto, 1fr, auto, auto, auto))

  A claim that fails on our hosts may still be right on those for which it was made. We therefore ask separately
  whether it holds in a _like set-up_: a run with the kind of hosts, path, code and load that the claim is about. Only
  such a run can replicate or contradict it. Even then the measurement is ours, and not that of the paper's authors.
  Sizes and counts of packets transfer to any host, while times seldom do.
  #said("claims-overview", "like set-up")

  #said("claims-overview", "own tables") The choice of claims and our reading of them are ours, so the counts are no
  score of a paper.
]
