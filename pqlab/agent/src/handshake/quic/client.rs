//! The agent's own QUIC client, which runs on one of its threads.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use quinn_proto::crypto::rustls::QuicClientConfig;
use quinn_proto::{ClientConfig, Endpoint, EndpointConfig};
use socket2::{Socket, Type};

use super::link::{Datagram, Link, Port, protocol_error};
use super::session::Observed;
use super::{ALPN, READ_BUFFER_BYTES, SOCKET_BUFFER_BYTES, transport_config};
use crate::crypto::messages::{self, Direction, Message};
use crate::crypto::timed;
use crate::handshake::attempt::{Begun, Dialler, Row};
use crate::handshake::client::Job;
use crate::handshake::failure::Failure;
use crate::handshake::stamped;
use crate::handshake::wire::hello_id;
use crate::{clock, poll};

/// A client that makes one connection after another, each from a new socket.
///
/// No kernel repeats a lost packet of QUIC. So, unlike the TCP client, it stays with a connection until the
/// server has confirmed the handshake or has replied.
pub struct QuicClient {
    number: usize,
    job: Arc<Job>,
    endpoint_config: Arc<EndpointConfig>,
    config: ClientConfig,
}

impl Dialler for QuicClient {
    fn attempt(&mut self, due_ns: Option<i64>, keep: &dyn Fn(Row)) -> bool {
        let socket = self.open_socket();
        let endpoint = Endpoint::new(self.endpoint_config.clone(), None, false, None);
        timed::reset();
        messages::listen();
        let (mut row, begun) = Row::begin(self.number, due_ns, self.job.timeout_s.0);
        let result =
            self.connect(socket, endpoint, begun).and_then(|link| self.converse(link, begun, &mut row));
        row.attempt.elapsed_ms = clock::ms_since(row.attempt.start_ns);
        let has_completed = result.is_ok();
        keep(row.ended(result));
        has_completed
    }
}

impl QuicClient {
    pub fn new(job: Arc<Job>, mut tls: rustls::ClientConfig, number: usize) -> anyhow::Result<Self> {
        tls.alpn_protocols = vec![ALPN.to_vec()];
        let tls = Arc::new(QuicClientConfig::try_from(tls)?);
        let mut config = ClientConfig::new(Arc::new(Observed(tls)));
        config.transport_config(transport_config(None));
        Ok(Self { number, job, endpoint_config: Arc::default(), config })
    }

    fn server(&self) -> SocketAddr {
        SocketAddr::new(self.job.address, self.job.port)
    }

    fn open_socket(&self) -> io::Result<Socket> {
        let socket = self.job.open_socket(Type::DGRAM)?;
        socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES)?;
        socket.connect(&self.server().into())?;
        Ok(socket)
    }

    fn connect(
        &self,
        socket: io::Result<Socket>,
        mut endpoint: Endpoint,
        begun: Begun,
    ) -> Result<Link<Socket>, Failure> {
        let socket = socket?;
        // An attempt that was due more than a timeout ago adds no load, so that a backlog comes to an end.
        begun.require_time_left()?;
        let connection =
            endpoint.connect(Instant::now(), self.config.clone(), self.server(), &self.job.server_name);
        Ok(Link::new(socket, endpoint, connection.map_err(protocol_error)?, begun.deadline_ns))
    }

    /// Takes a connection from its first datagram to its close, and fills in the row.
    fn converse(&self, mut link: Link<Socket>, begun: Begun, row: &mut Row) -> Result<(), Failure> {
        let connection_id = messages::opening(Direction::Sent).and_then(|hello| hello_id(&hello));
        let result = shake_hands(&mut link, begun, row).and_then(|()| self.follow_up(&mut link, begun, row));
        row.attempt.confirmed.get_or_insert(false);
        row.traffic = link.traffic(connection_id);
        row.tcp = link.round_trips();
        link.close();
        row.datagrams = link.datagrams();
        result
    }

    /// Exchanges the job's data, or else waits for the server's confirmation.
    fn follow_up(&self, link: &mut Link<Socket>, begun: Begun, row: &mut Row) -> Result<(), Failure> {
        let Some(exchange) = self.job.exchange else {
            let confirmed = link.await_confirmation();
            row.attempt.confirmed = Some(confirmed.is_ok());
            // An alert means that the server rejected the handshake. A lost confirmation does not.
            return match confirmed {
                Err(failure) if failure.is_alert() => Err(failure),
                _ => Ok(()),
            };
        };
        let mut transfer = exchange.at_client();
        let result = link.ask(&mut transfer);
        row.note_transfer(&transfer);
        result?;
        row.attempt.confirmed = Some(true);
        Ok(begun.require_time_left()?)
    }
}

fn shake_hands(link: &mut Link<Socket>, begun: Begun, row: &mut Row) -> Result<(), Failure> {
    let verified = link.handshake();
    row.attempt.latency_ms = Some(clock::ms_since(row.attempt.start_ns));
    let was_in_time = begun.require_time_left();
    row.attempt.negotiated_kem = timed::completed_key_exchange().map(Into::into);
    let messages = row.note_negotiated();
    verified?;
    // Only a server that resumes may leave out its signature.
    row.attempt.resumed = Some(messages.received.of(Message::CertificateVerify) == 0);
    was_in_time?;
    row.attempt.awaited_ms = link.timeline.awaited_ms();
    row.phases = link.timeline.phases();
    Ok(())
}

/// A socket that is connected to the server.
impl Port for Socket {
    fn send(&self, datagram: &[u8]) -> io::Result<()> {
        Socket::send(self, datagram).map(drop)
    }

    fn take(&mut self) -> io::Result<Option<Datagram>> {
        let mut buffer = [0; READ_BUFFER_BYTES];
        match stamped::receive(self, &mut buffer) {
            Ok(read) => Ok(Some(Datagram { bytes: buffer[..read.count].into(), read })),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn wait(&mut self, until_ns: i64) -> io::Result<Option<Datagram>> {
        match poll::until_readable(self, until_ns) {
            Ok(()) => self.take(),
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(None),
            Err(error) => Err(error),
        }
    }
}
