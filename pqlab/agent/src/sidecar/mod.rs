//! The sidecar, and what its study needs around it: certificates, a core's programs, and an HTTP/2 driver.

mod arguments;
pub mod cli;
mod client_certificate;
mod counters;
pub mod driver;
pub mod enrol;
mod frames;
mod http2;
mod identity;
pub mod launch;
mod log;
mod metrics;
mod new_files;
mod proxy;
mod refusal;
mod relay;
mod sctp;
mod sockets;
mod stopwatch;
pub mod wrappers;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};

use crate::clock;
use crate::control::Control;
use crate::events::{Event, Started};
use crate::telemetry::system;
use counters::{LifetimeHandshakes, Totals};
use proxy::Sidecar;

/// The `sidecar` job: one function's sidecar, which says what it did between `start` and `stop`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    settings: proxy::Settings,
    /// Given if REST services do its post-quantum operations.
    wrappers: Option<wrappers::client::Addresses>,
}

/// The sidecar listens, and waits for the command `start`.
#[derive(Serialize)]
struct Listening {
    /// One for each route.
    ports: Vec<u16>,
}

impl Event for Listening {
    const NAME: &str = "ready";
}

/// What the sidecar did between `start` and `stop`.
#[derive(Serialize)]
struct Done {
    cpu_ms: f64,
    peak_memory_kb: Option<u64>,
    processing_ms: f64,
    /// The time that `stopwatch` defines. The next two are parts of it.
    clock_ms: f64,
    cryptography_ms: f64,
    wrapper_calls_ms: f64,
    wrapper_calls: u64,
    handshakes: u64,
    failures: u64,
    tls_bytes: u64,
    negotiated_kem: Option<&'static str>,
    lifetime_handshakes: LifetimeHandshakes,
}

impl Event for Done {
    const NAME: &str = "done";
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    let runtime = runtime()?;
    let _inside = runtime.enter();
    if let Some(addresses) = &job.wrappers {
        wrappers::client::delegate_to(addresses, job.settings.timeout_s.0)?;
    }
    let sidecar = Sidecar::start(job.settings, |_, _| {})?;
    let ports: Vec<u16> = sidecar.addresses.iter().map(|address| address.port()).collect();
    Listening { ports }.emit();

    control.wait_for("start")?;
    let before = Totals::of(&sidecar.sides);
    let calls_before = wrappers::client::usage();
    Started {}.emit();
    let before_cpu_ns = clock::process_cpu_ns();
    control.wait_for("stop")?;
    let cpu_ns = clock::process_cpu_ns() - before_cpu_ns;
    let after = Totals::of(&sidecar.sides);
    let calls_after = wrappers::client::usage();
    let wrapper_calls_ns = calls_after.overhead_ns - calls_before.overhead_ns;
    let public_key_ns = after.public_key_ns - before.public_key_ns;
    let done = Done {
        cpu_ms: cpu_ns as f64 / 1e6,
        peak_memory_kb: system::peak_memory_kb(std::process::id()),
        processing_ms: (after.processing_ns - before.processing_ns) as f64 / 1e6,
        clock_ms: (after.clock_ns - before.clock_ns) as f64 / 1e6,
        cryptography_ms: public_key_ns.saturating_sub(wrapper_calls_ns) as f64 / 1e6,
        wrapper_calls_ms: wrapper_calls_ns as f64 / 1e6,
        wrapper_calls: calls_after.calls - calls_before.calls,
        handshakes: after.handshakes - before.handshakes,
        failures: after.failures - before.failures,
        tls_bytes: after.tls_bytes - before.tls_bytes,
        negotiated_kem: sidecar.negotiated_kem(),
        lifetime_handshakes: sidecar.lifetime_handshakes(),
    };
    done.emit();
    control.wait_for_close()
}

/// A thread for each core, so that one slow signature does not hold up every other connection.
fn runtime() -> Result<Runtime> {
    crate::handshake::allow_many_sockets();
    Ok(Builder::new_multi_thread().enable_all().build()?)
}
