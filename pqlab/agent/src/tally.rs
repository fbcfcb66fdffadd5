//! The counters from which the controller works out what else used a machine during a trial.
//!
//! Each counts from an arbitrary start, so only the difference between two tallies means anything.

use rustix::process::getppid;
use serde::Serialize;

use crate::clock::{self, Anchor};
use crate::events::Event;
use crate::telemetry::system::{self, Board, CpuTicks};
use crate::user_plane;

#[derive(Serialize)]
pub struct Tally {
    time_ns: i64,
    /// If two tallies disagree on it, the host slept or its clock was set between them.
    anchor: Anchor,
    machine: Option<CpuTicks>,
    /// The CPU time of the process that started the agent, which is sshd, and of its commands that have ended.
    parent_cpu_ns: i64,
    /// The CPU time of the 5G programs in this network stack. 0 unless it was asked for.
    five_g_cpu_ns: i64,
    throttle_flags: Option<u32>,
}

impl Event for Tally {
    const NAME: &str = "tally";
}

impl Tally {
    pub fn read(board: &Board, with_five_g: bool) -> Self {
        Self {
            // These two take a while, so they come before the counters that must be read together.
            throttle_flags: board.throttle_flags(),
            five_g_cpu_ns: if with_five_g { user_plane::programs_cpu_ns() } else { 0 },
            time_ns: clock::monotonic_ns(),
            anchor: Anchor::now(),
            machine: CpuTicks::read(),
            parent_cpu_ns: parent_cpu_ns().unwrap_or(0),
        }
    }
}

fn parent_cpu_ns() -> Option<i64> {
    let pid = getppid()?.as_raw_pid().cast_unsigned();
    Some(clock::cpu_ns_of(pid)? + system::reaped_children_cpu_ns_of(pid).unwrap_or(0))
}
