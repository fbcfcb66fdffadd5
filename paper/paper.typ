// No result is typed here, or in parts/ and sections/. `said`, `numbers` and `picture` read what was generated from
// the runs, and a missing input stops the build. The title, the authors and your own sections are set in about.yml.
#import "layout.typ": article, references, said, unbroken
#import "contents.typ": contents, measured, own-sections, section-of

#show: article.with(
  title: contents.about.title,
  authors: contents.about.authors,
  abstract: [
    A secure connection starts with a TLS handshake, in which a key exchange agrees on a secret and a signature proves
    who the server is. To resist quantum computers, both must move to post-quantum algorithms. Published figures for
    the cost differ widely, so we measure it again with one set of tools, and ask how much of it belongs to the
    algorithms themselves.
    #contents.findings.map(finding => unbroken(finding.brief)).join(" ")
    #said("claims-overview", "abstract")
    #measured.map(study => section-of(study).abstract).join(" ")
  ],
  cautions: [
    #said("paper-threats", "first page") #said("cautions", "first page") Brackets give 95% intervals, and so does a
    range in a heading. The abstract may omit a narrow interval, but the sections give them all.
  ],
)

#for part in ("introduction", "background", "method", "results", "claims", "discussion", "conclusion") {
  include "parts/" + part + ".typ"
  own-sections(part)
}

#references(contents.references)
