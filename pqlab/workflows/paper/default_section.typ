// The default section of the study STUDY. To change it, copy this file into paper/sections/.
#import "../layout.typ": numbers, picture, said

#let abstract = []

#let body = [
  #said("STUDY-about", "about")

  #said("STUDY-about", "testbed")

  #ref(label("tab-STUDY-summary")) gives every cell, and #ref(label("fig-STUDY-means")) shows the trials
  behind the main metric. #said("STUDY-about", "limits")

  #numbers("STUDY-summary")
  #picture("STUDY-means")
]

#let appendix = []
