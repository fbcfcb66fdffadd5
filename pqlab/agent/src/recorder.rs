//! What every measuring job shares: telemetry throughout, a timed window, then the tables.

use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use crate::clock::{self, Anchor, Seconds};
use crate::control::{self, Control};
use crate::events::{Event, Ready, Started};
use crate::process;
use crate::spool::Spool;
use crate::telemetry::system::{self, CpuTicks};
use crate::telemetry::{Sampler, Sensors};
use crate::user_plane::{Snapshot, Watch};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recording {
    /// Where rows are spooled.
    pub folder: PathBuf,
    /// `None` switches sampling off.
    sensors: Option<Sensors>,
    /// Given on a 5G path.
    user_plane: Option<Watch>,
}

/// The `idle` job: a window in which the host does nothing but sample.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdleJob {
    /// `None` keeps the window open until the command `stop`.
    duration_s: Option<Seconds>,
    recording: Recording,
}

pub struct Recorder {
    sampler: Option<Sampler>,
    user_plane: Option<(Watch, Spool)>,
    /// Other programs do the work, so the agent's own memory says nothing.
    delegates: bool,
}

/// The counters at one end of the timed window.
pub struct Mark {
    user_plane: Option<Snapshot>,
    machine: Option<CpuTicks>,
    /// With that of the programs that it started to do the work.
    agent_cpu_ns: i64,
    kernel_cpu_ns: i64,
    listen_overflows: Option<u64>,
    sampler_cpu_ns: i64,
    time_ns: i64,
}

pub fn run_idle(job: IdleJob, control: &Control) -> Result<()> {
    let recorder = Recorder::begin(&job.recording)?;
    Ready {}.emit();
    let window = recorder.open_window_on_command(control)?;
    match job.duration_s {
        Some(Seconds(duration)) => thread::sleep(duration),
        None => control.wait_for("stop")?,
    }
    recorder.finish(window, &[], control)
}

impl Recorder {
    pub fn begin(recording: &Recording) -> Result<Self> {
        let sampler = recording.sensors.as_ref().map(|sensors| Sampler::start(sensors, &recording.folder));
        let user_plane = recording.user_plane.clone().map(|watch| {
            watch.begin();
            anyhow::Ok((watch, Spool::create("user_plane", &recording.folder)?))
        });
        Ok(Self { sampler: sampler.transpose()?, user_plane: user_plane.transpose()?, delegates: false })
    }

    pub fn delegating(self, delegates: bool) -> Self {
        Self { delegates, ..self }
    }

    pub fn open_window_on_command(&self, control: &Control) -> Result<Mark> {
        control.wait_for("start")?;
        let window = self.open_window();
        Started {}.emit();
        Ok(window)
    }

    pub fn open_window(&self) -> Mark {
        // Looking through /proc takes a while, so it is done outside the window at both ends.
        let user_plane = self.user_plane.as_ref().map(|(watch, _)| watch.snapshot());
        Mark { user_plane, listen_overflows: listen_overflows(), ..self.counters() }
    }

    fn counters(&self) -> Mark {
        Mark {
            user_plane: None,
            machine: CpuTicks::read(),
            agent_cpu_ns: clock::process_cpu_ns() + process::cpu_ns(),
            kernel_cpu_ns: clock::process_kernel_ns(),
            listen_overflows: None,
            sampler_cpu_ns: self.sampler.as_ref().map_or(0, Sampler::cpu_ns),
            time_ns: clock::monotonic_ns(),
        }
    }

    /// Closes the window and reports it. The tables follow when asked for, since sending them
    /// loads a link on which another host may still be measuring.
    pub fn finish(self, start: Mark, tables: &[&Spool], control: &Control) -> Result<()> {
        let end_ns = clock::monotonic_ns();
        let end = self.counters();
        if let Some(((watch, rows), start)) = self.user_plane.as_ref().zip(start.user_plane.as_ref()) {
            watch.snapshot().rows_since(start).into_iter().for_each(|row| rows.push(row));
        }
        let machine = start.machine.zip(end.machine).map(|(start, end)| end.since(start));
        let sampler_cpu_ns = end.sampler_cpu_ns - start.sampler_cpu_ns;
        let worker = if self.delegates { process::lasting_pid() } else { Some(std::process::id()) };
        let overflows =
            listen_overflows().zip(start.listen_overflows).map(|(now, then)| now.saturating_sub(then));
        control::emit(
            "done",
            json!({
                "start_ns": start.time_ns,
                "end_ns": end_ns,
                "anchor": Anchor::now(),
                "work_cpu_ns": (end.agent_cpu_ns - start.agent_cpu_ns - sampler_cpu_ns).max(0),
                "kernel_cpu_ns": (!self.delegates).then_some(end.kernel_cpu_ns - start.kernel_cpu_ns),
                "listen_overflows": overflows,
                "sampler_cpu_ns": sampler_cpu_ns,
                "machine_busy_ticks": machine.map(|ticks| ticks.busy),
                "machine_total_ticks": machine.map(|ticks| ticks.total),
                "peak_memory_kb": worker.and_then(|pid| system::kilobytes(&format!("/proc/{pid}/status"), "VmHWM")),
            }),
        );
        control.wait_for("fetch")?;
        if let Some(sampler) = self.sampler {
            sampler.stop_and_send()?;
        }
        self.user_plane.iter().try_for_each(|(_, rows)| rows.send())?;
        tables.iter().try_for_each(|table| table.send())?;
        control::emit("fetched", json!({}));
        Ok(())
    }
}

/// Connections that this network stack has dropped because a listener's queue was full.
fn listen_overflows() -> Option<u64> {
    let counters = system::read_text("/proc/net/netstat")?;
    let mut lines = counters.lines().filter(|line| line.starts_with("TcpExt:")).map(str::split_whitespace);
    let (_, count) = lines.next()?.zip(lines.next()?).find(|(name, _)| *name == "ListenOverflows")?;
    count.parse().ok()
}
