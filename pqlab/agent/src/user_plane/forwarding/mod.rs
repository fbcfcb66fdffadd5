//! The `time_forwarding` job: how long each handshake's packets spent inside this host's 5G programs.
//!
//! The kernel stamps each packet as it enters a program and again as it leaves. The difference holds the
//! program's queues, its wait for a core and its work. Both stamps are this host's, so no clocks need agree.

mod capture;
mod handshakes;
mod packet;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::control::Control;
use crate::events::{Event, Fetched, Ready, Started};
use crate::spool::Spool;
use capture::Capture;
use handshakes::Handshakes;
use packet::Sighting;

pub use capture::is_allowed;

/// Waking for each packet would compete with the programs that are being timed.
const READ_INTERVAL: Duration = Duration::from_millis(25);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    folder: PathBuf,
}

#[derive(Serialize)]
struct Done {
    /// Packets that found the capture's ring full.
    missed_packets: u64,
}

impl Event for Done {
    const NAME: &str = "done";
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    let mut capture = Capture::prepare().context("cannot capture packets")?;
    let rows = Spool::create("forwarding", &job.folder)?;
    Ready {}.emit();

    control.wait_for("start")?;
    capture.start().context("cannot capture packets")?;
    Started {}.emit();

    let is_stopped = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| follow_handshakes(&mut capture, &rows, &is_stopped));
        let stop = control.wait_for("stop");
        is_stopped.store(true, SeqCst);
        stop
    })?;
    Done { missed_packets: capture.missed_packets()? }.emit();

    control.wait_for("fetch")?;
    rows.send()?;
    Fetched {}.emit();
    Ok(())
}

fn follow_handshakes(capture: &mut Capture, rows: &Spool, is_stopped: &AtomicBool) {
    let mut handshakes = Handshakes::default();
    loop {
        let is_last_read = is_stopped.load(SeqCst);
        capture.read_each(|frame| {
            let Some(sighting) = Sighting::of(&frame) else { return };
            for row in handshakes.note(&sighting) {
                rows.push(row);
            }
        });
        if is_last_read {
            return;
        }
        thread::sleep(READ_INTERVAL);
    }
}
