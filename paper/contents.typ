// What this build holds, as pqlab wrote it down: the title and authors, the studies and the leading findings.
#let contents = json("/text/contents.json")
#let measured = contents.studies.filter(study => study.measured)
#let is-measured(name) = measured.any(study => study.name == name)

// Each file in sections/ has a `body` for the paper, an `appendix` for the supplement, and an `abstract`, which is
// added to the paper's.
#let section-of(study) = {
  import "sections/" + study.name + ".typ" as parts
  parts
}

// The sections that about.yml puts after a part of the paper.
#let own-sections(part) = for section in contents.about.sections {
  if section.after == part { include section.file }
}
