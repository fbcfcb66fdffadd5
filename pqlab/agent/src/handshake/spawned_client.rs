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

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClientProgram {
    dialect: Dialect,
    recipe: Recipe,
    /// The catalogue's name for each algorithm, under the program's name for it in lower case.
    names: BTreeMap<String, String>,
    input: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Dialect {
    Agent,
    SClient,
    STime,
    Bssl,
}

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

impl Launcher {
    pub fn new(described: ClientProgram, port: u16, timeout: Duration) -> anyhow::Result<Self> {
        Ok(Self { program: Program::prepare(described.recipe.clone(), port)?, described, timeout })
    }

    pub fn dialler(self: &Arc<Self>, number: usize) -> Box<dyn Dialler + Send> {
        match self.described.dialect {
            Dialect::STime => Box::new(STime { launcher: self.clone(), number, running: None }),
            _ => Box::new(ProcessEach { launcher: self.clone(), number }),
        }
    }

    fn start(&self) -> io::Result<Running> {
        // Unlike a pipe, it keeps each write apart, with its time.
        let (output, theirs) = Socket::pair(Domain::UNIX, Type::SEQPACKET, None)?;
        stamped::enable(&output)?;
        let mut command = self.program.command();
        command.stdout(OwnedFd::from(theirs.try_clone()?)).stderr(OwnedFd::from(theirs));
        command.stdin(if self.described.input.is_some() { Stdio::piped() } else { Stdio::null() });
        let mut child = command.spawn()?;
        if let Some((mut pipe, input)) = child.stdin.as_mut().zip(self.described.input.as_ref()) {
            // If it has died already, its output says why.
            _ = writeln!(&mut pipe, "{input}");
        }
        Ok(Running { child, output, buffer: vec![0; LARGEST_WRITE_BYTES] })
    }
}

impl Running {
    /// The next write and its time; `None` at the end.
    fn next_write(&mut self, deadline_ns: i64) -> io::Result<Option<(&[u8], i64)>> {
        poll::until_readable(&self.output, deadline_ns)?;
        let read = stamped::receive(&self.output, &mut self.buffer)?;
        Ok((read.count > 0).then(|| (&self.buffer[..read.count], read.arrived_ns.unwrap_or(read.read_ns))))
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
        let read = match self.launcher.described.dialect {
            Dialect::Agent => read_agent(&said, begun, &mut row),
            _ => self.read_tool(&said, begun, &mut row),
        };
        row.0.elapsed_ms = clock::ms_since(row.0.start_ns);
        let in_time = row.0.latency_ms.is_none_or(|ms| ms <= self.launcher.timeout.as_secs_f64() * 1e3);
        // As with the agent's own client, a lost goodbye does not undo a handshake.
        let row = match (read, ran) {
            (Some(()), _) if in_time => row,
            (Some(()), _) => row.ended(Err(Failure::timeout())),
            (None, Err(error)) => row.ended(Err(error.into())),
            (None, Ok(())) => row.ended(Err(said.failure())),
        };
        let is_verified = row.0.latency_ms.is_some();
        keep(row);
        is_verified
    }
}

impl ProcessEach {
    fn run(&self, begun: Begun, said: &mut Transcript) -> io::Result<()> {
        begun.require_time_left()?;
        let mut running = self.launcher.start()?;
        let ended = loop {
            match running.next_write(begun.deadline_ns) {
                Ok(Some((bytes, written_ns))) => said.add(bytes, written_ns),
                end => break end.map(drop),
            }
            if let Err(late) = begun.require_time_left() {
                break Err(late);
            }
            if running.child.stdin.is_some() && said.after(AGENTS_REPORT).is_some() {
                // An agent ends when its input closes.
                running.child.stdin = None;
            }
        };
        process::end(&mut running.child);
        ended
    }

    /// `None` unless the tool verified the server. Both are told to give up if they cannot.
    fn read_tool(&self, said: &Transcript, begun: Begun, row: &mut Row) -> Option<()> {
        let ClientProgram { dialect, names, .. } = &self.launcher.described;
        let Row(attempt, _, traffic, ..) = row;
        let verified_ns = if *dialect == Dialect::Bssl {
            // s_client prints the same words, but only once it has connected.
            attempt.startup_ms = said.time_of("Connecting to").map(|ns| clock::in_ms(ns - begun.at_ns));
            said.time_of("Connected.")?
        } else {
            said.time_of("SSL_connect:SSLv3/TLS write finished")?
        };
        attempt.latency_ms = Some(clock::in_ms(verified_ns - attempt.start_ns));
        let named =
            |printed: &str| names.get(&printed.to_lowercase()).map_or(printed, String::as_str).to_owned();
        attempt.negotiated_kem = said.group().map(|group| named(group).into());
        attempt.negotiated_signature = said.signature().map(|signature| named(signature).into());
        (traffic.bytes_received, traffic.bytes_sent) = said.bytes().unzip();
        row.1 = Ok(()).into();
        Some(())
    }
}

/// The other agent's row, with its start moved back to that of its process. Both read one clock.
fn read_agent(said: &Transcript, begun: Begun, row: &mut Row) -> Option<()> {
    let mut theirs: Row = serde_json::from_str(said.after(AGENTS_REPORT)?.strip_suffix('}')?).ok()?;
    let (ours, attempt) = (&row.0, &mut theirs.0);
    attempt.startup_ms = Some(clock::in_ms(attempt.start_ns - begun.at_ns));
    attempt.latency_ms = attempt.latency_ms.map(|ms| ms + clock::in_ms(attempt.start_ns - ours.start_ns));
    (attempt.client, attempt.start_ns, attempt.lag_ms) = (ours.client, ours.start_ns, ours.lag_ms);
    *row = theirs;
    Some(())
}

/// `openssl s_time` loops by itself, and prints a star after each handshake. Latency runs from star to star.
struct STime {
    launcher: Arc<Launcher>,
    number: usize,
    /// With the time of its last star.
    running: Option<(Running, i64)>,
}

impl Dialler for STime {
    fn attempt(&mut self, _: Option<i64>, keep: &dyn Fn(Row)) -> bool {
        let (mut row, begun) = Row::begin(self.number, None, self.launcher.timeout);
        let last_star_ns = self.running.as_ref().map(|&(_, star_ns)| star_ns);
        row.0.start_ns = last_star_ns.unwrap_or(begun.at_ns);
        let star_ns = self.next_star(begun.deadline_ns);
        let end_ns = star_ns.as_ref().map_or_else(|_| clock::monotonic_ns(), |&ns| ns);
        row.0.elapsed_ms = clock::in_ms(end_ns - row.0.start_ns);
        // A process's first handshake cannot be told from its start.
        row.0.latency_ms = last_star_ns.and(Some(row.0.elapsed_ms));
        if star_ns.is_err() {
            self.settle(keep);
        }
        keep(row.ended(star_ns.map(drop)));
        self.running.is_some()
    }

    fn settle(&mut self, _: &dyn Fn(Row)) {
        if let Some((mut running, _)) = self.running.take() {
            process::end(&mut running.child);
        }
    }
}

impl STime {
    fn next_star(&mut self, deadline_ns: i64) -> Result<i64, Failure> {
        let (running, star_ns) = match &mut self.running {
            Some(running) => running,
            none => none.insert((self.launcher.start()?, 0)),
        };
        let mut said = Transcript::default();
        while let Some((bytes, written_ns)) = running.next_write(deadline_ns)? {
            if bytes == b"*" {
                *star_ns = written_ns;
                return Ok(written_ns);
            }
            said.add(bytes, written_ns);
        }
        Err(said.failure())
    }
}
