//! Asks a Raspberry Pi's firmware through its own program, whose device node has changed over time.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::{clock, poll};

/// A reading takes about 24 ms.
const PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_ANSWER_BYTES: usize = 16 * 1024;

/// Kept here so that an agent that is ending can take a stuck child with it.
static RUNNING: Mutex<Option<Child>> = Mutex::new(None);

pub struct Vcgencmd(PathBuf);

impl Vcgencmd {
    pub fn find() -> Option<Self> {
        let path = std::env::var_os("PATH")?;
        std::env::split_paths(&path)
            .map(|folder| folder.join("vcgencmd"))
            .find(|file| file.is_file())
            .map(Self)
    }

    pub fn ask(&self, question: &str) -> Result<String> {
        let mut command = Command::new(&self.0);
        command.arg(question).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut output = {
            let mut running = RUNNING.lock().expect("panics abort");
            let child = running.insert(command.spawn().context("cannot start vcgencmd")?);
            child.stdout.take().expect("it is piped")
        };
        let answer = read_answer(&mut output);
        kill_running();
        let answer = answer.with_context(|| format!("vcgencmd {question} did not answer"))?;
        // Errors come on standard output, and not all of them set the exit status.
        let answer = String::from_utf8_lossy(&answer).into_owned();
        let failed = answer.contains("error") || answer.contains("Can't open") || answer.is_empty();
        ensure!(!failed, "vcgencmd {question} said: {}", answer.trim().replace('\n', "; "));
        Ok(answer)
    }
}

fn read_answer(output: &mut ChildStdout) -> io::Result<Vec<u8>> {
    let deadline_ns = clock::deadline_ns(PATIENCE);
    let mut answer = Vec::new();
    let mut chunk = [0; 2048];
    while answer.len() < LONGEST_ANSWER_BYTES {
        poll::until_readable(output, deadline_ns)?;
        let count = output.read(&mut chunk)?;
        if count == 0 {
            break;
        }
        answer.extend(&chunk[..count]);
    }
    Ok(answer)
}

pub fn kill_running() {
    let child = RUNNING.lock().expect("panics abort").take();
    if let Some(mut child) = child {
        _ = child.kill();
        _ = child.wait();
    }
}
