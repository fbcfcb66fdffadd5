//! The `probe_steal` job: how much CPU time a hypervisor withholds while every core wants to run.
//!
//! Nothing can be stolen from an idle core, so a machine at rest would show no steal time.

use std::hint;
use std::thread;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::clock::{self, Seconds};
use crate::events::Event;
use crate::telemetry::system::CpuTicks;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    duration_s: Seconds,
}

#[derive(Serialize)]
struct Stolen {
    /// Of the whole machine's CPU time.
    percent: Option<f64>,
}

impl Event for Stolen {
    const NAME: &str = "stolen";
}

pub fn run(job: Job) -> Result<()> {
    let cores = thread::available_parallelism()?.get();
    let before = CpuTicks::read();
    let end_ns = clock::deadline_ns(job.duration_s.0);
    thread::scope(|scope| {
        for _ in 0..cores {
            scope.spawn(|| keep_busy_until(end_ns));
        }
    });
    let used = before.zip(CpuTicks::read()).map(|(before, after)| after.since(before));
    Stolen { percent: used.and_then(CpuTicks::steal_percent) }.emit();
    Ok(())
}

/// Without a spin-loop hint, on which a hypervisor may give the core away.
fn keep_busy_until(end_ns: i64) {
    while hint::black_box(clock::monotonic_ns()) < end_ns {}
}
