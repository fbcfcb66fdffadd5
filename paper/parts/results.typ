#import "../layout.typ": generated
#import "../contents.typ": measured, section-of

#for study in measured [
  #heading(study.headline) #label("sec-" + study.name)

  #if study.gaps != "" [*This section rests on an incomplete run:* #study.gaps]

  #section-of(study).body

  // Whatever you added in a notebook and no Typst file prints.
  #for exhibit in study.own_exhibits { generated(exhibit.kind, exhibit.key) }
]
