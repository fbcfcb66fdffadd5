//! Waiting until the network has nothing left to do, so that one wave's requests do not fall into the next.

use std::fs::File;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::programs::PAUSE_BETWEEN_LOOKS;
use super::switch::Switch;

const QUIET: Duration = Duration::from_millis(20);
/// Open5GS gives a request up after 11 s. One that is older belongs to a function that hangs or has ended.
const LONGEST_REQUEST: Duration = Duration::from_secs(12);

pub struct Rest {
    /// The preloaded library adds a byte to each of these files for each SBI request.
    begun: File,
    finished: File,
    /// The requests that will never finish.
    abandoned: u64,
}

impl Rest {
    pub fn new() -> Result<Self> {
        Ok(Self { begun: File::create("begun")?, finished: File::create("finished")?, abandoned: 0 })
    }

    /// Waits until no request is under way, and no packet has crossed for a moment.
    pub fn await_rest(&mut self, switch: &Switch) {
        let deadline = Instant::now() + LONGEST_REQUEST;
        while Instant::now() < deadline {
            thread::sleep(PAUSE_BETWEEN_LOOKS);
            self.abandoned = self.abandoned.min(self.under_way());
            if self.under_way() <= self.abandoned && switch.quiet_for() >= QUIET {
                return;
            }
        }
        self.abandoned = self.under_way();
    }

    fn under_way(&self) -> u64 {
        let size_of = |file: &File| file.metadata().map_or(0, |metadata| metadata.len());
        let finished = size_of(&self.finished);
        size_of(&self.begun).saturating_sub(finished)
    }
}
