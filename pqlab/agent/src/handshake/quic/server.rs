//! The agent's own QUIC server. One thread reads the socket, and hands each client's datagrams to a worker.

use std::collections::HashMap;
use std::io::{self, Cursor, ErrorKind};
use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use quinn_proto::crypto::rustls::QuicServerConfig;
use quinn_proto::{
    ConnectionId, DEFAULT_SUPPORTED_VERSIONS, DatagramEvent, Endpoint, EndpointConfig,
    FixedLengthConnectionIdParser, ProtectedHeader, ServerConfig,
};
use socket2::{Domain, SockAddr, Socket, Type};

use super::link::{Datagram, LONG_HEADER, Link, Port};
use super::session::Observed;
use super::{ALPN, READ_BUFFER_BYTES, SOCKET_BUFFER_BYTES, transport_config};
use crate::crypto::messages::{self, Direction};
use crate::crypto::timed;
use crate::handshake::connection::{Ledger, Row};
use crate::handshake::data::Exchange;
use crate::handshake::failure::Failure;
use crate::handshake::server::{Job, Listener, MOST_WORKERS};
use crate::handshake::wire::hello_id;
use crate::handshake::{cannot_listen, choose_interface, stamped};
use crate::{clock, events, poll};

pub struct QuicServer {
    socket: Socket,
    endpoint_config: Arc<EndpointConfig>,
    config: Arc<ServerConfig>,
    exchange: Option<Exchange>,
    timeout: Duration,
    ledger: Arc<Ledger>,
    pool: Mutex<Pool>,
}

/// The workers, and the client that each busy one serves.
#[derive(Default)]
struct Pool {
    inboxes: HashMap<SocketAddr, Inbox>,
    idle_workers: Vec<Sender<Assignment>>,
    worker_count: usize,
    is_closed: bool,
}

/// Takes the datagrams from one client's port to the worker that serves it.
struct Inbox {
    /// The client's own id for the connection. It tells a new connection from an old one on the same port.
    client_id: ConnectionId,
    datagrams: Sender<Datagram>,
}

/// A new connection for a worker: its first datagram, and the channel that brings the later ones.
struct Assignment {
    peer: SocketAddr,
    client_id: ConnectionId,
    first: Datagram,
    later: Receiver<Datagram>,
}

/// A worker's share of the server's socket.
struct SharedPort<'a> {
    socket: &'a Socket,
    peer: SockAddr,
    datagrams: Receiver<Datagram>,
}

impl QuicServer {
    pub fn start(job: &Job, address: SocketAddr, ledger: Arc<Ledger>) -> Result<Arc<Self>> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES)?;
        socket.set_send_buffer_size(SOCKET_BUFFER_BYTES)?;
        stamped::enable(&socket)?;
        choose_interface(&socket, job.interface.as_deref())?;
        socket.bind(&address.into()).with_context(|| cannot_listen(address))?;

        let mut tls = job.tls.server_config()?;
        tls.alpn_protocols = vec![ALPN.to_vec()];
        let tls = Arc::new(QuicServerConfig::try_from(tls)?);
        let mut config = ServerConfig::with_crypto(Arc::new(Observed(tls)));
        config.transport_config(transport_config(job.initial_window_packets));

        let server = Arc::new(Self {
            socket,
            endpoint_config: Arc::default(),
            config: config.into(),
            exchange: job.exchange,
            timeout: job.timeout_s.0,
            ledger,
            pool: Mutex::default(),
        });
        let reader = server.clone();
        thread::spawn(move || {
            let Err(error) = reader.read_datagrams();
            events::exit_with_error(format!("the QUIC server cannot read its socket: {error}"));
        });
        Ok(server)
    }

    fn read_datagrams(self: &Arc<Self>) -> io::Result<std::convert::Infallible> {
        let mut buffer = [0; READ_BUFFER_BYTES];
        loop {
            match stamped::receive_from(&self.socket, &mut buffer) {
                Ok((read, peer)) => {
                    self.dispatch(peer, Datagram { bytes: buffer[..read.count].into(), read })
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    poll::until_readable(&self.socket, i64::MAX)?;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Hands a datagram to its connection's worker. A client's first Initial packet gets a worker.
    fn dispatch(self: &Arc<Self>, peer: SocketAddr, datagram: Datagram) {
        let id_in_initial = client_id_in_initial(&datagram.bytes);
        let mut pool = self.pool();
        if let Some(inbox) = pool.inboxes.get(&peer)
            && id_in_initial.is_none_or(|id| id == inbox.client_id)
        {
            _ = inbox.datagrams.send(datagram);
            return;
        }
        let Some(client_id) = id_in_initial else { return };
        // Without a worker the datagram is dropped, and the client sees that as loss.
        let Some(worker) = self.find_worker(&mut pool) else { return };
        let (datagrams, later) = channel();
        pool.inboxes.insert(peer, Inbox { client_id, datagrams });
        self.ledger.begin_work();
        _ = worker.send(Assignment { peer, client_id, first: datagram, later });
    }

    /// Takes an idle worker, or starts one. The pool grows to the load during the warm-up.
    fn find_worker(self: &Arc<Self>, pool: &mut Pool) -> Option<Sender<Assignment>> {
        if pool.is_closed {
            return None;
        }
        if let Some(worker) = pool.idle_workers.pop() {
            return Some(worker);
        }
        if pool.worker_count == MOST_WORKERS {
            return None;
        }
        let (worker, assignments) = channel();
        let server = self.clone();
        let own_sender = worker.clone();
        thread::Builder::new().spawn(move || server.work(&assignments, &own_sender)).ok()?;
        pool.worker_count += 1;
        Some(worker)
    }

    fn work(&self, assignments: &Receiver<Assignment>, own_sender: &Sender<Assignment>) {
        for assignment in assignments {
            let peer = assignment.peer;
            let client_id = assignment.client_id;
            self.answer(assignment);
            let mut pool = self.pool();
            if pool.inboxes.get(&peer).is_some_and(|inbox| inbox.client_id == client_id) {
                pool.inboxes.remove(&peer);
            }
            pool.idle_workers.push(own_sender.clone());
            self.ledger.end_work();
        }
    }

    /// Serves one connection, until its client has closed it.
    fn answer(&self, assignment: Assignment) {
        let counted = self.ledger.is_counting();
        let mut row = Row::begin();
        timed::reset();
        messages::listen();
        let result = match self.accept(assignment, row.connection.start_ns) {
            Ok(Some(link)) => self.converse(link, &mut row),
            Ok(None) => return,
            Err(failure) => {
                row.connection.elapsed_ms = clock::ms_since(row.connection.start_ns);
                Err(failure)
            }
        };
        if counted {
            self.ledger.keep(row, result);
        }
    }

    /// Begins a connection with its first datagram. `None` if that is a late one of a connection that has ended.
    fn accept(&self, assignment: Assignment, start_ns: i64) -> Result<Option<Link<SharedPort<'_>>>, Failure> {
        let port =
            SharedPort { socket: &self.socket, peer: assignment.peer.into(), datagrams: assignment.later };
        // quinn may sign within `accept`. A shared endpoint would be locked meanwhile, so each has its own.
        let mut endpoint =
            Endpoint::new(self.endpoint_config.clone(), Some(self.config.clone()), false, None);
        let mut response = Vec::new();
        let Datagram { bytes, mut read } = assignment.first;
        read.read_ns = start_ns;
        let event = endpoint.handle(Instant::now(), assignment.peer, None, None, bytes, &mut response);
        let Some(DatagramEvent::NewConnection(incoming)) = event else { return Ok(None) };

        match endpoint.accept(incoming, Instant::now(), &mut response, None) {
            Ok(connection) => {
                let mut link = Link::new(port, endpoint, connection, clock::ns_after(start_ns, self.timeout));
                link.note_first_datagram(&read);
                Ok(Some(link))
            }
            Err(refusal) if refusal.response.is_some() => {
                port.send(&response)?;
                Err(refusal.cause.into())
            }
            Err(_) => Ok(None),
        }
    }

    /// Takes a connection from its first datagram to its close, and fills in the row.
    fn converse(&self, mut link: Link<SharedPort>, row: &mut Row) -> Result<(), Failure> {
        row.connection.initial_window_packets = Some(link.window_packets());
        let mut result = link.handshake();
        row.connection.elapsed_ms = clock::ms_since(row.connection.start_ns);
        row.connection.negotiated_kem = timed::completed_key_exchange();
        let connection_id = messages::opening(Direction::Received).and_then(|hello| hello_id(&hello));
        row.traffic = link.traffic(connection_id);

        if result.is_ok() {
            row.connection.answer_ms = link.timeline.answer_ms();
            row.phases = link.timeline.phases();
            result = self.reply(&mut link, row);
        }
        if result.is_ok() {
            link.linger();
        } else {
            link.close();
        }
        row.tcp = link.round_trips();
        row.datagrams = link.datagrams();
        result
    }

    fn reply(&self, link: &mut Link<SharedPort>, row: &mut Row) -> Result<(), Failure> {
        let Some(exchange) = self.exchange else { return Ok(()) };
        let mut transfer = exchange.at_server();
        let result = link.reply(&mut transfer);
        row.payload = transfer.payload();
        result
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().expect("panics abort")
    }
}

impl Listener for QuicServer {
    fn socket(&self) -> &Socket {
        &self.socket
    }

    /// Every client has left, so a worker that still waits does so for a close that was lost.
    fn wind_down(&self) {
        let mut pool = self.pool();
        pool.is_closed = true;
        pool.inboxes.clear();
    }
}

/// The id that the client has chosen for itself, if the datagram begins with an Initial packet.
fn client_id_in_initial(datagram: &[u8]) -> Option<ConnectionId> {
    if datagram.first()? & LONG_HEADER == 0 {
        return None;
    }
    // A long header gives the lengths of its ids, so the parser for a short one goes unused.
    let unused = FixedLengthConnectionIdParser::new(0);
    let mut copy = Cursor::new(datagram.into());
    match ProtectedHeader::decode(&mut copy, &unused, DEFAULT_SUPPORTED_VERSIONS, true) {
        Ok(ProtectedHeader::Initial(header)) => Some(header.src_cid),
        _ => None,
    }
}

impl Port for SharedPort<'_> {
    fn send(&self, datagram: &[u8]) -> io::Result<()> {
        self.socket.send_to(datagram, &self.peer).map(drop)
    }

    fn take(&mut self) -> io::Result<Option<Datagram>> {
        Ok(self.datagrams.try_recv().ok().map(read_now))
    }

    fn wait(&mut self, until_ns: i64) -> io::Result<Option<Datagram>> {
        let left_ns = u64::try_from(until_ns - clock::monotonic_ns()).unwrap_or(0);
        match self.datagrams.recv_timeout(Duration::from_nanos(left_ns)) {
            Ok(datagram) => Ok(Some(read_now(datagram))),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                Err(io::Error::new(ErrorKind::UnexpectedEof, "the client has left"))
            }
        }
    }
}

/// A datagram counts as unread until its worker has it.
fn read_now(mut datagram: Datagram) -> Datagram {
    datagram.read.read_ns = clock::monotonic_ns();
    datagram
}
