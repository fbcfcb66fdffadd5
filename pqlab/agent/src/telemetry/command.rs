//! A power sensor that is any command. It keeps running, and prints watts, one number a line.

use std::io::Read;
use std::process::Stdio;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::power::{Meter, Rails, Reading};
use crate::clock;
use crate::process::group::{CommandLine, Group, Prepared};
use crate::process::tail::Tail;

const WAIT_FOR_FIRST_LINE: Duration = Duration::from_secs(5);
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(5);
/// A shorter gap between two lines is only a slow sensor.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);
const LONGEST_LINE_BYTES: usize = 100;
const CHUNK_BYTES: usize = 4096;

static READERS_CPU_NS: AtomicI64 = AtomicI64::new(0);

pub struct CommandMeter {
    group: Group,
    lines: Arc<Mutex<Lines>>,
    stderr: Arc<Mutex<Tail>>,
    started_ns: i64,
}

/// What the command has printed.
#[derive(Default)]
struct Lines {
    /// The line that has not ended yet, cut to one byte over the limit.
    unfinished: Vec<u8>,
    last_arrival_ns: Option<i64>,
    /// The lines since the previous reading.
    batch: Option<Batch>,
}

/// The lines that one reading averages.
struct Batch {
    first_arrival_ns: i64,
    last_arrival_ns: i64,
    count: u64,
    sum_mw: f64,
    first_bad_line: Option<String>,
}

/// The CPU time that the agent's threads have spent on reading the command's output.
pub fn readers_cpu_ns() -> i64 {
    READERS_CPU_NS.load(Relaxed)
}

impl CommandMeter {
    /// Starts the command, and waits a little for its first line so that a slow start does not eat the window.
    pub fn start(line: &CommandLine) -> Result<Self> {
        let started_ns = clock::monotonic_ns();
        let mut group = Prepared::new(line, Stdio::piped())?
            .start()
            .with_context(|| format!("cannot start the power command {}", line.program))?;
        let lines = keep_reading(group.leader.stdout.take().expect("it is piped"), Lines::add);
        let stderr = keep_reading(group.leader.stderr.take().expect("it is piped"), Tail::add);
        let mut meter = Self { group, lines, stderr, started_ns };
        meter.await_first_line()?;
        Ok(meter)
    }

    fn await_first_line(&mut self) -> Result<()> {
        let deadline = Instant::now() + WAIT_FOR_FIRST_LINE;
        while Instant::now() < deadline {
            let has_printed = self.lines.lock().expect("panics abort").last_arrival_ns.is_some();
            if has_printed || self.group.leader.try_wait()?.is_some() {
                break;
            }
            thread::sleep(PAUSE_BETWEEN_LOOKS);
        }
        Ok(())
    }

    /// What the command last wrote to standard error, as the end of a message.
    fn last_words(&self) -> String {
        match self.stderr.lock().expect("panics abort").line() {
            Some(words) => format!("; it last said: {words}"),
            None => String::new(),
        }
    }
}

impl Meter for CommandMeter {
    fn name() -> &'static str {
        "command"
    }

    fn remedy(cause: &str) -> &'static str {
        if cause.starts_with("cannot start") {
            return "Install the program on that host, or give its full path in `command`";
        }
        "Run the command on that host: it must keep running and print watts, one number a line, at least \
         every 2 s, flushing each line"
    }

    fn read(&mut self) -> Result<Option<Reading>> {
        if let Some(status) = self.group.leader.try_wait()? {
            bail!("the command has ended ({status}){}", self.last_words());
        }
        let mut lines = self.lines.lock().expect("panics abort");
        if let Some(batch) = lines.batch.take() {
            return batch.mean().map(Some);
        }
        let silent_since_ns = lines.last_arrival_ns.unwrap_or(self.started_ns);
        ensure!(
            clock::monotonic_ns() <= clock::ns_after(silent_since_ns, LONGEST_SILENCE),
            "the command has printed no line for over {LONGEST_SILENCE:?}; many programs buffer their output \
             into a pipe unless told to flush each line (try `stdbuf -oL` or `python -u`){}",
            self.last_words()
        );
        Ok(None)
    }
}

/// Ends the command before the next job starts, which may need its device. Dropping `group` ends its children.
impl Drop for CommandMeter {
    fn drop(&mut self) {
        // A command that has become root, as under sudo, cannot be killed, and the wait would never end.
        // Such a command gets SIGPIPE at its first line after the agent's exit.
        if self.group.leader.kill().is_ok() {
            _ = self.group.leader.wait();
        }
    }
}

/// Starts a thread that adds whatever comes out of `pipe` to the returned value, as it arrives.
fn keep_reading<Sink: Default + Send + 'static>(
    mut pipe: impl Read + Send + 'static,
    add: fn(&mut Sink, &[u8]),
) -> Arc<Mutex<Sink>> {
    let sink = Arc::new(Mutex::new(Sink::default()));
    let shared = sink.clone();
    thread::spawn(move || {
        let mut chunk = [0; CHUNK_BYTES];
        let mut counted_ns = 0;
        while let Ok(count @ 1..) = pipe.read(&mut chunk) {
            add(&mut shared.lock().expect("panics abort"), &chunk[..count]);
            let used_ns = clock::thread_cpu_ns();
            READERS_CPU_NS.fetch_add(used_ns - counted_ns, Relaxed);
            counted_ns = used_ns;
        }
    });
    sink
}

impl Lines {
    fn add(&mut self, bytes: &[u8]) {
        let arrival_ns = clock::monotonic_ns();
        for &byte in bytes {
            if byte == b'\n' {
                self.end_line(arrival_ns);
            } else if self.unfinished.len() <= LONGEST_LINE_BYTES {
                self.unfinished.push(byte);
            }
        }
    }

    fn end_line(&mut self, arrival_ns: i64) {
        let batch = self.batch.get_or_insert_with(|| Batch::new(arrival_ns));
        batch.add(&self.unfinished, arrival_ns);
        self.last_arrival_ns = Some(arrival_ns);
        self.unfinished.clear();
    }
}

impl Batch {
    fn new(arrival_ns: i64) -> Self {
        Self {
            first_arrival_ns: arrival_ns,
            last_arrival_ns: arrival_ns,
            count: 0,
            sum_mw: 0.0,
            first_bad_line: None,
        }
    }

    fn add(&mut self, line: &[u8], arrival_ns: i64) {
        self.last_arrival_ns = arrival_ns;
        if let Some(watts) = parse_watts(line) {
            self.count += 1;
            self.sum_mw += 1e3 * watts;
        } else if self.first_bad_line.is_none() {
            self.first_bad_line = Some(String::from_utf8_lossy(line).trim().to_owned());
        }
    }

    /// Averages the lines. One bad line spoils the batch: the numbers around it may not be watts either.
    fn mean(self) -> Result<Reading> {
        if let Some(line) = self.first_bad_line {
            bail!("the command printed {line:?}, which is not a number of watts such as 4.25");
        }
        let total_mw = self.sum_mw / self.count as f64;
        ensure!(total_mw.is_finite(), "the command printed a number that is too large to be watts");
        Ok(Reading {
            from_ns: self.first_arrival_ns,
            to_ns: self.last_arrival_ns,
            rails: Rails::new(),
            total_mw,
        })
    }
}

fn parse_watts(line: &[u8]) -> Option<f64> {
    if line.len() > LONGEST_LINE_BYTES {
        return None;
    }
    let watts: f64 = str::from_utf8(line).ok()?.trim().parse().ok()?;
    (watts.is_finite() && watts >= 0.0).then_some(watts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mean_mw(chunks: &[&str]) -> Option<f64> {
        let mut lines = Lines::default();
        for chunk in chunks {
            lines.add(chunk.as_bytes());
        }
        Some(lines.batch?.mean().ok()?.total_mw)
    }

    #[test]
    fn whole_lines_are_averaged_however_they_arrive() {
        assert_eq!(mean_mw(&[" 4 \r\n1", "2.", "0\n99"]), Some(8000.0));
    }

    #[test]
    fn a_line_that_is_not_watts_is_no_reading() {
        let too_long = "0".repeat(LONGEST_LINE_BYTES + 1);
        for line in ["", "4,2", "4.2 W", "4 5", "-1", "nan", "inf", "1e308", &too_long] {
            assert_eq!(mean_mw(&["5\n", line, "\n"]), None, "{line}");
        }
    }
}
