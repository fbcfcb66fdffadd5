//! The agent's own TLS server over TCP. Its workers all wait on the listening socket.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rustls::{ServerConfig, ServerConnection};
use socket2::{Domain, Socket, Type};

use super::connection::{Ledger, Row};
use super::data::{Exchange, Transfer};
use super::failure::Failure;
use super::server::{Job, Listener, MOST_WORKERS};
use super::wire::{Buffers, Wire, Writing};
use super::{stamped, tcp_info};
use crate::clock;
use crate::crypto::{timed, tls};

/// With a shorter queue, a burst of clients meets SYN retries that look like tail latency.
const BACKLOG: i32 = 4096;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(1);

pub struct TcpServer {
    listener: Socket,
    config: Arc<ServerConfig>,
    writing: Writing,
    exchange: Option<Exchange>,
    timeout: Duration,
    most_workers: usize,
    workers: AtomicUsize,
    ledger: Arc<Ledger>,
}

impl Listener for TcpServer {
    fn socket(&self) -> &Socket {
        &self.listener
    }
}

impl TcpServer {
    pub fn start(job: &Job, address: SocketAddr, ledger: Arc<Ledger>) -> Result<Arc<Self>> {
        let server = Arc::new(Self {
            listener: listen(address, job.writing).with_context(|| super::cannot_listen(address))?,
            config: job.tls.server_config()?.into(),
            writing: job.writing,
            exchange: job.exchange,
            timeout: job.timeout_s.0,
            most_workers: if job.one_worker { 1 } else { MOST_WORKERS },
            workers: 0.into(),
            ledger,
        });
        super::choose_congestion_control(&server.listener, job.congestion_control.as_deref())?;
        super::choose_interface(&server.listener, job.interface.as_deref())?;
        server.add_worker();
        Ok(server)
    }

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
            if self.ledger.begin_work() >= self.workers.load(SeqCst) {
                self.add_worker();
            }
            buffers = self.answer(socket, buffers);
            self.ledger.end_work();
        }
    }

    /// Serves one connection, and hands the buffers back for the next.
    fn answer(&self, socket: Socket, buffers: Buffers) -> Buffers {
        let counted = self.ledger.is_counting();
        let mut row = Row::begin();
        row.connection.initial_window_packets = tcp_info::congestion_window(&socket);
        timed::reset();
        let deadline_ns = clock::ns_after(row.connection.start_ns, self.timeout);
        let mut wire = Wire::new(socket, deadline_ns, buffers, self.writing);

        let verified = self.shake_hands(&mut wire, &mut row);
        row.connection.elapsed_ms = clock::ms_since(row.connection.start_ns);
        let result = verified.and_then(|mut tls| {
            let Some(exchange) = self.exchange else { return Ok(()) };
            let mut transfer = exchange.at_server();
            let replied = reply(&mut wire, &mut tls, &mut transfer);
            row.payload = transfer.payload();
            replied
        });

        let (traffic, tcp, buffers) = wire.close(false);
        row.traffic = traffic;
        row.tcp = tcp;
        if counted {
            self.ledger.keep(row, result);
        }
        buffers
    }

    fn shake_hands(&self, wire: &mut Wire, row: &mut Row) -> Result<ServerConnection, Failure> {
        let mut tls = ServerConnection::new(self.config.clone())?;
        let verified = wire.handshake(&mut tls);
        row.connection.negotiated_kem = tls::negotiated_kem(&tls);
        verified?;
        row.connection.answer_ms = wire.timeline.answer_ms();
        row.phases = wire.timeline.phases();
        if self.exchange.is_none() {
            // MSG_MORE lets close_notify share a segment with the FIN. The handshake stands either way.
            _ = wire.finish(&mut tls, None, libc::MSG_MORE);
        }
        Ok(tls)
    }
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

/// Receives the request, and sends the reply.
fn reply(wire: &mut Wire, tls: &mut ServerConnection, transfer: &mut Transfer) -> Result<(), Failure> {
    wire.receive_data(tls, transfer)?;
    wire.finish(tls, Some(transfer), libc::MSG_MORE)?;
    wire.stop_sending()?;
    // Once the client has closed too, the kernel's counters include the reply's retransmissions.
    wire.await_close(tls).map(drop)
}
