// No result is typed here. `said`, `numbers` and `picture` read what the notebooks generated,
// and a missing input stops the build. Each file in sections/ has an `abstract`, a `body` and an `appendix`.
#import "layout.typ": article, generated, numbers, said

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
  cautions: [#said("cautions", "first page") Brackets give 95% intervals.],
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
aws-lc, and most post-quantum algorithms from liboqs @liboqs.
Rows stay on the host until the timed window has closed. Each section names its hosts and its path.

A _cell_ is one point of a study's grid, a _trial_ is one measurement of a cell, and a _block_ holds one trial of
every cell in random order, so that drift favours none. A _replicate_ is a fresh start, with new processes,
connections and keys, and holds one or more blocks. @tab-run-designs gives each run's design. Where a run has
_control_ trials, its blocks measure the baseline a second time. The ratio of the two is the _noise floor_: what
a ratio looks like when there is no difference.

#numbers("run-designs")

A block is _disturbed_ if a host was throttled, or if the hypervisor (_steal time_) or other programs took more
of a host's CPU time than a limit that was fixed beforehand. No result enters that judgement. We keep every trial,
add a block for each disturbed one while spare blocks remain, and give a disturbed run's results with and
without those blocks.

Handshakes within a trial share a queue, a cache and a temperature, so each statistic is first computed within a
trial. We write an estimate and its 95% interval as _x_ [_low_, _high_], and say what the interval holds for. One
that holds _within one replicate_ takes the trials as its units. One that holds _across replicates_ takes the
replicates, and only it shows how much a fresh start can differ. The mean of a positive quantity has a t interval
on the log scale, which stays above zero, and a difference has a plain one.

We lead with ratios to a baseline in the same block, in which slow changes of the machine cancel. The _typical
ratio_ is their median, which a stalled trial hardly moves, or their geometric mean if there are fewer than six
blocks. With several replicates it is the geometric mean of each one's median. Tests have Holm's correction
@holm1979. Outliers are flagged by the modified Z-score @iglewicz1993 and kept. Completion rates allow for
clustered attempts @korn1998. The published tables come without samples, and we give them no measurement intervals.

#for study in contents.studies [
  #heading(study.title) #label("sec-" + study.name)

  #if study.gaps != "" [*This section rests on an incomplete run:* #study.gaps]

  #if study.measured { section(study).body } else [
    This study was not measured#if study.obstacle == "" [.] else [, because #study.obstacle]
    #raw("pqlab paper --studies " + study.name) measures it.
  ]

  // The run's noise floor and disturbance, and whatever you added that no file here prints.
  #for exhibit in study.exhibits { generated(exhibit.kind, exhibit.key) }
]

= Claims

#let claims = contents.studies.map(study => study.claims).filter(key => key != none)
// The widths of a table's columns, by their number: our own claims, those with needs, and a paper's.
#let claim-widths = (
  "5": (1.5fr, 1.35fr, auto, 1.2fr, auto),
  "6": (1.5fr, 1.35fr, auto, 1.2fr, 0.7fr, 1fr),
  "8": (1.6fr, 1.2fr, 0.6fr, 1.3fr, 0.55fr, 1.9fr, 0.85fr, 1.1fr),
)
#for key in claims {
  numbers(key, widths: claim-widths.at(str(json("/tables/" + key + ".json").headings.len())))
}

We restated each testable claim as one number and one threshold, which are the same for every set of data.
We ask three questions of each claim, and keep their answers apart in
#claims.map(key => ref(label("tab-" + key))).join(", ", last: " and "). #said("claims", "abstract")

_Do the paper's tables agree with its text?_ #said("claims", "tables")

_Does it replicate on like hardware?_ Each claim states the hosts, path, implementation, algorithms and loads
that it needs, and a run that lacks one is not comparable. Sizes and counts of packets transfer to any host.
#said("claims", "differences")

_Does it hold here too?_ We also put each claim to the test on the hosts that we have, unless its number would
mean nothing there. #said("claims", "here")

A verdict on timing must hold both with and without any disturbed blocks. Some verdicts need further care.
#said("claims", "remarks")

= Limits

An interval within one replicate does not cover another start or another day. No interval covers another board or
a sensor's own error. An implementation can matter more than the algorithm that it implements, so these results
describe the code that each section names.

#text(size: 8.5pt, bibliography(contents.references, title: "References", style: "ieee"))

#set page(columns: 1)
#counter(heading).update(0)
#set heading(numbering: "A", supplement: [Appendix])

#for parts in measured { parts.appendix }
