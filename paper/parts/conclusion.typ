#import "../contents.typ": contents

= Conclusion

We measured what post-quantum cryptography costs with one set of tools, and put published claims to tests that are the
same for any data.
#contents.findings.map(finding => [#finding.headline.]).join(" ")

A figure for the cost of an algorithm is also a figure for its implementation, its link and the way in which it was
measured. A report should therefore name all three, give ratios to a classical baseline that was measured alongside, and take
its intervals from fresh starts. The tools behind this paper, pqlab, repeat every study on other hosts, and write the
paper again from what they find there.
