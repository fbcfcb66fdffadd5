// One table with its caption, or some paragraphs, on a page that is no larger than they need.
#import "layout.typ": page-width, tabulated

#let data = json(bytes(sys.inputs.data))

#set document(date: none)
#set page(width: auto, height: auto, margin: 2pt)
#set text(font: "Libertinus Serif", size: 10pt, lang: "en", region: "gb")

#if "paragraphs" in data {
  block(width: page-width, data.paragraphs.map(par).join())
} else {
  block(width: if data.one_column { page-width / 2 } else { page-width }, {
    text(size: 8pt, par(leading: 0.45em, data.caption))
    align(center, tabulated(data, tallest: 500cm))
  })
}
