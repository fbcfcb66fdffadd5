//! Waiting until the network has nothing left to do, so that one wave's requests do not fall into the next.

use std::fs::File;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::programs::PAUSE_BETWEEN_LOOKS;
use super::switch::Switch;
use crate::telemetry::system;

const QUIET: Duration = Duration::from_millis(20);
/// Open5GS gives a request up after 11 s. One that is older belongs to a function that hangs or has ended.
const LONGEST_REQUEST: Duration = Duration::from_secs(12);

pub struct Rest {
    /// The preloaded library adds a byte to each of these files for each SBI request and each N2 message.
    begun: File,
    finished: File,
    /// Those that will never finish.
    abandoned: u64,
    /// The processes of the core, its sidecars and the gNB.
    watched_pids: Vec<u32>,
}

impl Rest {
    pub fn new() -> Result<Self> {
        Ok(Self {
            begun: File::create("begun")?,
            finished: File::create("finished")?,
            abandoned: 0,
            watched_pids: Vec::new(),
        })
    }

    pub fn watch(&mut self, pid: u32) {
        self.watched_pids.push(pid);
    }

    /// Waits until nothing is under way, no packet has crossed for a moment, and no program has work.
    pub fn await_rest(&mut self, switch: &Switch) {
        let deadline = Instant::now() + LONGEST_REQUEST;
        while Instant::now() < deadline {
            thread::sleep(PAUSE_BETWEEN_LOOKS);
            self.abandoned = self.abandoned.min(self.under_way());
            let first_look = Instant::now();
            let is_quiet =
                || self.under_way() <= self.abandoned && switch.quiet_for() >= QUIET + first_look.elapsed();
            // On a busy host, a program may wait for a core for longer than `QUIET`. It may also do its work
            // while the others are looked at, which the second look at the traffic shows.
            if is_quiet() && !self.anyone_has_work() && is_quiet() {
                return;
            }
        }
        self.abandoned = self.under_way();
    }

    /// Whether any program has work, or the switch, which is a thread of this process.
    ///
    /// The switch is looked at first, since it may still hold a packet whose receiver sleeps. It is looked at
    /// again last, since it may not yet have counted a packet whose sender already sleeps.
    fn anyone_has_work(&self) -> bool {
        let switch_pid = std::process::id();
        has_work(switch_pid) || self.watched_pids.iter().copied().any(has_work) || has_work(switch_pid)
    }

    fn under_way(&self) -> u64 {
        let size_of = |file: &File| file.metadata().map_or(0, |metadata| metadata.len());
        let finished = size_of(&self.finished);
        size_of(&self.begun).saturating_sub(finished)
    }
}

/// Whether a thread of that process runs or waits for a core. The agent's main thread, which asks, does not count.
fn has_work(pid: u32) -> bool {
    let asking_thread = std::process::id().to_string();
    let threads = system::children(Path::new(&format!("/proc/{pid}/task")), "");
    threads.iter().filter(|thread| !thread.ends_with(&asking_thread)).any(|thread| is_runnable(thread))
}

fn is_runnable(thread: &Path) -> bool {
    let stat = system::read_text(thread.join("stat")).unwrap_or_default();
    // The state follows the name, which may itself hold brackets.
    stat.rsplit_once(") ").is_some_and(|(_, after_name)| after_name.starts_with('R'))
}
