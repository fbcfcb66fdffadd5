// The page, and the three ways in which generated material enters it.
// Generated text arrives as strings, which Typst never reads as markup.

#let said(topic, paragraph) = json("/text/" + topic + ".json").at(paragraph).replace(" ± ", "\u{a0}±\u{a0}")

// Every float spans both columns: between such floats, Typst lets a tall one-column figure overflow.
// The one-column appendix sets its material in place, with `placement: none`.
#let floating(body, caption, key, kind, placement) = [
  #figure(
    body,
    caption: caption,
    kind: kind,
    placement: placement,
    scope: if placement != none { "parent" } else { "column" },
  ) #label(key)
]

#let picture(key, placement: auto) = floating(
  image("/figures/" + key + ".pdf", width: 100%),
  json("/figures/" + key + ".json").caption,
  "fig-" + key,
  image,
  placement,
)

// An interval is set smaller than its value, and beneath it where columns are many.
#let with-interval(cell, stacked) = {
  let at = cell.position(regex(" (±|\[)"))
  if at == none { return cell }
  cell.slice(0, at)
  if stacked { linebreak() } else { h(0.2em) }
  text(size: 0.85em, fill: luma(25%), cell.slice(at + 1).replace(" ", sym.space.nobreak.narrow))
}

// `widths` lets a table of words wrap. A table of numbers shrinks if it does not fit.
#let numbers(key, widths: none, placement: auto) = {
  let data = json("/tables/" + key + ".json")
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
  let body = {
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
      ..data.rows.flatten().map(cell => with-interval(cell, count > 12)),
      table.hline(stroke: 0.7pt),
    )
  }
  let fitted = if wraps or count == 1 { body } else {
    layout(space => {
      let size = measure(body)
      let factor = calc.min(1, space.width / size.width, 20cm / size.height)
      scale(factor * 100%, reflow: true, box(width: size.width, body))
    })
  }
  floating(fitted, data.caption, "tab-" + key, table, placement)
}

#let article(title: none, abstract: none, body) = {
  set document(title: title, date: none)
  set page(paper: "a4", columns: 2, margin: (x: 1.5cm, y: 2cm), numbering: "1")
  set columns(gutter: 0.6cm)
  set text(font: "Libertinus Serif", size: 10pt, lang: "en", region: "gb")
  set par(justify: true, leading: 0.55em, spacing: 0.55em, first-line-indent: 1em)
  set heading(numbering: "1.1")
  show heading: set block(above: 1.2em, below: 0.7em)
  show heading.where(level: 1): set text(size: 11.5pt)
  show heading.where(level: 2): set text(size: 10pt)
  show raw: set text(size: 8pt)
  show figure: set block(above: 1.2em, below: 1.4em)
  show figure.where(kind: table): set figure.caption(position: top)
  show figure.caption: it => align(left, text(size: 8pt, par(first-line-indent: 0em, leading: 0.45em)[
    *#it.supplement #context it.counter.display(it.numbering).* #it.body
  ]))
  place(top + center, float: true, scope: "parent", clearance: 2em, text(size: 17pt, par(justify: false, title)))
  text(size: 9pt, par(first-line-indent: 0em)[*Abstract.* #abstract])
  body
}
