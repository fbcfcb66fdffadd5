//! A program in a pod, and its log.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};
use serde::{Deserialize, Serialize};

use super::stack::Pods;
use crate::clock;
use crate::events::Event;
use crate::process;
use crate::telemetry::system;

pub const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(5);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// What kind of process it is, as the table `processes` says.
    pub part: String,
    pub pod: String,
    file: PathBuf,
    arguments: Vec<String>,
    environment: BTreeMap<String, String>,
    /// Written to its standard input, which then stays open.
    input: String,
    /// It is ready once its log has all of these texts.
    ready_words: Vec<String>,
    /// Without this right, `nr-ue` spends no time on a tunnel for each UE.
    may_make_tunnels: bool,
}

/// A program has ended or stalled before it was ready. The controller knows what its log means.
#[derive(Serialize)]
struct NotReady<'a> {
    part: &'a str,
    pod: &'a str,
    log: &'a str,
}

impl Event for NotReady<'_> {
    const NAME: &'static str = "not_ready";
}

pub struct Running<'a> {
    pub program: &'a Program,
    child: Child,
    log_reader: File,
    log: Vec<u8>,
    /// How much of `log` has been returned by `read_new_lines`.
    returned_bytes: usize,
}

impl<'a> Running<'a> {
    pub fn start(program: &'a Program, pods: &Pods) -> Result<Self> {
        let log_file = tempfile::NamedTempFile::new_in("/proc/self/cwd")?;
        let log_reader = log_file.reopen()?;
        let output = log_file.into_file();
        let mut command = Command::new(&program.file);
        // The user's proxies would change what is measured.
        command.args(&program.arguments).env_clear().envs(&program.environment);
        command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output);

        let stack = pods.named(&program.pod)?.clone();
        let may_make_tunnels = program.may_make_tunnels;
        let move_into_pod = move || {
            stack.enter()?;
            if !may_make_tunnels {
                remove_capability_from_bounding_set(CapabilitySet::NET_ADMIN)?;
            }
            Ok(())
        };
        // SAFETY: the closure makes only bare system calls, which are safe between fork and exec.
        unsafe { command.pre_exec(move_into_pod) };
        process::die_with_agent(&mut command);

        let child = command.spawn().with_context(|| format!("cannot start {}", program.file.display()))?;
        // A program that has ended already is reported by `await_ready`, with its log.
        _ = child.stdin.as_ref().context("it has no input")?.write_all(program.input.as_bytes());
        Ok(Self { program, child, log_reader, log: Vec::new(), returned_bytes: 0 })
    }

    pub fn await_ready(&mut self, deadline_ns: i64) -> Result<()> {
        let ready_words = &self.program.ready_words;
        loop {
            let has_ended = self.ending().is_some();
            let log = self.read_log()?;
            if ready_words.iter().all(|words| log.contains(words)) {
                return Ok(());
            }
            if has_ended || clock::monotonic_ns() > deadline_ns {
                return self.report_as_not_ready();
            }
            thread::sleep(PAUSE_BETWEEN_LOOKS);
        }
    }

    /// Sends its log to the controller, and returns the error that ends the job.
    pub fn report_as_not_ready(&mut self) -> Result<()> {
        let Program { part, pod, .. } = self.program;
        NotReady { part, pod, log: &self.read_log()? }.emit();
        bail!("the {part} of the pod {pod} did not become ready")
    }

    /// Its whole log so far.
    pub fn read_log(&mut self) -> Result<String> {
        self.log_reader.read_to_end(&mut self.log)?;
        Ok(String::from_utf8_lossy(&self.log).into())
    }

    /// The whole lines that its log has gained since the last call.
    pub fn read_new_lines(&mut self) -> Result<String> {
        self.log_reader.read_to_end(&mut self.log)?;
        let new = &self.log[self.returned_bytes..];
        let whole_bytes = new.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        self.returned_bytes += whole_bytes;
        Ok(String::from_utf8_lossy(&new[..whole_bytes]).into())
    }

    /// How it ended. `None` while it runs.
    pub fn ending(&mut self) -> Option<String> {
        Some(self.child.try_wait().ok()??.to_string())
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn peak_memory_kb(&self) -> Option<u64> {
        system::peak_memory_kb(self.pid())
    }

    pub fn kill(&mut self) {
        _ = self.child.kill();
    }

    pub fn wait(&mut self) {
        _ = self.child.wait();
    }
}
