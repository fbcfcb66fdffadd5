//! The conversation with the controller.
//!
//! In: the job as one line of JSON, then one command a line; an empty line is a heartbeat.
//! Out: one JSON event a line; a `table` event is followed by that many bytes of CSV.
//! The agent ends when its input closes or falls silent, so it never outlives the controller.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::clock::{self, Seconds};
use crate::{poll, telemetry};

const WAIT_FOR_JOB: Duration = Duration::from_secs(30);
const HEARTBEATS_PER_SILENCE: u32 = 10;

/// Held while a message is written, so that a heartbeat never lands inside a table.
static OUTPUT: Mutex<()> = Mutex::new(());

#[derive(Deserialize)]
struct Envelope<Job> {
    /// How long the controller may say nothing before it counts as gone.
    silence_s: Seconds,
    #[serde(flatten)]
    job: Job,
}

pub struct Control {
    commands: Receiver<String>,
}

impl Control {
    pub fn open<Job: DeserializeOwned>() -> Result<(Job, Self)> {
        let mut input = BufReader::new(Input { patience: WAIT_FOR_JOB });
        let mut line = String::new();
        input.read_line(&mut line).context("no job arrived")?;
        let Envelope { silence_s: Seconds(silence), job } =
            serde_json::from_str(&line).context("the job is not valid")?;
        input.get_mut().patience = silence;

        let (sender, commands) = channel();
        thread::spawn(move || {
            for line in input.lines() {
                match line {
                    Ok(heartbeat) if heartbeat.is_empty() => {}
                    Ok(command) => _ = sender.send(command),
                    Err(_) => exit(1),
                }
            }
            exit(0)
        });
        thread::spawn(move || {
            loop {
                emit("alive", json!({ "pid": std::process::id() }));
                thread::sleep(silence / HEARTBEATS_PER_SILENCE);
            }
        });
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

    /// The controller ends a job by closing the input, on which the reading thread exits.
    pub fn wait_for_close(&self) -> Result<()> {
        self.wait_for("")
    }
}

pub fn emit(event: &str, fields: Value) {
    emit_with_body(event, fields, io::empty());
}

pub fn emit_with_body(event: &str, fields: Value, mut body: impl Read) {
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
    // SAFETY: `_exit` has no preconditions, and spools are unnamed files that need no clean-up.
    unsafe { libc::_exit(status) }
}

/// Standard input, on which silence is an error.
struct Input {
    patience: Duration,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        poll::until_readable(&io::stdin(), clock::deadline_ns(self.patience))?;
        // `Stdin`'s own `read` would buffer, and so hide data from poll.
        Ok(rustix::io::read(io::stdin(), buffer)?)
    }
}
