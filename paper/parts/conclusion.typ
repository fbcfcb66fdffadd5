#import "../layout.typ": said
#import "../contents.typ": contents, is-measured

= Conclusion

#let subjects = (
  handshakes: "Handshakes",
  network: "The network",
  primitives: "Single operations",
  sidecar: "The core's requests",
  registration: "The subscriber",
  harness: "The test",
  load: "Load",
)

We asked how much of the cost of post-quantum cryptography belongs to the algorithms.
#if contents.findings != () [On our testbed, we found the following.]

#for (study, subject) in subjects {
  let headlines = contents.findings.filter(finding => finding.study == study).map(finding => finding.headline)
  // The introduction cites Faval et al.'s 48 ms, so answer that even if the abstract had no room for it.
  if study == "sidecar" and is-measured(study) { headlines.push(said("sidecar-findings", "wrappers headline")) }
  headlines = headlines.dedup().filter(headline => headline != "")
  if headlines != () [- _#subject._ #headlines.join(". ").
  ]
}

A figure for the cost of an algorithm is also a figure for its implementation, its link and the way in which it was
measured. A report should therefore name all three, give ratios to a classical baseline that was measured alongside, and take
its intervals from fresh starts. Our tools repeat every study on other hosts, and write the
paper again from what they find there.
