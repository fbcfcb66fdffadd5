// The page, and the three ways in which generated material enters it.
// Generated text arrives as strings, which Typst never reads as markup.

// A line may break before an interval, but not inside it.
#let unbroken(sentences) = sentences.replace(
  regex("\[(\S+), (\S+)\]"),
  found => "[" + found.captures.join(",\u{a0}") + "]",
)

#let said(topic, paragraph) = unbroken(json("/text/" + topic + ".json").at(paragraph))

// A finding's evidence, led by its headline. A study's first finding has that as its section's heading already.
#let finding(study, name) = {
  let paragraphs = json("/text/" + study + "-findings.json")
  let headlines = paragraphs.keys().filter(key => key.ends-with(" headline") and paragraphs.at(key) != "")
  let own = name + " headline"
  if own in headlines and own != headlines.first() { strong(paragraphs.at(own) + ".") + " " }
  unbroken(paragraphs.at(name))
}

// A run may lack what a table needs. A section then leaves the table out, with what goes with it.
#let has-numbers(key) = json("/tables/" + key + ".json").headings != ("Not available",)

#let page-width = 18cm

// A float spans both columns. Between such floats Typst lets a one-column float overflow, so what fits a column is
// set in place, with `placement: none`. So is everything on the supplement's pages, which have one column.
#let floating(body, caption, key, kind, placement) = context {
  let floats = placement != none and page.columns > 1
  let placed = if floats { (placement: placement, scope: "parent") } else { (:) }
  [#figure(body, caption: caption, kind: kind, ..placed) #label(key)]
}

// A figure that pqlab has laid out has its true size, or shrinks if it must. Any other is as wide as the page.
#let picture(key, placement: auto) = {
  let data = json("/figures/" + key + ".json")
  let file = "/figures/" + key + ".pdf"
  let width = page-width
  if "width_in" in data { width = data.width_in * calc.min(1in, 23cm / data.height_in) }
  let in-column = width <= 3.6in and data.height_in <= 5 and placement == auto
  let body = if width >= page-width { image(file, width: 100%) } else {
    layout(space => image(file, width: calc.min(width, space.width)))
  }
  floating(body, data.caption, "fig-" + key, image, if in-column { none } else { placement })
}

// An interval is set smaller than its value. With 2 `lines` it is beneath it, and with 3 each end has a line.
#let with-interval(cell, lines) = {
  let at = cell.position(regex(" \[\S+, \S+\]"))
  if at == none { return cell }
  cell.slice(0, at)
  if lines > 1 { linebreak() } else { h(0.2em) }
  let between-ends = if lines > 2 { ",\n" } else { "," + sym.space.nobreak.narrow }
  text(size: 0.85em, fill: luma(25%), cell.slice(at + 1).replace(", ", between-ends, count: 1))
}

// `widths` lets a table of words wrap. A table of numbers that does not fit takes more lines, and then shrinks.
#let tabulated(data, widths: none, tallest: 20cm) = {
  let count = data.headings.len()
  let above = ()
  let rules = ()
  let column = 0
  for (name, span) in data.groups {
    above.push(table.cell(colspan: span, align: center + bottom, if name.len() > 24 { name.replace(" (", "\n(") } else { name }))
    if name != "" { rules.push(table.hline(y: 1, start: column, end: column + span, stroke: 0.3pt)) }
    column += span
  }
  let wraps = widths != none and widths.len() == count
  // With widths, Typst breaks the lines itself.
  let cells = data.rows.flatten().map(cell => if wraps { cell.replace("\n", " ") } else { cell })
  let body(lines) = {
    set text(size: 7.5pt, hyphenate: false, number-width: "tabular")
    set par(justify: false, leading: 0.35em)
    table(
      columns: if wraps { widths } else { count },
      align: (x, _) => top + if x < data.text_columns { left } else { right },
      inset: (x: 3.5pt, y: 2.2pt),
      column-gutter: 1.5pt,
      stroke: none,
      table.hline(stroke: 0.7pt),
      table.header(..above, ..rules, ..data.headings),
      table.hline(stroke: 0.4pt),
      ..cells.map(cell => with-interval(cell, lines)),
      table.hline(stroke: 0.7pt),
    )
  }
  if wraps or count == 1 { body(1) } else {
    layout(space => {
      let best = (factor: 0)
      for lines in (1, 2, 3) {
        let size = measure(body(lines))
        let factor = calc.min(1, space.width / size.width, tallest / size.height)
        // More lines are worth their room only if the type gets clearly larger.
        if factor > 1.1 * best.factor { best = (factor: factor, lines: lines, width: size.width) }
      }
      scale(best.factor * 100%, reflow: true, box(width: best.width, body(best.lines)))
    })
  }
}

#let numbers(key, widths: none, placement: auto) = {
  let data = json("/tables/" + key + ".json")
  let in-column = data.at("one_column", default: false) and data.rows.len() <= 25 and placement == auto
  floating(tabulated(data, widths: widths), data.caption, "tab-" + key, table, if in-column { none } else { placement })
}

// An exhibit of any kind. Of a text, every paragraph is set.
#let generated(kind, key) = {
  if kind == "tables" { numbers(key) }
  if kind == "figures" { picture(key) }
  if kind == "text" {
    for (name, paragraph) in json("/text/" + key + ".json") {
      if paragraph != "" { parbreak() + said(key, name) }
    }
  }
}

// The paper and its supplement may refer to each other's labels. pqlab first asks each for its `<places>`, and then
// hands both lists back as the input `places`.
#let place-name(element) = {
  let count = if element.func() == heading { counter(heading) } else { element.counter }
  element.supplement.text + "\u{a0}" + numbering(element.numbering, ..count.at(element.location()))
}

#let with-cross-references(body) = {
  show ref: it => {
    if it.element != none { return it }
    if "places" not in sys.inputs { return [Section~0] }
    json(bytes(sys.inputs.places)).at(str(it.target), default: it)
  }
  body
  context {
    let labelled = query(selector(figure).or(heading)).filter(it => it.has("label") and it.numbering != none)
    [#metadata(labelled.map(it => (str(it.label), place-name(it))).to-dict()) <places>]
  }
}

#let byline(authors) = {
  set par(justify: false, first-line-indent: 0em)
  let entries = authors.map(author => {
    text(size: 11pt, author.name)
    for line in (author.affiliation, author.email) {
      if line != "" { linebreak() + text(size: 9pt, line) }
    }
  })
  grid(columns: (1fr,) * calc.min(3, entries.len()), row-gutter: 1em, ..entries)
}

#let common-style(title, authors, body) = {
  set document(title: title, author: authors.map(author => author.name), date: none)
  set text(font: "Libertinus Serif", size: 10pt, lang: "en", region: "gb")
  set par(justify: true, leading: 0.55em, spacing: 0.55em, first-line-indent: 1em)
  show heading: set block(above: 1.2em, below: 0.7em)
  show heading: set par(justify: false)
  show heading: set text(hyphenate: false)
  show heading.where(level: 1): set text(size: 11.5pt)
  show heading.where(level: 2): set text(size: 10pt)
  show raw: set text(size: 8pt)
  // Typst curls the apostrophes of markup, but not those of generated strings.
  show regex("[\w.]'s\b|s' "): found => found.text.replace("'", "’")
  show figure: set block(above: 1.2em, below: 1.4em)
  show figure.where(kind: table): set figure.caption(position: top)
  show figure.caption: it => align(left, text(size: 8pt, par(first-line-indent: 0em, leading: 0.45em)[
    *#it.supplement #context it.counter.display(it.numbering).* #it.body
  ]))
  place(top + center, float: true, scope: "parent", clearance: 2em, {
    text(size: 17pt, par(justify: false, title))
    if authors != () { v(1em) + byline(authors) }
  })
  with-cross-references(body)
}

#let article(title: none, authors: (), abstract: none, cautions: none, body) = {
  set page(paper: "a4", columns: 2, margin: (x: 1.5cm, y: 2cm), numbering: "1")
  set columns(gutter: 0.6cm)
  set heading(numbering: "1.1")
  show: common-style.with(title, authors)
  text(size: 9pt, par(first-line-indent: 0em)[*Abstract.* #abstract])
  if cautions != none {
    block(width: 100%, stroke: 0.5pt, inset: 5pt, above: 1em, text(size: 9pt, hyphenate: false)[*How far these results hold.* #cautions])
  }
  body
}

#let supplement(title: none, authors: (), body) = {
  set page(paper: "a4", margin: (x: 1.5cm, y: 2cm), numbering: "S1")
  set heading(numbering: (..counts) => "S" + numbering("1.1", ..counts))
  set figure(numbering: count => "S" + str(count))
  show: common-style.with("Supplement to “" + title + "”", authors)
  body
}

#let references(files) = text(size: 8.5pt, bibliography(files, title: "References", style: "ieee"))
