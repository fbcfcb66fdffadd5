//! How much memory a piece of work takes.

use serde::Serialize;

use crate::telemetry::system::kilobytes;

/// This file counts pages one by one, where the counters in `status` may lag by hundreds of kilobytes.
const EXACT: &str = "/proc/self/smaps_rollup";
const LARGEST_FROM_HEAP_BYTES: i32 = 32 << 20;
/// Enough for a run of samples of any algorithm.
const TOUCHED_BYTES: usize = 3 << 20;

#[derive(Serialize)]
pub struct Memory {
    /// The whole process, the agent's own code included.
    peak_rss_kb: Option<u64>,
    /// The stack and heap pages that the work touched for the first time.
    working_memory_kb: Option<u64>,
}

/// Stops the heap from shrinking. Its size after some work is then its peak during it, and no timed call
/// pays to fault back in what a check has just freed.
pub fn keep_freed_pages() {
    // SAFETY: both calls only set one of the allocator's thresholds.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_FROM_HEAP_BYTES);
    }
}

/// Faults the heap in, as a long-lived server's would be. Otherwise the first results would each pay for that.
pub fn touch_heap() {
    std::hint::black_box(vec![1_u8; TOUCHED_BYTES]);
}

/// Runs `work`, and returns its result and the memory that it took.
pub fn used_by<Outcome>(work: impl FnOnce() -> Outcome) -> (Outcome, Memory) {
    let before = kilobytes(EXACT, "Anonymous");
    let outcome = work();
    let after = kilobytes(EXACT, "Anonymous");
    let memory = Memory {
        peak_rss_kb: kilobytes(EXACT, "Rss").max(kilobytes("/proc/self/status", "VmHWM")),
        working_memory_kb: after.zip(before).map(|(after, before)| after.saturating_sub(before)),
    };
    (outcome, memory)
}
