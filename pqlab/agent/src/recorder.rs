//! What every measuring job shares: telemetry throughout, a timed window, then the tables.

use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::clock::{self, Anchor, Seconds};
use crate::control::Control;
use crate::events::{Event, Fetched, Ready, Started};
use crate::process;
use crate::spool::Spool;
use crate::telemetry::system::{self, CpuTicks};
use crate::telemetry::{Sampler, Sensors};
use crate::user_plane::{Snapshot, Watch};

/// Where a job spools its rows, and what it records about its host.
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
    user_plane: Option<UserPlane>,
    /// Other programs do the work, so the agent's own memory says nothing.
    delegates: bool,
}

struct UserPlane {
    watch: Watch,
    rows: Spool,
}

/// The timed window, while it is open.
pub struct Window {
    start_ns: i64,
    cpu: CpuUse,
    user_plane: Option<Snapshot>,
    listen_overflows: Option<u64>,
}

/// The CPU counters at one end of the window.
struct CpuUse {
    machine: Option<CpuTicks>,
    /// With that of the programs that it started to do the work.
    agent_ns: i64,
    kernel_ns: i64,
    sampler_ns: i64,
}

/// The window has closed.
#[derive(Serialize)]
struct Done {
    start_ns: i64,
    end_ns: i64,
    anchor: Anchor,
    /// The CPU time of the agent and its workers, less the sampler's.
    work_cpu_ns: i64,
    kernel_cpu_ns: Option<i64>,
    listen_overflows: Option<u64>,
    sampler_cpu_ns: i64,
    machine_busy_ticks: Option<u64>,
    machine_total_ticks: Option<u64>,
    peak_memory_kb: Option<u64>,
}

impl Event for Done {
    const NAME: &str = "done";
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
    /// Starts sampling.
    pub fn begin(recording: &Recording) -> Result<Self> {
        let mut recorder = Self { sampler: None, user_plane: None, delegates: false };
        if let Some(sensors) = &recording.sensors {
            recorder.sampler = Some(Sampler::start(sensors, &recording.folder)?);
        }
        if let Some(watch) = &recording.user_plane {
            watch.begin();
            let rows = Spool::create("user_plane", &recording.folder)?;
            recorder.user_plane = Some(UserPlane { watch: watch.clone(), rows });
        }
        Ok(recorder)
    }

    /// Says whether other programs do the work.
    pub fn delegating(self, delegates: bool) -> Self {
        Self { delegates, ..self }
    }

    pub fn open_window_on_command(&self, control: &Control) -> Result<Window> {
        control.wait_for("start")?;
        let window = self.open_window();
        Started {}.emit();
        Ok(window)
    }

    pub fn open_window(&self) -> Window {
        // Looking through /proc takes a while, so it is done outside the window at both ends.
        let user_plane = self.user_plane.as_ref().map(|user_plane| user_plane.watch.snapshot());
        let listen_overflows = listen_overflows();
        let cpu = self.cpu_use();
        Window { start_ns: clock::monotonic_ns(), cpu, user_plane, listen_overflows }
    }

    /// Closes the window and reports it. The tables follow when asked for, since sending them
    /// loads a link on which another host may still be measuring.
    pub fn finish(self, window: Window, tables: &[&Spool], control: &Control) -> Result<()> {
        self.close_window(window).emit();
        control.wait_for("fetch")?;
        if let Some(sampler) = self.sampler {
            sampler.stop_and_send()?;
        }
        if let Some(user_plane) = self.user_plane {
            user_plane.rows.send()?;
        }
        for table in tables {
            table.send()?;
        }
        Fetched {}.emit();
        Ok(())
    }

    fn close_window(&self, window: Window) -> Done {
        let end_ns = clock::monotonic_ns();
        let end = self.cpu_use();
        let start = window.cpu;
        if let (Some(user_plane), Some(earlier)) = (&self.user_plane, &window.user_plane) {
            for row in user_plane.watch.snapshot().rows_since(earlier) {
                user_plane.rows.push(row);
            }
        }
        let machine = start.machine.zip(end.machine).map(|(start, end)| end.since(start));
        let sampler_cpu_ns = end.sampler_ns - start.sampler_ns;
        Done {
            start_ns: window.start_ns,
            end_ns,
            anchor: Anchor::now(),
            work_cpu_ns: (end.agent_ns - start.agent_ns - sampler_cpu_ns).max(0),
            kernel_cpu_ns: (!self.delegates).then_some(end.kernel_ns - start.kernel_ns),
            listen_overflows: system::rise(window.listen_overflows, listen_overflows()),
            sampler_cpu_ns,
            machine_busy_ticks: machine.map(|ticks| ticks.busy),
            machine_total_ticks: machine.map(|ticks| ticks.total),
            peak_memory_kb: self.worker_pid().and_then(system::peak_memory_kb),
        }
    }

    fn cpu_use(&self) -> CpuUse {
        CpuUse {
            machine: CpuTicks::read(),
            agent_ns: clock::process_cpu_ns() + process::cpu_ns(),
            kernel_ns: clock::process_kernel_ns(),
            sampler_ns: self.sampler.as_ref().map_or(0, Sampler::cpu_ns),
        }
    }

    /// The one process that does the work, if there is one.
    fn worker_pid(&self) -> Option<u32> {
        if self.delegates { process::lasting_pid() } else { Some(std::process::id()) }
    }
}

/// Connections that this network stack has dropped because a listener's queue was full.
fn listen_overflows() -> Option<u64> {
    system::protocol_counter(&system::read_text("/proc/net/netstat")?, "TcpExt:", "ListenOverflows")
}
