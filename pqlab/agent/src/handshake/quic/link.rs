//! Drives one QUIC connection before a deadline: its datagrams, its timers and its one stream.

use std::io;
use std::ops::RangeInclusive;
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use quinn_proto::{
    Connection, ConnectionError, ConnectionHandle, DatagramEvent, Dir, Endpoint, Event, ReadError, StreamId,
    TransportErrorCode, VarInt, WriteError,
};
use serde::{Deserialize, Serialize};

use super::{DATAGRAM_BYTES, window};
use crate::clock;
use crate::crypto::messages;
use crate::handshake::data::Transfer;
use crate::handshake::failure::{Failure, FailureKind};
use crate::handshake::phases::Timeline;
use crate::handshake::stamped::Received;
use crate::handshake::tcp_info::TcpInfo;
use crate::handshake::wire::Traffic;

/// Set in the first byte of the packets that carry a handshake, and of no later one.
pub const LONG_HEADER: u8 = 0x80;
/// The bits of a long header's first byte that give the packet's type. They are 0 in an Initial packet.
const PACKET_TYPE: u8 = 0x30;
/// How many waiting datagrams are read before any is answered. quinn's own runtime takes as many at once.
const MOST_READS_IN_A_ROW: usize = 32;
/// QUIC's error codes that carry a TLS alert in their low byte.
const ALERT_CODES: RangeInclusive<u64> = 0x100..=0x1ff;
/// From bad_certificate to certificate_unknown, then unknown_ca, and decrypt_error for a wrong signature.
const CERTIFICATE_ALERTS: [u8; 7] = [42, 43, 44, 45, 46, 48, 51];

/// What one end counts of a whole QUIC connection. Over TCP these columns are empty.
#[derive(Default, Deserialize, Serialize)]
pub struct Datagrams {
    datagrams_sent: Option<u64>,
    datagrams_received: Option<u64>,
    /// The packets that this end gave up for lost. QUIC sends their content again in new ones.
    lost_packets: Option<u64>,
}

pub struct Datagram {
    pub bytes: BytesMut,
    pub read: Received,
}

/// Where one connection's datagrams come and go.
pub trait Port {
    fn send(&self, datagram: &[u8]) -> io::Result<()>;

    /// Takes a datagram that has already arrived.
    fn take(&mut self) -> io::Result<Option<Datagram>>;

    /// Waits for a datagram. `None` if there is none by `until_ns`.
    fn wait(&mut self, until_ns: i64) -> io::Result<Option<Datagram>>;
}

pub struct Link<P> {
    port: P,
    endpoint: Endpoint,
    handle: ConnectionHandle,
    connection: Connection,
    deadline_ns: i64,
    outgoing: Vec<u8>,
    is_established: bool,
    /// The bytes of this end's TLS messages, up to the last flight that `timeline` knows of.
    tls_bytes_noted: usize,
    /// How many packets had been lost when a server last repeated all that its ServerHello lacked.
    losses_repaired: u64,
    /// The UDP payload of the handshake's datagrams.
    bytes_sent: usize,
    bytes_received: usize,
    pub timeline: Timeline,
}

impl<P: Port> Link<P> {
    pub fn new(
        port: P,
        endpoint: Endpoint,
        (handle, connection): (ConnectionHandle, Connection),
        deadline_ns: i64,
    ) -> Self {
        Self {
            port,
            endpoint,
            handle,
            connection,
            deadline_ns,
            outgoing: Vec::new(),
            is_established: false,
            tls_bytes_noted: 0,
            losses_repaired: 0,
            bytes_sent: 0,
            bytes_received: 0,
            timeline: Timeline::default(),
        }
    }

    /// Counts the datagram with which a server's connection began.
    pub fn note_first_datagram(&mut self, read: &Received) {
        self.bytes_received += read.count;
        self.timeline.note_read(read);
    }

    pub fn window_packets(&self) -> u32 {
        (self.connection.congestion_state().window() / DATAGRAM_BYTES) as u32
    }

    /// Runs until this side has verified its peer. Its last flight is queued, but not yet sent.
    pub fn handshake(&mut self) -> Result<(), Failure> {
        while !self.is_established {
            // A step that only a timer ended is part of the wait for the peer, so `timeline` is not told of it.
            if self.has_new_flight() {
                self.tls_bytes_noted = messages::so_far().sent.total();
                self.timeline.note_flight_ready();
            }
            self.step()?;
        }
        Ok(())
    }

    /// Runs until the server has said that it completed the handshake too.
    pub fn await_confirmation(&mut self) -> Result<(), Failure> {
        while self.connection.stats().frame_rx.handshake_done == 0 {
            self.step()?;
        }
        Ok(())
    }

    /// Sends a client's request, and receives the reply.
    pub fn ask(&mut self, transfer: &mut Transfer) -> Result<(), Failure> {
        // The request gets datagrams of its own, so that none of it counts as the handshake's.
        self.flush()?;
        let stream = self.connection.streams().open(Dir::Bi);
        let stream = stream.ok_or_else(|| protocol_error("the server allows no stream"))?;
        self.send_data(stream, transfer)?;
        self.receive_data(stream, transfer)
    }

    /// Receives a client's request, and queues the reply.
    pub fn reply(&mut self, transfer: &mut Transfer) -> Result<(), Failure> {
        let stream = loop {
            match self.connection.streams().accept(Dir::Bi) {
                Some(stream) => break stream,
                None => self.step()?,
            }
        };
        self.receive_data(stream, transfer)?;
        self.send_data(stream, transfer)
    }

    /// Sends what is left, and repeats what is lost, until the peer has closed or the time is up.
    pub fn linger(&mut self) {
        while self.step().is_ok() {}
    }

    /// Tells the peer that the connection is over, or why it failed. Nothing waits for an answer.
    pub fn close(&mut self) {
        self.connection.close(Instant::now(), VarInt::from_u32(0), Bytes::new());
        _ = self.flush();
    }

    pub fn traffic(&self, connection_id: Option<i64>) -> Traffic {
        Traffic {
            connection_id,
            bytes_sent: Some(self.bytes_sent),
            bytes_received: Some(self.bytes_received),
        }
    }

    pub fn datagrams(&self) -> Datagrams {
        let stats = self.connection.stats();
        Datagrams {
            datagrams_sent: Some(stats.udp_tx.datagrams),
            datagrams_received: Some(stats.udp_rx.datagrams),
            lost_packets: Some(stats.path.lost_packets),
        }
    }

    /// The round trip, in the columns that TCP has for it.
    pub fn round_trips(&self) -> TcpInfo {
        // Until a packet has been acknowledged, quinn gives its first guess.
        if self.connection.stats().frame_rx.acks == 0 {
            return TcpInfo::default();
        }
        TcpInfo::of_round_trips(self.connection.rtt(), self.connection.min_rtt())
    }

    fn send_data(&mut self, stream: StreamId, transfer: &mut Transfer) -> Result<(), Failure> {
        while !transfer.unsent().is_empty() {
            match self.connection.send_stream(stream).write(transfer.unsent()) {
                Ok(count) => {
                    transfer.note_sent(count);
                    // The first bytes must not wait until the rest is queued, nor the last for the end of the stream.
                    if !transfer.unsent().is_empty() {
                        self.flush()?;
                    }
                }
                Err(WriteError::Blocked) => self.step()?,
                Err(error) => return Err(protocol_error(error)),
            }
        }
        self.connection.send_stream(stream).finish().map_err(protocol_error)
    }

    fn receive_data(&mut self, stream: StreamId, transfer: &mut Transfer) -> Result<(), Failure> {
        while !self.read_arrived(stream, transfer)? {
            self.step()?;
        }
        transfer.receive_end()
    }

    /// Hands `transfer` what has arrived in order, and returns whether the stream has ended.
    fn read_arrived(&mut self, stream: StreamId, transfer: &mut Transfer) -> Result<bool, Failure> {
        let mut stream = self.connection.recv_stream(stream);
        let mut chunks = stream.read(true).map_err(protocol_error)?;
        loop {
            match chunks.next(usize::MAX) {
                Ok(Some(chunk)) => transfer.receive(&chunk.bytes)?,
                Ok(None) => return Ok(true),
                Err(ReadError::Blocked) => return Ok(false),
                Err(error) => return Err(protocol_error(error)),
            }
        }
    }

    /// Sends what may be sent, and then handles the next datagrams or the next timer.
    fn step(&mut self) -> Result<(), Failure> {
        self.flush()?;
        if clock::monotonic_ns() > self.deadline_ns {
            return Err(Failure::timeout());
        }
        let wake_ns = self.next_timer_ns().unwrap_or(i64::MAX).min(self.deadline_ns);
        if let Some(datagram) = self.port.wait(wake_ns)? {
            self.handle(datagram);
            self.handle_waiting()?;
        }
        self.connection.handle_timeout(Instant::now());
        self.take_events()
    }

    fn next_timer_ns(&mut self) -> Option<i64> {
        let due = self.connection.poll_timeout()?;
        Some(clock::deadline_ns(due.saturating_duration_since(Instant::now())))
    }

    fn has_new_flight(&self) -> bool {
        messages::so_far().sent.total() > self.tls_bytes_noted
    }

    /// Whether the last datagram has completed the handshake, or a flight that this end has now answered.
    fn has_ended_a_timed_phase(&self) -> bool {
        if self.is_established {
            return false;
        }
        !self.connection.is_handshaking() || self.has_new_flight()
    }

    /// Handles the datagrams that have already arrived.
    ///
    /// It stops where a timed phase ends. Otherwise a probe that came while the server was signing would be
    /// taken for the end of the ClientHello.
    fn handle_waiting(&mut self) -> io::Result<()> {
        for _ in 1..MOST_READS_IN_A_ROW {
            if self.has_ended_a_timed_phase() {
                break;
            }
            let Some(datagram) = self.port.take()? else { break };
            self.handle(datagram);
        }
        Ok(())
    }

    fn handle(&mut self, datagram: Datagram) {
        if !self.is_established {
            self.timeline.note_read(&datagram.read);
            self.bytes_received += handshake_bytes_in(&datagram.bytes);
        }
        let peer = self.connection.remote_address();
        self.outgoing.clear();
        match self.endpoint.handle(Instant::now(), peer, None, None, datagram.bytes, &mut self.outgoing) {
            Some(DatagramEvent::ConnectionEvent(_, event)) => self.connection.handle_event(event),
            // This endpoint serves one connection only.
            Some(DatagramEvent::NewConnection(incoming)) => self.endpoint.ignore(incoming),
            // A straggler of an earlier connection from the same port needs no answer.
            Some(DatagramEvent::Response(_)) | None => {}
        }
        if !self.is_established {
            self.timeline.note_busy_until_now();
        }
    }

    fn take_events(&mut self) -> Result<(), Failure> {
        while let Some(event) = self.connection.poll_endpoint_events() {
            if let Some(answer) = self.endpoint.handle_event(self.handle, event) {
                self.connection.handle_event(answer);
            }
        }
        while let Some(event) = self.connection.poll() {
            match event {
                Event::Connected => self.is_established = true,
                Event::ConnectionLost { reason } => return Err(reason.into()),
                _ => {}
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        // A client sends its last flight after it is established. By then a server has none left to send.
        let may_send_a_flight = self.connection.side().is_client() || !self.is_established;
        loop {
            self.outgoing.clear();
            if !self.write_next_datagram() {
                return Ok(());
            }
            if may_send_a_flight {
                self.bytes_sent += handshake_bytes_in(&self.outgoing);
            }
            self.port.send(&self.outgoing)?;
        }
    }

    /// Puts the next datagram into `outgoing`, and returns whether one may be sent.
    ///
    /// After a loss in its handshake, a server ignores its window until it has no Initial packet left to send.
    /// `window` says why. quinn sends those first, so the first other packet shows that they are done.
    fn write_next_datagram(&mut self) -> bool {
        let lost_packets = self.losses_in_servers_handshake();
        let mut write = || self.connection.poll_transmit(Instant::now(), 1, &mut self.outgoing).is_some();
        if lost_packets <= self.losses_repaired {
            return write();
        }
        let has_written = window::without_limit(write);
        if has_written && !begins_with_initial(&self.outgoing) {
            self.losses_repaired = lost_packets;
        }
        has_written
    }

    /// The packets that a server has lost so far. It is 0 for a client, and once the handshake is over.
    fn losses_in_servers_handshake(&self) -> u64 {
        if self.connection.side().is_client() || self.is_established {
            return 0;
        }
        self.connection.stats().path.lost_packets
    }
}

fn begins_with_initial(datagram: &[u8]) -> bool {
    datagram.first().is_some_and(|first| first & (LONG_HEADER | PACKET_TYPE) == LONG_HEADER)
}

/// The length of a datagram that begins with a packet of the handshake, or else 0.
fn handshake_bytes_in(datagram: &[u8]) -> usize {
    match datagram.first() {
        Some(first) if first & LONG_HEADER != 0 => datagram.len(),
        _ => 0,
    }
}

pub fn protocol_error(error: impl ToString) -> Failure {
    Failure::new(FailureKind::ProtocolError, error.to_string())
}

/// The TLS alert that one of QUIC's error codes carries.
fn alert_in(code: TransportErrorCode) -> Option<u8> {
    let code = u64::from(code);
    ALERT_CODES.contains(&code).then_some(code as u8)
}

impl From<ConnectionError> for Failure {
    fn from(error: ConnectionError) -> Self {
        let kind = match &error {
            ConnectionError::TransportError(ours) => match alert_in(ours.code) {
                Some(alert) if CERTIFICATE_ALERTS.contains(&alert) => FailureKind::BadCertificate,
                _ => FailureKind::ProtocolError,
            },
            ConnectionError::ConnectionClosed(theirs) if alert_in(theirs.error_code).is_some() => {
                FailureKind::Alert
            }
            ConnectionError::ConnectionClosed(_) | ConnectionError::ApplicationClosed(_) => {
                FailureKind::Closed
            }
            ConnectionError::Reset => FailureKind::Reset,
            ConnectionError::TimedOut => FailureKind::Timeout,
            _ => FailureKind::ProtocolError,
        };
        Self::new(kind, error.to_string())
    }
}
