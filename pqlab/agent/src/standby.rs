//! `pqlab-agent standby SILENCE_S`: stays up between jobs, so that a trial opens no new SSH channel.
//!
//! It reads one command a line. On `job` it starts a fresh agent, which takes over its input and output
//! until that job ends. So each job still has its own process, with its own peak memory and CPU time.
//! Like any agent, it ends when its input closes or falls silent. It also ends if a job fails.

use std::env;
use std::io::{self, Read};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{WaitOptions, getpid, set_child_subreaper, wait};
use serde::Serialize;

use crate::control::{self, Alive, Input};
use crate::events::Event;
use crate::tally::Tally;
use crate::telemetry::system::Board;
use crate::{clock, poll, process};

/// A job's programs are killed with it, and go at once. Only a daemon that a command left behind takes longer.
const WAIT_FOR_ORPHANS: Duration = Duration::from_millis(50);
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_micros(200);

/// The job or the tally is over, and the next may be sent.
#[derive(Serialize)]
struct StandingBy {
    /// The CPU time of this process, of all its jobs so far, and of the programs that they started.
    cpu_ns: i64,
}

impl Event for StandingBy {
    const NAME: &str = "standing_by";
}

pub fn run(silence_s: &str) -> Result<()> {
    let seconds = silence_s.parse().context("`standby` needs the seconds of silence that end it")?;
    let silence = Duration::try_from_secs_f64(seconds)?;
    // A job's programs then pass to this process when the job ends, and their CPU time with them.
    _ = set_child_subreaper(Some(getpid()));
    let board = Board::find();
    let mut input = Input { patience: silence };
    Alive::of_this_process().emit();

    while let Some(command) = read_line(&mut input) {
        match command.as_str() {
            "" => answer(&Alive::of_this_process(), silence),
            // It crossed the report that its job had ended.
            control::END => {}
            "job" => {
                run_job()?;
                stand_by(silence);
            }
            "tally" | "tally with 5g" => {
                answer(&Tally::read(&board, command != "tally"), silence);
                stand_by(silence);
            }
            _ => bail!("an agent on standby does not know the command '{command}'"),
        }
    }
    Ok(())
}

/// Reads a byte at a time, since whatever follows the line may be meant for a job.
///
/// `None` once the input has closed or fallen silent.
fn read_line(input: &mut Input) -> Option<String> {
    let mut line = String::new();
    let mut byte = [0];
    while input.read(&mut byte).ok()? == 1 {
        if byte == *b"\n" {
            return Some(line);
        }
        line.push(byte[0].into());
    }
    None
}

fn run_job() -> Result<()> {
    // By the path that the controller used, so that `ps` shows the job under the agent's name.
    let mut command = Command::new(env::args_os().next().context("the agent has no name")?);
    process::die_with_agent(&mut command);
    let status = command.status().context("cannot start the job's process")?;
    if !status.success() {
        // It may have stopped in the middle of a message, so nothing more can be said on this output.
        control::exit(1);
    }
    reap_orphans();
    Ok(())
}

fn reap_orphans() {
    let deadline = Instant::now() + WAIT_FOR_ORPHANS;
    // `wait` fails once there is no child left.
    while let Ok(reaped) = wait(WaitOptions::NOHANG) {
        if reaped.is_some() {
            continue;
        }
        if Instant::now() >= deadline {
            return;
        }
        thread::sleep(PAUSE_BETWEEN_LOOKS);
    }
}

fn stand_by(silence: Duration) {
    answer(&StandingBy { cpu_ns: clock::process_cpu_ns() + clock::reaped_children_cpu_ns() }, silence);
}

/// No other thread watches for silence here, so this one must not get stuck writing to a dead link.
fn answer(event: &impl Event, silence: Duration) {
    if poll::until_writable(&io::stdout(), clock::deadline_ns(silence)).is_err() {
        control::exit(1);
    }
    event.emit();
}
