// Everything that the paper has no room for: each study in full, each run's design, and every claim's test.
#import "layout.typ": generated, numbers, references, said, supplement
#import "contents.typ": contents, measured, section-of

#show: supplement.with(title: contents.about.title, authors: contents.about.authors)

This supplement gives each study's method and results in full, and the test behind every verdict on a published claim.
Its sections, tables and figures have numbers that start with S, and any other number refers to the paper.
Brackets give 95% intervals.

#outline(title: none, depth: 2, target: heading.where(outlined: true))

= The runs and their statistics <more-method>

#for study in contents.studies.filter(study => not study.measured) [
  The #study.name study was not run; #raw("pqlab paper --studies " + study.name) measures it.
]

A _cell_ is one point of a study's grid, a _trial_ is one measurement of a cell, and a _block_ holds one trial of
every cell in random order, so that drift favours none. A _replicate_ is a fresh start, with new processes,
connections and keys, and holds one or more blocks. @tab-run-designs gives each run's design. Where a run has
_control_ trials, its blocks measure the baseline a second time. The ratio of the two is the _noise floor_: what
a ratio looks like when there is no difference.

#numbers("run-designs")

A block is _disturbed_ if a host was throttled, or if the hypervisor (_steal time_) or other programs took more
of a host's CPU time than a limit that was fixed beforehand. No result enters that judgement. We keep every trial,
add a block for each disturbed one while spare blocks remain, and give the main result with and without
those blocks if any others are left.

Handshakes within a trial share a queue, a cache and a temperature, so each statistic is first computed within a
trial. We write an estimate and its 95% interval as _x_ [_low_, _high_], and say what the interval holds for. One
that holds _within one replicate_ takes the trials as its units. One that holds _across replicates_ takes the
replicates, and only it shows how much a fresh start can differ. The mean of a positive quantity has a t interval
on the log scale, which stays above zero, and a difference has a plain one.

We lead with ratios to a baseline in the same block, in which slow changes of the machine cancel. The _typical
ratio_ is their median, which a stalled trial hardly moves, or their geometric mean if there are fewer than six
blocks. With several replicates it is the geometric mean of each one's median, which a stalled trial does move if a
replicate has fewer than three blocks. Tests have Holm's correction
@holm1979. Outliers are flagged by the modified Z-score @iglewicz1993 and kept. Completion rates allow for
clustered attempts @korn1998. The published tables come without samples, and we give them no measurement intervals.

#for study in measured [
  #heading(study.title) #label("more-" + study.name)

  #set heading(offset: 1)
  #section-of(study).appendix

  #if study.reliability != () [= Noise and disturbance in our run]
  #for exhibit in study.reliability { generated(exhibit.kind, exhibit.key) }
]

= Every claim and its test <more-claims>

#let claims = contents.studies.map(study => study.claims).filter(key => key != none)

We restated each testable claim as one number and one threshold, which are the same for every set of data.
We ask three questions of each claim, and keep their answers apart in
#claims.map(key => ref(label("tab-" + key))).join(", ", last: " and "). #said("claims", "abstract")

_Do the paper's tables agree with its text?_ #said("claims", "tables")

_Does it replicate on like hardware?_ Each claim states the hosts, path, implementation, algorithms and loads
that it needs, and a run that lacks one is not comparable. Sizes and counts of packets transfer to any host.
#said("claims", "differences")

_Does it hold here too?_ We also put each claim to the test on the hosts that we have, unless its number would
mean nothing there. #said("claims", "here")

A verdict on timing must hold both with and without any disturbed blocks.

#for remark in said("claims", "remarks").split("\n") { if remark != "" [- #remark] }

// The widths of a table's columns, by their number: our own claims, those with needs, and a paper's.
#let claim-widths = (
  "5": (1.5fr, 1.35fr, auto, 1.2fr, auto),
  "6": (1.5fr, 1.35fr, auto, 1.2fr, 0.7fr, 1fr),
  "8": (1.6fr, 1.2fr, 0.6fr, 1.3fr, 0.55fr, 1.9fr, 0.85fr, 1.1fr),
)
#for key in claims {
  show figure: set block(breakable: true)
  numbers(key, widths: claim-widths.at(str(json("/tables/" + key + ".json").headings.len())))
}

#references(contents.references)
