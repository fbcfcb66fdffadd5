//! The kernel's performance counters, through `perf_event_open`. They count this thread, in user mode.

use std::io;

use perf_event::Builder;
use perf_event::events::{Event, Hardware, Software};

/// Each event under the name that is stored. The task clock needs no hardware, and includes kernel mode. It
/// comes last, so that it starts after the others and stops before them.
const EVENTS: [(&str, Event); 5] = [
    ("instructions", Event::Hardware(Hardware::INSTRUCTIONS)),
    ("cycles", Event::Hardware(Hardware::CPU_CYCLES)),
    ("cache_references", Event::Hardware(Hardware::CACHE_REFERENCES)),
    ("cache_misses", Event::Hardware(Hardware::CACHE_MISSES)),
    ("cpu_time_ns", Event::Software(Software::TASK_CLOCK)),
];

/// The total of one event, or why the host could not count it.
pub struct Reading {
    pub event: &'static str,
    pub total: Result<u64, String>,
}

struct Counter {
    event: &'static str,
    /// The error is the reason for which it is missing.
    opened: Result<perf_event::Counter, String>,
}

pub struct Counters(Vec<Counter>);

impl Counters {
    /// Opens each counter by itself, so that a host that lacks one still gives the others.
    pub fn open() -> Self {
        let open =
            |(event, kind)| Counter { event, opened: Builder::new().kind(kind).build().map_err(explain) };
        Self(EVENTS.into_iter().map(open).collect())
    }

    /// Runs `work`, and adds its events to the totals.
    pub fn count<Outcome>(&mut self, work: impl FnOnce() -> Outcome) -> io::Result<Outcome> {
        for counter in self.0.iter_mut().flat_map(|counter| &mut counter.opened) {
            counter.enable()?;
        }
        let outcome = work();
        for counter in self.0.iter_mut().rev().flat_map(|counter| &mut counter.opened) {
            counter.disable()?;
        }
        Ok(outcome)
    }

    pub fn read(self) -> impl Iterator<Item = Reading> {
        self.0
            .into_iter()
            .map(|counter| Reading { event: counter.event, total: counter.opened.and_then(total) })
    }
}

/// A counter that ran for only a part of the time is refused, since scaling it up would give an estimate.
fn total(mut counter: perf_event::Counter) -> Result<u64, String> {
    let reading = counter.read_count_and_time().map_err(explain)?;
    if reading.time_running < reading.time_enabled {
        return Err(
            "the counter ran for only part of the time, as when it is shared or the cores are of two kinds"
                .into(),
        );
    }
    Ok(reading.count)
}

fn explain(error: io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP) => {
            "the host offers no such counter, as is usual in a virtual machine".into()
        }
        Some(libc::EACCES | libc::EPERM) => {
            "counting is not permitted; set kernel.perf_event_paranoid to 2, and allow perf_event_open in a container"
                .into()
        }
        Some(libc::ENOSYS) => "the kernel has no perf_event_open".into(),
        _ => format!("perf_event_open failed: {error}"),
    }
}
