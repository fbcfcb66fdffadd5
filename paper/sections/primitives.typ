#import "../layout.typ": finding, has-numbers, numbers, picture, said

#let found(name) = said("primitives-findings", name)

// The body is read in any case, so that pqlab counts its exhibits as this section's and prints them nowhere else.
#let only-if(condition, body) = if condition { body }
#let table-if-any(key, widths: none) = only-if(has-numbers(key), numbers(key, widths: widths))
#let pointer(key, sentence) = only-if(has-numbers(key), sentence)

#let abstract = []

#let was-timed = has-numbers("primitives-computation")
#let names = ("implementation", "classical", "schemes", "level", "energy").filter(name => found(name) != "")
#let results = names.map(name => finding("primitives", name))

#let body = [
  #results.at(0, default: "This run has none of the pairs of algorithms that we compare.")

  Following Abbasi and others @abbasi2025, we timed each algorithm outside any protocol, one call at a time, through
  the code that our handshakes call. We checked every result and kept every sample. #found("failed checks")
  #if was-timed [
    The time of a key exchange covers both sides' work, and that of a signature covers making and verifying it
    (@fig-primitives-computation). The _best_ code is the fastest that we have for the CPU, and _portable_ code uses
    none of the CPU's optional instructions. #found("basis")
  ]

  #only-if(was-timed, picture("primitives-computation"))

  #results.slice(calc.min(1, results.len())).join(parbreak())

  @more-primitives gives every operation beside the published times, with sizes, memory and throughput.
]

#let appendix = [
  Abbasi and others @abbasi2025 timed five schemes by themselves on a server, a laptop and a small board.
  Kudaloor and Aijaz @kudaloor2026 did likewise for ML-KEM, ML-DSA and Falcon; we know their paper only through a
  summary with no figures. We repeat the first benchmark, with today's standards and candidates beside its schemes.

  = Method

  Each algorithm runs in a fresh process, through the calls that a handshake makes. Every call is timed by itself,
  and its result is checked outside the timed part. Hosts take turns. #said("primitives", "design")

  Abbasi and others exclude throttled runs and screen outliers. Our means keep every sample, because a slow call
  delays a real handshake too.
  #pointer("primitives-screened")[@tab-primitives-screened shows what their screening would change.]

  #said("primitives", "checks")
  #pointer("primitives-cross-checks")[@tab-primitives-cross-checks lists the checks against other programs.]
  #pointer("primitives-standards")[@tab-primitives-standards sets the sizes beside the specifications'.]
  #pointer("primitives-liboqs-python")[@tab-primitives-liboqs-python sets liboqs-python's times beside ours.]

  The published tables name a scheme and a level, and some of their parameter sets no longer exist. Falcon has no
  level 3 today, and the printed sizes of Dilithium are those of its second round. @tab-primitives-parameter-sets
  says what each row is set beside. Kyber and Dilithium are measured under their own names, since ML-KEM and ML-DSA
  differ from them.

  = Time

  #let levels = ("primitives-level-1", "primitives-level-3", "primitives-level-5").filter(has-numbers)

  #said("primitives", "times") #said("primitives", "slowdown")
  #pointer("primitives-computation")[
    @tab-primitives-computation gives the time of a whole key exchange or signature, and names the code that ran.
  ]
  #if levels != () [
    @fig-primitives-levels shows what a higher level costs, and every operation is in
    #levels.map(key => ref(label("tab-" + key))).join(", ", last: " and ").
  ]
  #pointer("primitives-classical")[@tab-primitives-classical adds the classical algorithms.]
  #pointer("primitives-nist")[@tab-primitives-nist has the benchmarks with which Abbasi and others compare theirs.]
  #found("counters")
  #pointer("primitives-counters")[@tab-primitives-counters gives each operation's instructions and cache misses.]

  #only-if(levels != (), picture("primitives-levels"))
  #table-if-any("primitives-computation")
  #table-if-any("primitives-classical")

  = Bytes and memory

  #if levels != () [@fig-primitives-sizes shows how ciphertexts and signatures grow with the level.]
  #pointer("primitives-sizes")[@tab-primitives-sizes gives every size.]
  #pointer("primitives-memory")[@tab-primitives-memory gives each algorithm's memory.]
  #said("primitives", "memory")

  #only-if(levels != (), picture("primitives-sizes"))

  = Threads, batches and energy

  For throughput, one operation is repeated for a fixed time. #said("primitives", "threads")
  #if found("threads") != "" [#found("threads") @fig-primitives-threads shows the throughput.]
  #pointer("primitives-batches")[
    @tab-primitives-batches gives the throughput of batches. The published rates of that table grow in step with
    the batch, and cannot follow from the published time of one operation; we reprint them as they are.
  ]

  #only-if(found("threads") != "", picture("primitives-threads"))

  Energy is the mean power, idle power included, × the time of one operation. #said("primitives", "energy")
  #pointer("primitives-energy")[@tab-primitives-energy gives every operation.]
  // A figure of modelled energy would only repeat the times.
  #if found("sensor") != "" [#found("sensor") @fig-primitives-energy compares the algorithms.]

  #only-if(found("sensor") != "", picture("primitives-energy"))

  = Limits of this run

  #said("primitives", "limits")

  = The primitives in full

  #table-if-any("primitives-level-1")
  #table-if-any("primitives-level-3")
  #table-if-any("primitives-level-5")
  #table-if-any("primitives-screened")
  #table-if-any("primitives-nist")
  #table-if-any("primitives-counters")
  #table-if-any("primitives-sizes")
  #numbers("primitives-parameter-sets", widths: (auto, auto, auto, auto, 1fr))
  #table-if-any("primitives-memory")
  #table-if-any("primitives-batches")
  #table-if-any("primitives-energy")
  #table-if-any("primitives-cross-checks", widths: (auto, auto, 1fr, auto))
  #table-if-any("primitives-standards")
  #table-if-any("primitives-liboqs-python")
]
