//! Clients that are processes. They print no times, so each write of theirs is stamped by the kernel.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use socket2::{Domain, Socket, Type};

use super::attempt::{Begun, Dialler, Row};
use super::failure::Failure;
use super::stamped;
use super::transcript::Transcript;
use crate::process::program::{Program, Recipe};
use crate::{clock, poll, process};

const LARGEST_WRITE_BYTES: usize = 64 * 1024;
const AGENTS_REPORT: &str = r#"{"event":"attempt","fields":"#;

/// Another program that makes the handshakes.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClientProgram {
    dialect: Dialect,
    recipe: Recipe,
    /// The catalogue's name for each algorithm, under the program's name for it in lower case.
    names: BTreeMap<String, String>,
    input: Option<String>,
}

/// Which program it is, and so how its output is read.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Dialect {
    Agent,
    SClient,
    STime,
    Bssl,
}

/// Starts the program's processes, for every client.
pub struct Launcher {
    described: ClientProgram,
    program: Program,
    timeout: Duration,
}

struct Running {
    child: Child,
    output: Socket,
    buffer: Vec<u8>,
}

/// What a process wrote in one call.
struct Written<'a> {
    bytes: &'a [u8],
    at_ns: i64,
}

impl Launcher {
    pub fn new(described: ClientProgram, port: u16, timeout: Duration) -> anyhow::Result<Self> {
        let program = Program::prepare(described.recipe.clone(), port)?;
        Ok(Self { described, program, timeout })
    }

    pub fn dialler(self: &Arc<Self>, number: usize) -> Box<dyn Dialler + Send> {
        match self.described.dialect {
            Dialect::STime => {
                Box::new(STime { launcher: self.clone(), number, running: None, last_star_ns: None })
            }
            _ => Box::new(ProcessEach { launcher: self.clone(), number }),
        }
    }

    fn start(&self) -> io::Result<Running> {
        // Unlike a pipe, this kind of socket keeps each write apart, with its time.
        let (output, theirs) = Socket::pair(Domain::UNIX, Type::SEQPACKET, None)?;
        stamped::enable(&output)?;
        let mut command = self.program.command();
        command.stdout(OwnedFd::from(theirs.try_clone()?)).stderr(OwnedFd::from(theirs));
        command.stdin(if self.described.input.is_some() { Stdio::piped() } else { Stdio::null() });
        let mut child = command.spawn()?;
        if let (Some(pipe), Some(input)) = (&mut child.stdin, &self.described.input) {
            // If it has died already, its output says why.
            _ = writeln!(pipe, "{input}");
        }
        Ok(Running { child, output, buffer: vec![0; LARGEST_WRITE_BYTES] })
    }
}

impl Running {
    /// Waits for the process's next write. `None` once it has closed its output.
    fn next_write(&mut self, deadline_ns: i64) -> io::Result<Option<Written<'_>>> {
        poll::until_readable(&self.output, deadline_ns)?;
        let read = stamped::receive(&self.output, &mut self.buffer)?;
        if read.count == 0 {
            return Ok(None);
        }
        Ok(Some(Written {
            bytes: &self.buffer[..read.count],
            at_ns: read.arrived_ns.unwrap_or(read.read_ns),
        }))
    }

    /// Adds the process's output to `said` until it ends, or the attempt's time is up.
    fn transcribe(&mut self, begun: Begun, said: &mut Transcript) -> io::Result<()> {
        while let Some(written) = self.next_write(begun.deadline_ns)? {
            said.add(written.bytes, written.at_ns);
            begun.require_time_left()?;
            if self.child.stdin.is_some() && said.after(AGENTS_REPORT).is_some() {
                // An agent ends when its input closes.
                self.child.stdin = None;
            }
        }
        Ok(())
    }
}

/// A process for each handshake, whose latency includes the start of that process.
struct ProcessEach {
    launcher: Arc<Launcher>,
    number: usize,
}

impl Dialler for ProcessEach {
    fn attempt(&mut self, due_ns: Option<i64>, keep: &dyn Fn(Row)) -> bool {
        let (mut row, begun) = Row::begin(self.number, due_ns, self.launcher.timeout);
        let mut said = Transcript::default();
        let ran = self.run(begun, &mut said);
        let has_result = match self.launcher.described.dialect {
            Dialect::Agent => read_agent(&said, begun, &mut row),
            _ => self.read_tool(&said, begun, &mut row),
        };
        row.attempt.elapsed_ms = clock::ms_since(row.attempt.start_ns);
        let timeout_ms = self.launcher.timeout.as_secs_f64() * 1e3;
        let in_time = row.attempt.latency_ms.is_none_or(|latency_ms| latency_ms <= timeout_ms);
        // As with the agent's own client, what goes wrong after the handshake does not undo it.
        if !has_result {
            let failure = match ran {
                Err(error) => error.into(),
                Ok(()) => said.failure(),
            };
            row = row.ended(Err(failure));
        } else if !in_time {
            row = row.ended(Err(Failure::timeout()));
        }
        let is_verified = row.attempt.latency_ms.is_some();
        keep(row);
        is_verified
    }
}

impl ProcessEach {
    fn run(&self, begun: Begun, said: &mut Transcript) -> io::Result<()> {
        begun.require_time_left()?;
        let mut running = self.launcher.start()?;
        let ended = running.transcribe(begun, said);
        process::end(&mut running.child);
        ended
    }

    /// Fills in the row from the output of s_client or bssl, and returns whether the handshake completed.
    ///
    /// Both are told to give up on a bad certificate, so a completed handshake is a verified one.
    fn read_tool(&self, said: &Transcript, begun: Begun, row: &mut Row) -> bool {
        let ClientProgram { dialect, names, .. } = &self.launcher.described;
        let attempt = &mut row.attempt;
        let verified_ns = if *dialect == Dialect::Bssl {
            // s_client prints the same words, but only once it has connected.
            attempt.startup_ms = said.time_of("Connecting to").map(|ns| clock::in_ms(ns - begun.at_ns));
            said.time_of("Connected.")
        } else {
            said.time_of("SSL_connect:SSLv3/TLS write finished")
        };
        let Some(verified_ns) = verified_ns else { return false };
        attempt.latency_ms = Some(clock::in_ms(verified_ns - attempt.start_ns));
        let catalogue_name =
            |printed: &str| names.get(&printed.to_lowercase()).map_or(printed, String::as_str).to_owned();
        attempt.negotiated_kem = said.group().map(catalogue_name).map(Into::into);
        attempt.negotiated_signature = said.signature().map(catalogue_name).map(Into::into);
        if let Some(bytes) = said.bytes() {
            row.traffic.bytes_received = Some(bytes.received);
            row.traffic.bytes_sent = Some(bytes.sent);
        }
        row.outcome = Ok(()).into();
        true
    }
}

/// Takes over the other agent's row, and returns whether it reported one.
///
/// The row's start moves back to the start of that process. Both agents read the same clock.
fn read_agent(said: &Transcript, begun: Begun, row: &mut Row) -> bool {
    let Some(mut reported) = reported_row(said) else { return false };
    let ours = &row.attempt;
    let theirs = &mut reported.attempt;
    let earlier_ms = clock::in_ms(theirs.start_ns - ours.start_ns);
    theirs.startup_ms = Some(clock::in_ms(theirs.start_ns - begun.at_ns));
    theirs.latency_ms = theirs.latency_ms.map(|latency_ms| latency_ms + earlier_ms);
    theirs.client = ours.client;
    theirs.start_ns = ours.start_ns;
    theirs.lag_ms = ours.lag_ms;
    reported.delivery.start_earlier(earlier_ms);
    *row = reported;
    true
}

fn reported_row(said: &Transcript) -> Option<Row> {
    let fields = said.after(AGENTS_REPORT)?.strip_suffix('}')?;
    serde_json::from_str(fields).ok()
}

/// `openssl s_time` loops by itself, and prints a star after each handshake. Latency runs from star to star.
struct STime {
    launcher: Arc<Launcher>,
    number: usize,
    running: Option<Running>,
    /// `None` until the running process has printed a star.
    last_star_ns: Option<i64>,
}

impl Dialler for STime {
    fn attempt(&mut self, _: Option<i64>, keep: &dyn Fn(Row)) -> bool {
        let (mut row, begun) = Row::begin(self.number, None, self.launcher.timeout);
        row.attempt.start_ns = self.last_star_ns.unwrap_or(begun.at_ns);
        match self.next_star(begun.deadline_ns) {
            Ok(star_ns) => {
                row.attempt.elapsed_ms = clock::in_ms(star_ns - row.attempt.start_ns);
                // A process's first handshake has no latency, since its time includes the process's start.
                if self.last_star_ns.is_some() {
                    row.attempt.latency_ms = Some(row.attempt.elapsed_ms);
                }
                self.last_star_ns = Some(star_ns);
                keep(row.ended(Ok(())));
                true
            }
            Err(failure) => {
                row.attempt.elapsed_ms = clock::ms_since(row.attempt.start_ns);
                self.settle(keep);
                keep(row.ended(Err(failure)));
                false
            }
        }
    }

    fn settle(&mut self, _: &dyn Fn(Row)) {
        self.last_star_ns = None;
        if let Some(mut running) = self.running.take() {
            process::end(&mut running.child);
        }
    }
}

impl STime {
    /// Returns when the next star was printed. Starts the process if none runs.
    fn next_star(&mut self, deadline_ns: i64) -> Result<i64, Failure> {
        if self.running.is_none() {
            self.running = Some(self.launcher.start()?);
        }
        let running = self.running.as_mut().expect("it was just started");
        let mut said = Transcript::default();
        while let Some(written) = running.next_write(deadline_ns)? {
            if written.bytes == b"*" {
                return Ok(written.at_ns);
            }
            said.add(written.bytes, written.at_ns);
        }
        Err(said.failure())
    }
}
