// No result is typed here or in parts/ and sections/. `said`, `numbers` and `picture` read what the notebooks
// generated, and a missing input stops the build. The title, the authors and your own sections are set in about.yml.
#import "layout.typ": article, references, said, unbroken
#import "contents.typ": contents, measured, own-sections, section-of

#show: article.with(
  title: contents.about.title,
  authors: contents.about.authors,
  abstract: [
    #contents.findings.map(finding => unbroken(finding.summary)).join(" ")
    #measured.map(study => section-of(study).abstract).join(" ")
  ],
  cautions: [#said("cautions", "first page") Brackets give 95% intervals.],
)

#include "parts/results.typ"
#own-sections("results")

#references(contents.references)
