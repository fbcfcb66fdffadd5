//! The `serve` job: answers handshakes, on every core or one at a time. Each connection is a row.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use socket2::Socket;

use super::Transport;
use super::connection::Ledger;
use super::data::Exchange;
use super::quic::server::QuicServer;
use super::spawned_server::{ServerProgram, SpawnedServer};
use super::tcp_server::TcpServer;
use super::wire::Writing;
use crate::clock::Seconds;
use crate::control::Control;
use crate::crypto::tls;
use crate::events::{Event, Started};
use crate::recorder::{Recorder, Recording};
use crate::spool::Spool;

pub(super) const MOST_WORKERS: usize = 8192;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    address: IpAddr,
    /// 0 lets the kernel choose.
    port: u16,
    /// The interface to answer through, such as a UE's modem.
    pub(super) interface: Option<String>,
    pub(super) tls: tls::Settings,
    #[serde(default)]
    transport: Transport,
    pub(super) exchange: Option<Exchange>,
    /// For QUIC. That of TCP belongs to the route, and the job `initial_window` sets it.
    pub(super) initial_window_packets: Option<u32>,
    #[serde(default)]
    pub(super) writing: Writing,
    pub(super) congestion_control: Option<String>,
    /// Answer one connection at a time, instead of giving each a thread.
    #[serde(default)]
    pub(super) one_worker: bool,
    /// Another program that answers instead of the agent.
    program: Option<ServerProgram>,
    pub(super) timeout_s: Seconds,
    recording: Recording,
}

/// The server listens, and waits for the command `start`.
#[derive(Serialize)]
struct Listening {
    port: u16,
}

impl Event for Listening {
    const NAME: &str = "ready";
}

/// A server of the agent's own, which answers on threads of its own once it is started.
pub(super) trait Listener {
    fn socket(&self) -> &Socket;

    /// Called when the clients have finished, to end what would otherwise wait for them.
    fn wind_down(&self) {}
}

pub fn run(mut job: Job, control: &Control) -> Result<()> {
    super::allow_many_sockets();
    let recorder = Recorder::begin(&job.recording)?.delegating(job.program.is_some());
    let address = SocketAddr::new(job.address, job.port);
    let rows = Spool::create("connections", &job.recording.folder)?;
    match job.program.take() {
        Some(program) => {
            let server = SpawnedServer::start(program, address, &job.recording)?;
            watch_program(server, rows, recorder, control)
        }
        None => serve(&job, address, rows, recorder, control),
    }
}

fn watch_program(
    mut server: SpawnedServer,
    rows: Spool,
    recorder: Recorder,
    control: &Control,
) -> Result<()> {
    Listening { port: server.port }.emit();
    let window = recorder.open_window_on_command(control)?;
    control.wait_for("stop")?;
    server.require_alive()?;
    recorder.finish(window, &[&rows], control)
}

fn serve(job: &Job, address: SocketAddr, rows: Spool, recorder: Recorder, control: &Control) -> Result<()> {
    if job.exchange.is_some() {
        Exchange::prepare();
    }
    let ledger = Arc::new(Ledger::new(rows));
    let server: Arc<dyn Listener> = match job.transport {
        Transport::Tcp => TcpServer::start(job, address, ledger.clone())?,
        Transport::Quic => QuicServer::start(job, address, ledger.clone())?,
    };
    let bound = server.socket().local_addr()?.as_socket().expect("it is an IP socket");
    Listening { port: bound.port() }.emit();

    control.wait_for("start")?;
    let window = recorder.open_window();
    ledger.start_counting();
    Started {}.emit();

    control.wait_for("stop")?;
    server.wind_down();
    ledger.stop_counting(job.timeout_s.0);
    recorder.finish(window, &[&ledger.rows], control)
}
