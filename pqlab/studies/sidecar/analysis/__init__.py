"""The sidecar study's statistics. As in Faval et al., each repetition gives one median, and those are the sample."""
