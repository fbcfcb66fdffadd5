//! The conversation with the controller.
//!
//! In: the job as one line of JSON, then one command a line; an empty line is a heartbeat.
//! Out: one JSON event a line; a `table` event is followed by that many bytes of CSV.
//! The agent ends when its input closes or falls silent, so it never outlives the controller.
//! The command `end` ends it too, and leaves the input open for the next job; see `standby`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clock::{self, Seconds};
use crate::events::Event;
use crate::implementation::Implementation;
use crate::network_link::initial_window;
use crate::{poll, telemetry};

pub const END: &str = "end";

const WAIT_FOR_JOB: Duration = Duration::from_secs(30);
const HEARTBEATS_PER_SILENCE: u32 = 10;

/// Held while a message is written, so that a heartbeat never lands inside a table.
static OUTPUT: Mutex<()> = Mutex::new(());

#[derive(Deserialize)]
struct Envelope<Job> {
    /// How long the controller may say nothing before it counts as gone.
    silence_s: Seconds,
    /// Which code the job's cryptography runs.
    #[serde(default)]
    implementation: Implementation,
    /// It gets every other key, and refuses those that it does not know.
    #[serde(flatten)]
    job: Job,
}

/// The agent's heartbeat.
#[derive(Serialize)]
pub struct Alive {
    pid: u32,
}

impl Alive {
    pub fn of_this_process() -> Self {
        Self { pid: std::process::id() }
    }
}

impl Event for Alive {
    const NAME: &str = "alive";
}

/// The commands that the controller sends after the job.
pub struct Control {
    commands: Receiver<String>,
}

impl Control {
    /// Reads the job, and starts listening for commands and sending heartbeats.
    pub fn open<Job: DeserializeOwned>() -> Result<(Job, Self)> {
        let mut input = BufReader::new(Input { patience: WAIT_FOR_JOB });
        let mut line = String::new();
        input.read_line(&mut line).context("no job arrived")?;
        let Envelope { silence_s: Seconds(silence), implementation, job } =
            serde_json::from_str(&line).context("the job is not valid")?;
        input.get_mut().patience = silence;
        // SAFETY: the agent's first other threads are started below.
        unsafe { implementation.select() };

        let (sender, commands) = channel();
        thread::spawn(move || forward_commands(input, &sender));
        thread::spawn(move || send_heartbeats(silence / HEARTBEATS_PER_SILENCE));
        Ok((job, Self { commands }))
    }

    pub fn receive(&self) -> Result<String> {
        Ok(self.commands.recv()?)
    }

    pub fn wait_for(&self, expected: &str) -> Result<()> {
        let command = self.receive()?;
        ensure!(command == expected, "expected the command '{expected}', got '{command}'");
        Ok(())
    }

    /// The controller ends a job with `end` or by closing the input, on which the reading thread exits.
    pub fn wait_for_close(&self) -> Result<()> {
        self.wait_for("")
    }
}

/// Ends the agent when the input closes or falls silent.
fn forward_commands(input: impl BufRead, commands: &Sender<String>) {
    for line in input.lines() {
        match line {
            Ok(heartbeat) if heartbeat.is_empty() => {}
            Ok(command) if command == END => end_between_messages(),
            Ok(command) => _ = commands.send(command),
            Err(_) => exit(1),
        }
    }
    exit(0)
}

/// Ends the process without cutting a message short, since the next job will use the same output.
fn end_between_messages() {
    if let Ok(_turn) = OUTPUT.try_lock() {
        exit(0);
    }
    // Another thread waits for the message, so that this one can go on watching for silence.
    thread::spawn(|| {
        let _turn = OUTPUT.lock();
        exit(0)
    });
}

fn send_heartbeats(interval: Duration) {
    loop {
        Alive::of_this_process().emit();
        thread::sleep(interval);
    }
}

/// Writes one event. Ends the agent if the controller has gone.
pub fn send(event: &str, fields: Value, mut body: impl Read) {
    let _turn = OUTPUT.lock();
    let mut output = io::stdout().lock();
    let sent = writeln!(output, r#"{{"event":"{event}","fields":{fields}}}"#)
        .and_then(|()| io::copy(&mut body, &mut output))
        .and_then(|_| output.flush());
    if sent.is_err() {
        exit(1);
    }
}

/// Ends the process at once, even if another thread is stuck writing to a dead link.
pub fn exit(status: i32) -> ! {
    telemetry::vcgencmd::kill_running();
    initial_window::undo();
    // SAFETY: `_exit` has no preconditions, and spools are unnamed files that need no clean-up.
    // rustix has no stable counterpart.
    unsafe { libc::_exit(status) }
}

/// Standard input, on which silence is an error.
pub struct Input {
    pub patience: Duration,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        poll::until_readable(&io::stdin(), clock::deadline_ns(self.patience))?;
        // `Stdin`'s own `read` would buffer, and so hide data from poll.
        Ok(rustix::io::read(io::stdin(), buffer)?)
    }
}
