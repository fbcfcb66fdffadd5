//! The `serve` job: answers handshakes, on every core or one at a time. Each connection is a row.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustls::{ServerConfig, ServerConnection};
use serde::{Deserialize, Serialize};
use socket2::{Domain, Socket, Type};

use super::failure::{Failure, Outcome};
use super::phases::Phases;
use super::spawned_server::{ServerProgram, SpawnedServer};
use super::stamped;
use super::wire::{Buffers, Wire, Writing};
use crate::clock::{self, Seconds};
use crate::control::Control;
use crate::crypto::{timed, tls};
use crate::events::{Event, Started};
use crate::recorder::{Recorder, Recording};
use crate::spool::Spool;

/// With a shorter queue, a burst of clients meets SYN retries that look like tail latency.
const BACKLOG: i32 = 4096;
const MOST_WORKERS: usize = 8192;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(1);
const PAUSE_WHILE_BUSY: Duration = Duration::from_micros(200);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    address: IpAddr,
    /// 0 lets the kernel choose.
    port: u16,
    /// The interface to answer through, such as a UE's modem.
    interface: Option<String>,
    tls: tls::Settings,
    #[serde(default)]
    writing: Writing,
    congestion_control: Option<String>,
    /// Answer one connection at a time, instead of giving each a thread.
    #[serde(default)]
    one_worker: bool,
    /// Another program that answers instead of the agent.
    program: Option<ServerProgram>,
    timeout_s: Seconds,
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

/// The first columns of the table `connections`.
#[derive(Default, Serialize)]
struct Connection {
    start_ns: i64,
    /// From accept until the client's Finished is verified, or the connection has failed.
    elapsed_ms: f64,
    negotiated_kem: Option<&'static str>,
    /// From the arrival of the ClientHello until the server's flight was ready.
    answer_ms: Option<f64>,
}

struct Server {
    listener: Socket,
    config: Arc<ServerConfig>,
    writing: Writing,
    timeout: Duration,
    most_workers: usize,
    rows: Spool,
    /// False during the warm-up.
    counting: AtomicBool,
    workers: AtomicUsize,
    busy_workers: AtomicUsize,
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
    let server = Arc::new(Server {
        listener: listen(address, job.writing).with_context(|| super::cannot_listen(address))?,
        writing: job.writing,
        most_workers: if job.one_worker { 1 } else { MOST_WORKERS },
        config: job.tls.server_config()?.into(),
        timeout: job.timeout_s.0,
        rows,
        counting: false.into(),
        workers: 0.into(),
        busy_workers: 0.into(),
    });
    super::choose_congestion_control(&server.listener, job.congestion_control.as_deref())?;
    super::choose_interface(&server.listener, job.interface.as_deref())?;
    server.add_worker();
    let bound = server.listener.local_addr()?.as_socket().expect("it is a TCP socket");
    Listening { port: bound.port() }.emit();

    control.wait_for("start")?;
    let window = recorder.open_window();
    server.counting.store(true, SeqCst);
    Started {}.emit();

    control.wait_for("stop")?;
    let last_deadline = Instant::now() + server.timeout;
    while server.busy_workers.load(SeqCst) > 0 && Instant::now() < last_deadline {
        thread::sleep(PAUSE_WHILE_BUSY);
    }
    server.counting.store(false, SeqCst);
    recorder.finish(window, &[&server.rows], control)
}

fn listen(address: SocketAddr, writing: Writing) -> Result<Socket> {
    let listener = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    listener.set_reuse_address(true)?;
    // Accepted sockets inherit these two.
    listener.set_tcp_nodelay(!writing.nagle)?;
    stamped::enable(&listener)?;
    listener.bind(&address.into())?;
    listener.listen(BACKLOG)?;
    Ok(listener)
}

impl Server {
    /// Starts another worker thread. If none can be had, connections wait in the backlog, and clients see that.
    fn add_worker(self: &Arc<Self>) {
        let server = self.clone();
        let has_room = self.workers.fetch_add(1, SeqCst) < self.most_workers;
        if !has_room || thread::Builder::new().spawn(move || server.work()).is_err() {
            self.workers.fetch_sub(1, SeqCst);
        }
    }

    fn work(self: Arc<Self>) {
        let mut buffers = Buffers::default();
        loop {
            let Ok((socket, _)) = self.listener.accept4(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC) else {
                thread::sleep(PAUSE_AFTER_FAILED_ACCEPT);
                continue;
            };
            // One worker is always left waiting, so the pool grows to the load during the warm-up.
            let busy_workers = self.busy_workers.fetch_add(1, SeqCst) + 1;
            if busy_workers >= self.workers.load(SeqCst) {
                self.add_worker();
            }
            buffers = self.answer(socket, buffers);
            self.busy_workers.fetch_sub(1, SeqCst);
        }
    }

    /// Serves one connection, and hands the buffers back for the next.
    fn answer(&self, socket: Socket, buffers: Buffers) -> Buffers {
        let counted = self.counting.load(SeqCst);
        let mut row = Connection { start_ns: clock::monotonic_ns(), ..Connection::default() };
        let mut phases = Phases::default();
        timed::reset();
        let mut wire = Wire::new(socket, clock::ns_after(row.start_ns, self.timeout), buffers, self.writing);
        let result = self.shake_hands(&mut wire, &mut row, &mut phases);
        row.elapsed_ms = clock::ms_since(row.start_ns);
        let (traffic, tcp, buffers) = wire.close(false);
        if counted {
            self.rows.push((row, Outcome::from(result), traffic, tcp, phases));
        }
        buffers
    }

    fn shake_hands(&self, wire: &mut Wire, row: &mut Connection, phases: &mut Phases) -> Result<(), Failure> {
        let mut tls = ServerConnection::new(self.config.clone())?;
        let verified = wire.handshake(&mut tls);
        row.negotiated_kem = tls::negotiated_kem(&tls);
        verified?;
        row.answer_ms = wire.timeline.answer_ms();
        *phases = wire.timeline.phases();
        // MSG_MORE lets close_notify share a segment with the FIN. The handshake stands either way.
        _ = wire.finish(&mut tls, libc::MSG_MORE);
        Ok(())
    }
}
