//! The agent's own TLS client, which runs on one of its threads.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, HandshakeKind};
use socket2::{Domain, Socket, Type};

use super::attempt::{Begun, Dialler, Row};
use super::client::Job;
use super::failure::Failure;
use super::stamped;
use super::wire::{Buffers, Wire, Writing};
use crate::clock;
use crate::crypto::{timed, tls};

const IPV4_AND_TCP_HEADER_BYTES: u32 = 40;
const IPV6_AND_TCP_HEADER_BYTES: u32 = 60;

/// A client that makes one handshake after another, each on a new connection.
///
/// The server closes first, so that TIME_WAIT falls on it and the client never runs out of ports.
/// Waiting for that close would add a round trip to each loop, so it is read after the next handshake.
pub struct OwnClient {
    number: usize,
    server: SocketAddr,
    source: Option<IpAddr>,
    interface: Option<String>,
    mtu: Option<u32>,
    writing: Writing,
    congestion_control: Option<String>,
    closes_at_once: bool,
    timeout: Duration,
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

impl Dialler for OwnClient {
    fn attempt(&mut self, due_ns: Option<i64>, keep: &dyn Fn(Row)) -> bool {
        let socket = self.open_socket();
        timed::reset();
        let (mut row, begun) = Row::begin(self.number, due_ns, self.timeout);
        let mut wire = match socket {
            Ok(socket) => {
                Wire::new(socket, begun.deadline_ns, std::mem::take(&mut self.buffers), self.writing)
            }
            Err(error) => {
                keep(row.ended(Err(error.into())));
                return false;
            }
        };
        let result = self.shake_hands(&mut wire, begun, &mut row);
        self.buffers = wire.release_buffers();
        self.settle(keep);
        row.attempt.elapsed_ms = clock::ms_since(row.attempt.start_ns);
        match result {
            Ok(tls) => self.closing = Some(Closing { row, wire, tls }),
            Err(failure) => keep(closed_row(row, wire, false).ended(Err(failure))),
        }
        let is_verified = self.closing.is_some();
        if self.closes_at_once {
            self.settle(keep);
        }
        is_verified
    }

    fn settle(&mut self, keep: &dyn Fn(Row)) {
        let Some(Closing { mut row, mut wire, mut tls }) = self.closing.take() else { return };
        let closed = wire.await_close(&mut tls);
        if self.closes_at_once {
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

impl OwnClient {
    pub fn new(job: &Job, config: &ClientConfig, number: usize) -> anyhow::Result<Self> {
        // These are tried now, so that a name which the kernel refuses fails the job, and not each attempt.
        let probe = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        super::choose_congestion_control(&probe, job.congestion_control.as_deref())?;
        super::choose_interface(&probe, job.interface.as_deref())?;
        let mut config = config.clone();
        config.resumption = job.tls.ticket_store();
        Ok(Self {
            number,
            server: SocketAddr::new(job.address, job.port),
            source: job.source,
            interface: job.interface.clone(),
            mtu: job.mtu,
            writing: job.writing,
            congestion_control: job.congestion_control.clone(),
            closes_at_once: job.closes_at_once,
            timeout: job.timeout_s.0,
            config: config.into(),
            server_name: job.server_name.clone().try_into()?,
            closing: None,
            buffers: Buffers::default(),
        })
    }

    fn shake_hands(&self, wire: &mut Wire, begun: Begun, row: &mut Row) -> Result<ClientConnection, Failure> {
        let attempt = &mut row.attempt;
        // An attempt that was due more than a timeout ago adds no load, so that a backlog comes to an end.
        begun.require_time_left()?;
        wire.connect(self.server)?;
        attempt.connect_ms = Some(clock::ms_since(begun.at_ns));
        attempt.connect_rtt_ms = wire.min_rtt_ms();
        let mut tls = ClientConnection::new(self.config.clone(), self.server_name.clone())?;
        let verified = wire.handshake(&mut tls);
        attempt.latency_ms = Some(clock::ms_since(attempt.start_ns));
        let was_in_time = begun.require_time_left();
        attempt.negotiated_kem = tls::negotiated_kem(&tls).map(Into::into);
        attempt.negotiated_signature = tls::take_verified_signature().map(Into::into);
        attempt.negotiated_compression = tls::take_compression();
        verified?;
        attempt.resumed = Some(tls.handshake_kind() == Some(HandshakeKind::Resumed));
        was_in_time?;
        attempt.awaited_ms = wire.timeline.awaited_ms();
        row.phases = wire.timeline.phases();
        wire.finish(&mut tls, 0)?;
        Ok(tls)
    }

    fn open_socket(&self) -> io::Result<Socket> {
        let socket = Socket::new(Domain::for_address(self.server), Type::STREAM.nonblocking(), None)?;
        socket.set_tcp_nodelay(!self.writing.nagle)?;
        stamped::enable(&socket)?;
        super::choose_congestion_control(&socket, self.congestion_control.as_deref())?;
        if let Some(mtu) = self.mtu {
            // TCP tells the server this limit too. Lowering the interface's MTU would affect all other traffic.
            let header_bytes =
                if self.server.is_ipv4() { IPV4_AND_TCP_HEADER_BYTES } else { IPV6_AND_TCP_HEADER_BYTES };
            socket.set_tcp_mss(mtu.saturating_sub(header_bytes))?;
        }
        super::choose_interface(&socket, self.interface.as_deref())?;
        if let Some(source) = self.source {
            socket.bind(&SocketAddr::new(source, 0).into())?;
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
