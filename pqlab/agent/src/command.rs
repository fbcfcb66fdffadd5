//! The `command` job: runs a program again and again, and times each execution. Each is a row.

use std::io::{self, Read};
use std::process::{ChildStderr, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use serde::{Deserialize, Serialize};

use crate::clock::{self, Seconds};
use crate::control::Control;
use crate::events::{Event, Ready};
use crate::poll;
use crate::process::group::{CommandLine, Group, Prepared};
use crate::process::tail::Tail;
use crate::recorder::{Recorder, Recording};
use crate::spool::Spool;

/// A command that cannot start fails at once, and would otherwise fill the disk with rows.
const PAUSE_AFTER_FAILED_START: Duration = Duration::from_millis(100);
/// What a pipe holds, so that one read empties it.
const PIPE_BYTES: usize = 64 * 1024;
/// Enough reads to empty a pipe that the command has enlarged to the limit of 1 MiB.
const MOST_READS_AFTER_EXIT: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    command: CommandLine,
    /// The executions go on until there are this many and `min_duration_s` has passed.
    attempts: u64,
    warmup_attempts: u64,
    min_duration_s: Seconds,
    timeout_s: Seconds,
    recording: Recording,
}

#[derive(Serialize)]
struct Row {
    start_ns: i64,
    /// From just before the spawn until the exit. Only a success has one.
    latency_ms: Option<f64>,
    outcome: Outcome,
    exit_status: Option<i32>,
    /// The end of a failed command's standard error, or why it did not start.
    detail: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Ok,
    /// It exited with a status other than 0, or a signal ended it.
    Failed,
    Timeout,
    NotStarted,
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    let recorder = Recorder::begin(&job.recording)?.delegating(true);
    let rows = Spool::create("attempts", &job.recording.folder)?;
    for _ in 0..job.warmup_attempts {
        if execute(&job)?.outcome == Outcome::NotStarted {
            break;
        }
    }
    Ready {}.emit();

    control.wait_for("start")?;
    let window = recorder.open_window();
    let earliest_end_ns = clock::deadline_ns(job.min_duration_s.0);
    let mut made = 0;
    while made < job.attempts || clock::monotonic_ns() < earliest_end_ns {
        let row = execute(&job)?;
        rows.push(&row);
        made += 1;
        if row.outcome == Outcome::NotStarted {
            thread::sleep(PAUSE_AFTER_FAILED_START);
        }
    }
    recorder.finish(window, &[&rows], control)
}

/// Runs the command once. Its failure is a row; only the agent's own is an error.
fn execute(job: &Job) -> Result<Row> {
    let prepared = Prepared::new(&job.command, Stdio::null())?;
    let mut stderr = Stderr { pipe: None, buffer: vec![0; PIPE_BYTES], tail: Tail::default() };
    let start_ns = clock::monotonic_ns();
    let mut group = match prepared.start() {
        Ok(group) => group,
        Err(error) => {
            let detail = format!("cannot start {}: {error}", job.command.program);
            return Ok(Row::failure(start_ns, Outcome::NotStarted, Some(detail)));
        }
    };
    stderr.attach(&mut group)?;
    let exit_ns = await_exit(&group, &mut stderr, clock::ns_after(start_ns, job.timeout_s.0))?;
    let status = group.end();

    let Some(exit_ns) = exit_ns else {
        return Ok(Row::failure(start_ns, Outcome::Timeout, stderr.last_words()));
    };
    if !status.success() {
        let detail = describe_failure(status, stderr.last_words());
        return Ok(Row { exit_status: status.code(), ..Row::failure(start_ns, Outcome::Failed, detail) });
    }
    let latency_ms = Some(clock::in_ms(exit_ns - start_ns));
    Ok(Row { start_ns, latency_ms, outcome: Outcome::Ok, exit_status: status.code(), detail: None })
}

/// Waits for the command to exit, and returns the time at which it did. `None` if the deadline came first.
///
/// Standard error is read meanwhile, because a full pipe would block the command.
fn await_exit(group: &Group, stderr: &mut Stderr, deadline_ns: i64) -> Result<Option<i64>> {
    // The pipe's closing is no sign of the exit: a child in the background may hold the pipe open.
    let process = pidfd_open(Pid::from_child(&group.leader), PidfdFlags::empty())
        .context("cannot watch the command; timing one takes Linux 5.3 or later")?;
    loop {
        let mut watched = vec![PollFd::new(&process, PollFlags::IN)];
        if let Some(pipe) = &stderr.pipe {
            watched.push(PollFd::new(pipe, PollFlags::IN));
        }
        match poll::wait_for_any(&mut watched, deadline_ns) {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => return Ok(None),
            waited => waited?,
        }
        let now_ns = clock::monotonic_ns();
        if now_ns > deadline_ns {
            return Ok(None);
        }
        let has_exited = !watched[0].revents().is_empty();
        if has_exited {
            return Ok(Some(now_ns));
        }
        stderr.read_once();
    }
}

/// The `detail` of a failed command. It names a fatal signal, but not an exit status, which has its own column.
fn describe_failure(status: ExitStatus, last_words: Option<String>) -> Option<String> {
    if status.code().is_some() {
        return last_words;
    }
    match last_words {
        Some(words) => Some(format!("{words} (ended by {status})")),
        None => Some(format!("ended by {status}")),
    }
}

impl Row {
    fn failure(start_ns: i64, outcome: Outcome, detail: Option<String>) -> Self {
        Self { start_ns, latency_ms: None, outcome, exit_status: None, detail }
    }
}

/// The command's standard error, which is read without ever blocking.
struct Stderr {
    /// `None` once every writer has closed it.
    pipe: Option<ChildStderr>,
    buffer: Vec<u8>,
    tail: Tail,
}

impl Stderr {
    fn attach(&mut self, group: &mut Group) -> io::Result<()> {
        let pipe = group.leader.stderr.take().expect("it is piped");
        fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
        self.pipe = Some(pipe);
        Ok(())
    }

    fn read_once(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.read(&mut self.buffer) {
            Ok(count) if count > 0 => self.tail.add(&self.buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.pipe = None,
        }
    }

    /// Empties the pipe, and returns the end of what the command wrote.
    fn last_words(mut self) -> Option<String> {
        for _ in 0..MOST_READS_AFTER_EXIT {
            self.read_once();
        }
        self.tail.line()
    }
}
