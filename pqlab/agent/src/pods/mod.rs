//! The `pods` job: a whole 5G network on this host, with each program in a network stack of its own, and UEs that
//! register with it.
//!
//! A pod is one such stack, which a function shares only with its sidecar. Every packet between two pods passes
//! the `switch`. The job needs a user and a mount namespace of its own, in which it is root.

mod database;
mod folder;
mod programs;
mod radio;
mod rest;
mod stack;
mod switch;
mod tls_records;
mod traffic;
mod waves;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::clock::Seconds;
use crate::control::Control;
use crate::events::{Event, Left, Ready};
use crate::recorder::{Recorder, Recording};
use crate::spool::Spool;
use programs::Program;
use stack::{Pod, Pods};
use switch::Switch;
use waves::{Network, Wave};

/// The files in the working folder to which the preloaded library appends its rows.
const TRACES: [&str; 2] = ["requests", "n2_messages"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    /// The content of the programs' working folder.
    files: BTreeMap<PathBuf, folder::Content>,
    /// Lines that only the programs find in /etc/hosts.
    host_lines: String,
    pods: Vec<Pod>,
    /// One way, between two pods of the core.
    delay_s: Seconds,
    database: database::Forwarding,
    /// A stage starts once every program of the one before it is ready.
    stages: Vec<Vec<Program>>,
    /// For each stage, and for each wave.
    patience_s: Seconds,
    /// Wave 0, which comes before the window.
    warm_up: Wave,
    waves: Vec<Wave>,
    /// A UE whose log has one of these texts has succeeded or failed.
    final_words: Vec<String>,
    recording: Recording,
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    crate::handshake::allow_many_sockets();
    let tables = waves::Tables::create(&job.recording.folder)?;
    let processes = Spool::create("processes", &job.recording.folder)?;
    let losses = Spool::create("pods", &job.recording.folder)?;
    let recorder = Recorder::begin(&job.recording)?.delegating(true);
    folder::enter_new(&job.recording.folder, &job.files, &job.host_lines)
        .context("cannot make the programs' folder")?;

    let pods = Pods::create(&job.pods).context("cannot make a network stack for each function")?;
    let switch = Switch::start(&pods, job.delay_s.0);
    database::forward(&job.database, &pods)?;
    let mut network = Network::new(&pods, switch, &job.final_words, job.patience_s.0)?;
    for stage in &job.stages {
        network.start(stage)?;
    }
    network.register(0, &job.warm_up, &tables)?;
    network.forget_usage();
    Ready {}.emit();

    control.wait_for("start")?;
    let losses_before: Vec<_> = pods.0.iter().map(|stack| stack.losses()).collect();
    let window = recorder.open_window();
    for (index, wave) in job.waves.iter().enumerate() {
        network.register(index + 1, wave, &tables)?;
    }
    for row in network.usage() {
        processes.push(row);
    }
    for (stack, before) in pods.0.iter().zip(losses_before) {
        losses.push(stack.losses().since(&before));
    }
    let [requests, n2_messages] = TRACES.map(|name| Spool::of_file(name, &PathBuf::from(name)));
    let sent =
        [&tables.ue_lines, &tables.traffic, &tables.waves, &processes, &losses, &requests?, &n2_messages?];
    recorder.finish(window, &sent, control)?;

    // The controller waits for this, so that nothing is still dying in the next trial.
    control.wait_for("leave")?;
    network.end();
    Left {}.emit();
    Ok(())
}
