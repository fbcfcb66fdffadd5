//! The agent's own TLS client over TCP, which runs on one of its threads.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, HandshakeKind};
use socket2::{Socket, Type};

use super::attempt::{Begun, Dialler, Row};
use super::client::Job;
use super::failure::Failure;
use super::wire::{Buffers, Wire};
use crate::clock;
use crate::crypto::{messages, timed, tls};

const IPV4_AND_TCP_HEADER_BYTES: u32 = 40;
const IPV6_AND_TCP_HEADER_BYTES: u32 = 60;

/// A client that makes one handshake after another, each on a new connection.
///
/// The server closes first, so that TIME_WAIT falls on it and the client never runs out of ports.
/// Waiting for that close would add a round trip to each loop, so it is read after the next handshake.
pub struct TcpClient {
    number: usize,
    job: Arc<Job>,
    config: Arc<ClientConfig>,
    server_name: ServerName<'static>,
    closing: Option<Closing>,
    buffers: Buffers,
}

/// A completed handshake whose connection the server has yet to close.
struct Closing {
    row: Row,
    wire: Wire,
    tls: ClientConnection,
}

impl Dialler for TcpClient {
    fn attempt(&mut self, due_ns: Option<i64>, keep: &dyn Fn(Row)) -> bool {
        let socket = self.open_socket();
        timed::reset();
        messages::listen();
        let (mut row, begun) = Row::begin(self.number, due_ns, self.job.timeout_s.0);
        let mut wire = match socket {
            Ok(socket) => {
                Wire::new(socket, begun.deadline_ns, std::mem::take(&mut self.buffers), self.job.writing)
            }
            Err(error) => {
                keep(row.ended(Err(error.into())));
                return false;
            }
        };
        let result = self.shake_hands(&mut wire, begun, &mut row).and_then(|mut tls| {
            self.follow_up(&mut wire, &mut tls, begun, &mut row)?;
            Ok(tls)
        });
        self.buffers = wire.release_buffers();
        self.settle(keep);
        row.attempt.elapsed_ms = clock::ms_since(row.attempt.start_ns);
        match result {
            Ok(tls) => self.closing = Some(Closing { row, wire, tls }),
            Err(failure) => keep(closed_row(row, wire, false).ended(Err(failure))),
        }
        let is_verified = self.closing.is_some();
        if self.closes_at_once() {
            self.settle(keep);
        }
        is_verified
    }

    fn settle(&mut self, keep: &dyn Fn(Row)) {
        let Some(Closing { mut row, mut wire, mut tls }) = self.closing.take() else { return };
        let closed = wire.await_close(&mut tls);
        if self.closes_at_once() {
            row.attempt.elapsed_ms = clock::ms_since(row.attempt.start_ns);
        }
        let got_close_notify = matches!(closed, Ok(true));
        let row = closed_row(row, wire, got_close_notify);
        // An alert means that the server rejected the handshake. A lost close_notify does not.
        let result = match closed {
            Err(failure) if failure.is_alert() => Err(failure),
            _ => Ok(()),
        };
        keep(row.ended(result));
    }
}

impl TcpClient {
    pub fn new(job: Arc<Job>, config: ClientConfig, number: usize) -> anyhow::Result<Self> {
        Ok(Self {
            number,
            config: config.into(),
            server_name: job.server_name.clone().try_into()?,
            closing: None,
            buffers: Buffers::default(),
            job,
        })
    }

    /// The server's close follows a reply's last byte, so waiting for it then costs no round trip.
    fn closes_at_once(&self) -> bool {
        self.job.closes_at_once || self.job.exchange.is_some()
    }

    fn shake_hands(&self, wire: &mut Wire, begun: Begun, row: &mut Row) -> Result<ClientConnection, Failure> {
        let attempt = &mut row.attempt;
        // An attempt that was due more than a timeout ago adds no load, so that a backlog comes to an end.
        begun.require_time_left()?;
        wire.connect(SocketAddr::new(self.job.address, self.job.port))?;
        attempt.connect_ms = Some(clock::ms_since(begun.at_ns));
        attempt.connect_rtt_ms = wire.min_rtt_ms();
        let mut tls = ClientConnection::new(self.config.clone(), self.server_name.clone())?;
        let verified = wire.handshake(&mut tls);
        attempt.latency_ms = Some(clock::ms_since(attempt.start_ns));
        let was_in_time = begun.require_time_left();
        attempt.negotiated_kem = tls::negotiated_kem(&tls).map(Into::into);
        row.note_negotiated();
        verified?;
        row.attempt.resumed = Some(tls.handshake_kind() == Some(HandshakeKind::Resumed));
        was_in_time?;
        row.attempt.awaited_ms = wire.timeline.awaited_ms();
        row.phases = wire.timeline.phases();
        Ok(tls)
    }

    /// Sends the client's last flight with any request, and receives the reply.
    fn follow_up(
        &self,
        wire: &mut Wire,
        tls: &mut ClientConnection,
        begun: Begun,
        row: &mut Row,
    ) -> Result<(), Failure> {
        let Some(exchange) = self.job.exchange else { return wire.finish(tls, None, 0) };
        let mut transfer = exchange.at_client();
        let result =
            wire.finish(tls, Some(&mut transfer), 0).and_then(|()| wire.receive_data(tls, &mut transfer));
        row.note_transfer(&transfer);
        result?;
        Ok(begun.require_time_left()?)
    }

    fn open_socket(&self) -> io::Result<Socket> {
        let job = &self.job;
        let socket = job.open_socket(Type::STREAM.nonblocking())?;
        socket.set_tcp_nodelay(!job.writing.nagle)?;
        super::choose_congestion_control(&socket, job.congestion_control.as_deref())?;
        if let Some(mtu) = job.mtu {
            // TCP tells the server this limit too. Lowering the interface's MTU would affect all other traffic.
            let header_bytes =
                if job.address.is_ipv4() { IPV4_AND_TCP_HEADER_BYTES } else { IPV6_AND_TCP_HEADER_BYTES };
            socket.set_tcp_mss(mtu.saturating_sub(header_bytes))?;
        }
        Ok(socket)
    }
}

/// Closes the connection, and adds its counters to the row.
fn closed_row(mut row: Row, wire: Wire, confirmed: bool) -> Row {
    let (traffic, tcp, _buffers) = wire.close(!confirmed);
    row.traffic = traffic;
    row.tcp = tcp;
    row.attempt.confirmed = Some(confirmed);
    row
}
