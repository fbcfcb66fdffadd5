//! Samples power, CPU use, temperature, frequency and throttling on the clock of the attempts.

mod command;
mod hwmon;
mod pmic;
pub mod power;
mod rapl;
pub mod system;
pub mod vcgencmd;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::clock;
use crate::spool::Spool;
use power::{Meter, Source};
use system::{Board, CpuTicks};

pub const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sensors {
    power: Option<Source>,
    /// The rails whose sum is the host's power. A reading that lacks one has no sum.
    /// With none, the host's power is the sensor's own total.
    rails: Vec<String>,
}

/// A row of the table `samples`. CPU figures cover the time since the previous sample.
///
/// A sensor that is slower than `INTERVAL` leaves some rows with neither a power nor an error.
#[derive(Default, Serialize)]
struct Sample {
    /// With a command as the sensor, this is when its last line arrived, up to `INTERVAL` before the rest.
    time_ns: i64,
    /// The power reading covers the time from here to `time_ns`.
    power_from_ns: Option<i64>,
    power_mw: Option<f64>,
    power_error: Option<String>,
    cpu_percent: Option<f64>,
    /// 100 is one busy core.
    agent_cpu_percent: f64,
    temperature_c: Option<f64>,
    frequency_mhz: Option<f64>,
    throttle_flags: Option<u32>,
}

#[derive(Serialize)]
struct RailSample<'a> {
    time_ns: i64,
    rail: &'a str,
    power_mw: f64,
}

/// A thread that takes a sample every `INTERVAL`.
pub struct Sampler {
    stop: Sender<()>,
    thread: JoinHandle<Worker>,
    cpu_ns: Arc<AtomicI64>,
}

struct Worker {
    meter: Option<Box<dyn Meter>>,
    summed_rails: Vec<String>,
    board: Board,
    samples: Spool,
    rails: Spool,
    cpu_ns: Arc<AtomicI64>,
}

/// The counters from which CPU use is worked out.
struct CpuCounters {
    time_ns: i64,
    agent_ns: i64,
    machine: Option<CpuTicks>,
}

impl Sampler {
    pub fn start(sensors: &Sensors, folder: &Path) -> Result<Self> {
        let mut meter = None;
        if let Some(source) = &sensors.power {
            meter = Some(source.open()?.context("the power sensor has disappeared")?);
        }
        let cpu_ns = Arc::new(AtomicI64::new(0));
        let worker = Worker {
            meter,
            summed_rails: sensors.rails.clone(),
            board: Board::find(),
            samples: Spool::create("samples", folder)?,
            rails: Spool::create("rails", folder)?,
            cpu_ns: cpu_ns.clone(),
        };
        let (stop, stopped) = channel();
        Ok(Self { stop, cpu_ns, thread: thread::spawn(move || worker.run(&stopped)) })
    }

    /// The CPU time that sampling has cost, apart from that of `vcgencmd` or the sensor's command.
    pub fn cpu_ns(&self) -> i64 {
        self.cpu_ns.load(Ordering::Relaxed) + command::readers_cpu_ns()
    }

    pub fn stop_and_send(self) -> Result<()> {
        drop(self.stop);
        let worker = self.thread.join().expect("panics abort");
        worker.samples.send()?;
        worker.rails.send()
    }
}

impl Worker {
    fn run(mut self, stopped: &Receiver<()>) -> Self {
        let mut previous = CpuCounters::read();
        let mut due = Instant::now() + INTERVAL;
        while sleep_until(due, stopped) {
            let power = self.read_power();
            let counters = CpuCounters::read();
            self.samples.push(Sample {
                cpu_percent: counters.machine_percent_since(&previous),
                agent_cpu_percent: counters.agent_percent_since(&previous),
                temperature_c: self.board.temperature_c(),
                frequency_mhz: self.board.frequency_mhz(),
                throttle_flags: self.board.throttle_flags(),
                ..power
            });
            previous = counters;
            self.cpu_ns.store(clock::thread_cpu_ns(), Ordering::Relaxed);
            // A slow reading skips its successors' turns; they do not bunch up behind it.
            while due <= Instant::now() {
                due += INTERVAL;
            }
        }
        self
    }

    /// A sample of which only the time and the power columns are filled in.
    fn read_power(&mut self) -> Sample {
        let power_error = match self.try_read_power() {
            Ok(Some(sample)) => return sample,
            Ok(None) => None,
            Err(error) => Some(format!("{error:#}")),
        };
        Sample { time_ns: clock::monotonic_ns(), power_error, ..Sample::default() }
    }

    fn try_read_power(&mut self) -> Result<Option<Sample>> {
        let Some(meter) = &mut self.meter else { return Ok(None) };
        let Some(reading) = meter.read()? else { return Ok(None) };
        for (rail, &power_mw) in &reading.rails {
            self.rails.push(RailSample { time_ns: reading.to_ns, rail, power_mw });
        }
        Ok(Some(Sample {
            time_ns: reading.to_ns,
            power_from_ns: Some(reading.from_ns),
            power_mw: Some(reading.sum_mw(&self.summed_rails)?),
            ..Sample::default()
        }))
    }
}

/// Returns false if the sampler is stopped first.
fn sleep_until(due: Instant, stopped: &Receiver<()>) -> bool {
    stopped.recv_timeout(due.saturating_duration_since(Instant::now())) == Err(RecvTimeoutError::Timeout)
}

impl CpuCounters {
    fn read() -> Self {
        Self { time_ns: clock::monotonic_ns(), agent_ns: clock::process_cpu_ns(), machine: CpuTicks::read() }
    }

    fn machine_percent_since(&self, earlier: &Self) -> Option<f64> {
        self.machine?.since(earlier.machine?).busy_percent()
    }

    fn agent_percent_since(&self, earlier: &Self) -> f64 {
        100.0 * (self.agent_ns - earlier.agent_ns) as f64 / (self.time_ns - earlier.time_ns) as f64
    }
}
