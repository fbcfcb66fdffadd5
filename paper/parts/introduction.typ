#import "../layout.typ": unbroken
#import "../contents.typ": contents

= Introduction

A large quantum computer would break the elliptic curves on which TLS @rfc8446 relies today, and traffic that is
recorded now could be read then. NIST has standardised replacements @fips203 @fips204 @fips205, but they send more
bytes, and some compute for far longer. A 5G network pays that price twice: its devices open TLS connections over a
radio link, often on a battery, and the functions of its core use TLS among themselves.

Published measurements of the price are hard to reconcile. A classical handshake takes a tenth of a second in one
study @hoque2026 and under 2 ms in another @abbasi2025. A third finds that post-quantum proxies add 48 ms
to a request @faval2026, which is far longer than the algorithms take by themselves. Each figure belongs to a whole system,
with its hardware, its libraries and its way of generating load. An operator who must choose algorithms needs to know
how much of it belongs to the algorithms, and which conclusions will hold on other hardware.

We therefore measure the cost again with one set of tools, vary one thing at a time, and give timings with
their intervals.
#if contents.findings != () [
  #if contents.findings.len() == 1 [This is our main finding.] else [These are our main findings.]

  #for finding in contents.findings [
    + *#finding.headline.* #unbroken(finding.meaning) (#ref(label("sec-" + finding.study)))
  ]
]

#v(0.3em)
@sec-claims then asks which published claims transfer, and @sec-discussion turns the results into guidance.
Every result in this paper is generated from the stored rows of its runs. A supplement has each study in full.
