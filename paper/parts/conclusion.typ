#import "../layout.typ": said
#import "../contents.typ": contents, is-measured

= Conclusion

We asked how much of the cost of post-quantum cryptography belongs to the algorithms. #if contents.findings != () [On our testbed, we found the following.]
#contents.findings.map(finding => [#finding.headline.]).join(" ")
#if is-measured("sidecar") and said("sidecar-findings", "wrappers headline") != "" [
  #said("sidecar-findings", "wrappers headline").
]

A figure for the cost of an algorithm is also a figure for its implementation, its link and the way in which it was
measured. A report should therefore name all three, give ratios to a classical baseline that was measured alongside, and take
its intervals from fresh starts. The tools behind this paper, pqlab, repeat every study on other hosts, and write the
paper again from what they find there.
