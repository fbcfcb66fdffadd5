#import "../layout.typ": numbers, picture, said

#let abstract = []

#let body = []

#let appendix = [
  Abbasi and others @abbasi2025 timed five schemes by themselves on a server, a laptop and a small board.
  Kudaloor and Aijaz @kudaloor2026 did likewise for ML-KEM, ML-DSA and Falcon; we know their paper only through a
  summary with no figures. We repeat the first benchmark, with today's standards and candidates beside its schemes.

  = Method

  Each algorithm runs in a fresh process, through the calls that a handshake makes. Every call is timed by itself,
  and its result is checked outside the timed part. Hosts take turns. #said("primitives", "design")

  #said("primitives", "checks") See @tab-primitives-cross-checks and @tab-primitives-standards.
  Where liboqs-python could be timed on the same machine, @tab-primitives-liboqs-python sets its times beside ours.

  The published tables name a scheme and a level, and some of their parameter sets no longer exist. Falcon has no
  level 3 today, and the printed sizes of Dilithium are those of its second round. @tab-primitives-parameter-sets
  says what each row is set beside. Kyber and Dilithium are measured under their own names, since ML-KEM and ML-DSA
  differ from them.

  = Time

  #picture("primitives-levels")
  #numbers("primitives-classical")

  #said("primitives", "times") Each row names its implementation, because that can outweigh the algorithm.
  @fig-primitives-levels shows what a higher level costs, and @tab-primitives-classical what the
  classical algorithms take. @tab-primitives-level-1, @tab-primitives-level-3 and @tab-primitives-level-5 give every
  operation. #said("primitives", "slowdown")

  = Bytes and memory

  #picture("primitives-sizes")

  @fig-primitives-sizes and @tab-primitives-sizes give the sizes, and @tab-primitives-memory the memory.
  #said("primitives", "memory")

  = Threads, batches and energy

  #picture("primitives-threads")
  #picture("primitives-energy")

  For throughput and energy, one operation is repeated for a fixed time. #said("primitives", "threads") See
  @fig-primitives-threads, and @tab-primitives-batches for batches. The published rates of that table grow in step
  with the batch, and cannot follow from the published time of one operation; we reprint them as they are.

  Energy is the machine's mean power × the time of one operation. #said("primitives", "energy")
  @fig-primitives-energy and @tab-primitives-energy give the rest.

  = The primitives in full

  #numbers("primitives-level-1")
  #numbers("primitives-level-3")
  #numbers("primitives-level-5")
  #numbers("primitives-sizes")
  #numbers("primitives-parameter-sets", widths: (auto, auto, auto, auto, 1fr))
  #numbers("primitives-memory")
  #numbers("primitives-batches")
  #numbers("primitives-energy")
  #numbers("primitives-cross-checks", widths: (auto, auto, 1fr, auto))
  #numbers("primitives-standards")
  #numbers("primitives-liboqs-python")
]
