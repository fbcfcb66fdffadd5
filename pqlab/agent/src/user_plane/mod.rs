//! A host's part in the 5G user plane: what runs there, and what it carried during a window.

pub mod forwarding;
mod network;
pub mod programs;

use std::net::IpAddr;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::clock;
use crate::events::{self, Event};
use crate::telemetry::system::rise;
use network::{Counters, Tunnel};
use programs::{CpuTimes, Program, SOFTWARE_UES};

pub use programs::cpu_ns as programs_cpu_ns;

const TUNNEL_CHECK_INTERVAL: Duration = Duration::from_millis(200);
/// Like a UE in software, each of these handles every packet in user space.
const NETWORK_FORWARDERS: [&str; 2] = ["nr-gnb", "open5gs-upfd"];
/// Stands in the `program` column for a UE that is no program of this host's.
const MODEM: &str = "modem";

/// The `survey` job.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SurveyJob {
    /// An interface's name; by default, the newest of UERANSIM's.
    tunnel_name: Option<String>,
}

#[derive(Serialize)]
struct Surveyed {
    tunnel: Option<Tunnel>,
    programs: Vec<Program>,
}

impl Event for Surveyed {
    const NAME: &str = "surveyed";
}

/// The `route` job: from which of its addresses would this host reach another?
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteJob {
    destination: IpAddr,
}

#[derive(Serialize)]
struct Routed {
    /// `None` if no route leads there.
    source: Option<IpAddr>,
}

impl Event for Routed {
    const NAME: &str = "routed";
}

/// What a measuring job watches on a 5G path.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    tunnel_name: Option<String>,
    /// The tunnel that the survey found, which must not change. A host that is no UE has none.
    tunnel: Option<Tunnel>,
}

/// The user plane's counters at one end of a window.
pub struct Snapshot {
    time_ns: i64,
    programs: Vec<Forwarder>,
    udp_drops: Option<u64>,
    n6_drops: Option<u64>,
    tunnel: Option<Counters>,
}

/// A program that handles every packet, and its CPU time so far.
struct Forwarder {
    cpu_times: CpuTimes,
    program: Program,
}

/// A row of the table `user_plane`.
///
/// CPU use is in percent of one core. The drops and bytes are the host's, the same in each of its rows.
#[derive(Serialize)]
pub struct Row {
    program: String,
    cpu_percent: Option<f64>,
    busiest_thread_percent: Option<f64>,
    udp_drops: Option<u64>,
    tunnel_bytes_sent: Option<u64>,
    tunnel_bytes_received: Option<u64>,
    tunnel_drops: Option<u64>,
}

pub fn survey(job: SurveyJob) -> Result<()> {
    let tunnel = Tunnel::find(job.tunnel_name.as_deref());
    Surveyed { tunnel, programs: programs::running() }.emit();
    Ok(())
}

pub fn route(job: RouteJob) -> Result<()> {
    Routed { source: network::source_towards(job.destination) }.emit();
    Ok(())
}

impl Watch {
    /// From now on, a lost or renewed tunnel ends the job. Its attempts could only time out.
    pub fn begin(&self) {
        self.require_same_tunnel();
        if self.tunnel.is_some() {
            let watch = self.clone();
            thread::spawn(move || {
                loop {
                    thread::sleep(TUNNEL_CHECK_INTERVAL);
                    watch.require_same_tunnel();
                }
            });
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.require_same_tunnel();
        Snapshot {
            programs: Forwarder::running(),
            time_ns: clock::monotonic_ns(),
            udp_drops: network::udp_drops(),
            n6_drops: network::n6_drops(),
            tunnel: self.tunnel.as_ref().and_then(Tunnel::counters),
        }
    }

    fn require_same_tunnel(&self) {
        if self.tunnel.is_some() && Tunnel::find(self.tunnel_name.as_deref()) != self.tunnel {
            events::exit_disturbed("its 5G tunnel went down or changed its address.".into());
        }
    }
}

impl Snapshot {
    /// A row for each forwarder that ran throughout, and one for a modem.
    pub fn rows_since(&self, start: &Self) -> Vec<Row> {
        let elapsed_s = (self.time_ns - start.time_ns) as f64 / 1e9;
        let tunnel = self.tunnel.zip(start.tunnel).map(|(end, start)| end.since(start));
        let of_the_host = |program: &str| Row {
            program: program.to_owned(),
            cpu_percent: None,
            busiest_thread_percent: None,
            udp_drops: rise(start.udp_drops, self.udp_drops),
            tunnel_bytes_sent: tunnel.map(|counters| counters.bytes_sent),
            tunnel_bytes_received: tunnel.map(|counters| counters.bytes_received),
            tunnel_drops: tunnel.map(|counters| counters.drops).or(rise(start.n6_drops, self.n6_drops)),
        };
        let mut rows = Vec::new();
        for forwarder in &self.programs {
            let is_same = |earlier: &&Forwarder| earlier.program.pid == forwarder.program.pid;
            let Some(earlier) = start.programs.iter().find(is_same) else { continue };
            let threads_s = forwarder.thread_seconds_since(earlier);
            let total_s: f64 = threads_s.iter().sum();
            let busiest_s = threads_s.into_iter().fold(0.0, f64::max);
            rows.push(Row {
                cpu_percent: Some(100.0 * total_s / elapsed_s),
                busiest_thread_percent: Some(100.0 * busiest_s / elapsed_s),
                ..of_the_host(&forwarder.program.name)
            });
        }
        let has_software_ue = rows.iter().any(|row| SOFTWARE_UES.contains(&&*row.program));
        if tunnel.is_some() && !has_software_ue {
            rows.push(of_the_host(MODEM));
        }
        rows
    }
}

impl Forwarder {
    fn running() -> Vec<Self> {
        let mut forwarders = Vec::new();
        for program in programs::running() {
            let name = program.name.as_str();
            if SOFTWARE_UES.contains(&name) || NETWORK_FORWARDERS.contains(&name) {
                forwarders.push(Self { cpu_times: program.cpu_times(), program });
            }
        }
        forwarders
    }

    /// Each thread's CPU time since then. A new thread started from zero.
    fn thread_seconds_since(&self, earlier: &Self) -> Vec<f64> {
        let earlier_s = |thread| earlier.cpu_times.get(thread).unwrap_or(&0.0);
        self.cpu_times.iter().map(|(thread, now_s)| now_s - earlier_s(thread)).collect()
    }
}
