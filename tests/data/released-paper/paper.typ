// No result is typed here. `said`, `numbers` and `picture` read what the notebooks generated,
// and a missing input stops the build. Each file in sections/ has an `abstract`, a `body` and an `appendix`.
#import "layout.typ": article, numbers, said

#let contents = json("/text/contents.json")
#let section(study) = {
  import "sections/" + study.name + ".typ" as parts
  parts
}
#let measured = contents.studies.filter(study => study.measured).map(section)

#show: article.with(
  title: [What Post-Quantum Cryptography Costs:\ A Replication Study],
  abstract: [
    Moving to post-quantum algorithms changes the time, the bytes and the energy that a connection
    needs before it carries any data. We repeat published experiments with independent code, and put each
    of their claims to a fixed test. #measured.map(parts => parts.abstract).join(" ") #said("claims", "abstract")
  ],
)

= Introduction

A TLS 1.3 handshake @rfc8446 uses public-key cryptography twice: a key exchange agrees on a secret, and a
signature proves who the server is. A large quantum computer would break the elliptic curves that do both
jobs today. NIST has standardised replacements @fips203 @fips204 @fips205, but they send more bytes, and
some need far more computation. Both are paid for in latency and in energy.

Four recent papers measure that price: for handshakes between small devices over 5G @hoque2026, for the
algorithms by themselves on unlike machines @abbasi2025, for handshakes at the edge @kudaloor2026, and for the
signalling inside a 5G core @faval2026. We ask which of their conclusions hold on other hosts and with other
code, and which follow from their own tables. Every number, table and figure below is generated from the stored
rows of a run, or from those tables, and each caption says which.

= Testbed and method

One static program does the measuring on every host. Unless a section names another stack, it takes TLS from rustls, the elliptic curves from
aws-lc, and most post-quantum algorithms from liboqs @liboqs. A controller starts it afresh for each trial.
Rows stay on the host until the timed window has closed. Each section names its hosts and its path.

A _cell_ is one point of a study's grid, a _trial_ is one repetition of a cell, and a _block_ holds one trial of
every cell in random order, so that drift favours none.
Handshakes within a trial share a queue, a cache and a temperature, so they are not independent. The trial
is the unit of replication: each statistic is computed within a trial, and its 95% t interval is taken
across trials. Suites are compared within blocks, with Holm's correction @holm1979. Outliers are flagged by
the modified Z-score @iglewicz1993 and kept. Completion rates are clustered by trial @korn1998. The
published tables come without samples, and we give them no measurement intervals.

#for study in contents.studies [
  #heading(study.title) #label("sec-" + study.name)

  #if study.gaps != "" [*This section rests on an incomplete run:* #study.gaps]

  #if study.measured { section(study).body } else [
    This study was not measured#if study.obstacle == "" [.] else [, because #study.obstacle]
    #raw("make paper STUDIES=" + study.name) measures it.
  ]
]

= Claims

#let claims = contents.studies.map(study => study.claims).filter(key => key != none)
#for key in claims { numbers(key, widths: (1.5fr, 1.35fr, auto, auto, auto, 1.2fr, auto)) }

We restated each testable claim as one number and one threshold. The thresholds come from the claims'
wording, and are the same for every set of data.
Both verdicts on each are in #claims.map(key => ref(label("tab-" + key))).join(", ", last: " and ").
#said("claims", "abstract") #said("claims", "differences")

A claim about magnitude that fails on other hardware is not thereby wrong on the original's. Some verdicts
need further care. #said("claims", "remarks")

= Limits

The intervals cover variation between the trials of one run; they do not cover another day, another board or a
sensor's own error. An implementation can matter more than the algorithm that it implements, so these results
describe the code that each section names.

#text(size: 8.5pt, bibliography(contents.references, title: "References", style: "ieee"))

#set page(columns: 1)
#counter(heading).update(0)
#set heading(numbering: "A", supplement: [Appendix])

#for parts in measured { parts.appendix }
