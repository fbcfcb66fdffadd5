//! The sidecar itself: plain TCP or SCTP on one side of each route, and mutual TLS 1.3 on the other.

use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustls::CommonState;
use rustls::client::verify_server_name;
use rustls::pki_types::ServerName;
use rustls::server::ParsedCertificate;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::counters::{Counters, LifetimeHandshakes};
use super::refusal::{Reason, Refusal};
use super::relay::{Counted, relay, reset_on_close};
use super::{frames, sctp, sockets, stopwatch};
use crate::clock::Seconds;
use crate::crypto::tls;

const TIDY_EVERY: Duration = Duration::from_secs(1);
const TIDY_AFTER_CLOSING: u64 = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub tls: tls::Settings,
    pub routes: Vec<Route>,
    /// From accepting a connection until the onward one is open and the handshake is done.
    pub timeout_s: Seconds,
    /// Further connections wait in the kernel's queue.
    pub most_connections: usize,
}

#[derive(Deserialize)]
pub struct Route {
    pub listen: SocketAddr,
    /// `HOST:PORT`, looked up anew for each connection.
    pub connect: String,
    /// Given if the function speaks SCTP, and not TCP.
    pub sctp: Option<Sctp>,
    /// It gets every other key, and refuses those that it does not know.
    #[serde(flatten)]
    pub side: Side,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sctp {
    /// The most streams that a client sidecar grants its function. A server sidecar asks for the caller's.
    pub most_streams: u16,
}

#[derive(Deserialize)]
#[serde(tag = "side", rename_all = "snake_case", deny_unknown_fields)]
pub enum Side {
    /// Takes plain traffic from the local function, to the sidecar that is certified as `peer`.
    Client { peer: String },
    /// Hands traffic to the local function. With no `allow`, any name under the CA may call.
    Server { allow: Vec<String> },
}

/// A route that is being served.
struct OpenRoute {
    role: Role,
    connect: String,
    is_sctp: bool,
    counters: &'static Counters,
}

/// A `Side`, ready for its handshakes.
enum Role {
    Client { connector: TlsConnector, peer: ServerName<'static> },
    Server { acceptor: TlsAcceptor, allowed: Vec<ServerName<'static>> },
}

pub struct Sidecar {
    /// Where each route listens.
    pub addresses: Vec<SocketAddr>,
    /// The counters of each side that a route has.
    pub sides: Vec<&'static Counters>,
    shared: &'static Shared,
}

struct Shared {
    client: Counters,
    server: Counters,
    timeout: Duration,
    places: Semaphore,
    negotiated_kem: OnceLock<Option<&'static str>>,
    most_open_since_tidying: AtomicU64,
    on_failure: fn(SocketAddr, &Refusal),
}

impl Sidecar {
    /// Call inside a runtime, on which the sidecar then runs for good.
    pub fn start(settings: Settings, on_failure: fn(SocketAddr, &Refusal)) -> Result<Self> {
        let shared: &'static Shared = Box::leak(Box::new(Shared {
            client: Counters::new("client"),
            server: Counters::new("server"),
            timeout: settings.timeout_s.0,
            places: Semaphore::new(settings.most_connections),
            negotiated_kem: OnceLock::new(),
            most_open_since_tidying: AtomicU64::new(0),
            on_failure,
        }));
        let connector = TlsConnector::from(Arc::new(settings.tls.client_config()?));
        let acceptor = TlsAcceptor::from(Arc::new(settings.tls.server_config()?));
        let mut sidecar = Self { addresses: Vec::new(), sides: Vec::new(), shared };
        for route in settings.routes {
            let role = match route.side {
                Side::Client { peer } => Role::Client { connector: connector.clone(), peer: dns_name(peer)? },
                Side::Server { allow } => {
                    let allowed = allow.into_iter().map(dns_name).collect::<Result<_>>()?;
                    Role::Server { acceptor: acceptor.clone(), allowed }
                }
            };
            sidecar.open_route(route.listen, route.connect, route.sctp, role)?;
        }
        tokio::spawn(shared.tidy());
        Ok(sidecar)
    }

    fn open_route(
        &mut self,
        address: SocketAddr,
        connect: String,
        sctp: Option<Sctp>,
        role: Role,
    ) -> Result<()> {
        let counters = match role {
            Role::Client { .. } => &self.shared.client,
            Role::Server { .. } => &self.shared.server,
        };
        if !self.sides.iter().any(|known| known.side == counters.side) {
            self.sides.push(counters);
        }
        let listener = match (&role, sctp) {
            (Role::Client { .. }, Some(sctp)) => sockets::listen_for_sctp(address, sctp.most_streams)?,
            _ => sockets::listen(address)?,
        };
        self.addresses.push(listener.local_addr()?);
        let route = Box::leak(Box::new(OpenRoute { role, connect, is_sctp: sctp.is_some(), counters }));
        tokio::spawn(self.shared.serve(listener, route));
        Ok(())
    }

    pub fn lifetime_handshakes(&self) -> LifetimeHandshakes {
        LifetimeHandshakes::of(&self.shared.client, &self.shared.server)
    }

    pub fn negotiated_kem(&self) -> Option<&'static str> {
        *self.shared.negotiated_kem.get()?
    }
}

impl OpenRoute {
    async fn dial(&self) -> Result<TcpStream, Refusal> {
        stopwatch::stopped_for(sockets::dial(&self.connect)).await
    }

    fn counted(&self, socket: TcpStream) -> Counted {
        Counted { socket, sent: &self.counters.bytes_sent, received: &self.counters.bytes_received }
    }

    async fn relay(
        &self,
        function: TcpStream,
        peer: &mut (impl AsyncRead + AsyncWrite + Unpin),
    ) -> Result<(), Refusal> {
        if self.is_sctp {
            // Boxed, so that a TCP connection does not hold its state too.
            return Ok(Box::pin(frames::relay(function, peer)).await?);
        }
        Ok(relay(function, peer).await?)
    }
}

impl Shared {
    async fn serve(&'static self, listener: TcpListener, route: &'static OpenRoute) {
        let counters = route.counters;
        loop {
            let (socket, place) = sockets::accept(&listener, &self.places).await;
            let Ok(caller) = socket.peer_addr() else { continue };
            counters.open.fetch_add(1, Relaxed);
            self.most_open_since_tidying.fetch_max(self.open(), Relaxed);
            tokio::spawn(counters.processing(async move {
                if let Err(refusal) = self.carry(socket, route).await {
                    counters.count_failure(refusal.reason);
                    (self.on_failure)(caller, &refusal);
                }
                counters.open.fetch_sub(1, Relaxed);
                drop(place);
            }));
        }
    }

    /// Opens the onward connection, and relays between the two until both have ended.
    async fn carry(&self, accepted: TcpStream, route: &OpenRoute) -> Result<(), Refusal> {
        match &route.role {
            Role::Client { connector, peer } => self.carry_out(accepted, route, connector, peer).await,
            Role::Server { acceptor, allowed } => self.carry_in(accepted, route, acceptor, allowed).await,
        }
    }

    async fn carry_out(
        &self,
        function: TcpStream,
        route: &OpenRoute,
        connector: &TlsConnector,
        name: &ServerName<'static>,
    ) -> Result<(), Refusal> {
        if !route.is_sctp {
            sockets::tune(&function)?;
        }
        let opening = self.in_time(async {
            let socket = route.dial().await?;
            let started = route.counters.begin_handshake();
            let mut peer = connector.connect(name.clone(), route.counted(socket)).await?;
            let (_, session) = peer.get_ref();
            self.note_handshake(session, route.counters, started);
            if route.is_sctp {
                frames::send_streams(&mut peer, sctp::streams_of(&function)?.reversed()).await?;
                // The answer says that the other function has taken the association.
                frames::receive_streams(&mut peer).await?;
            }
            Ok(peer)
        });
        let mut peer = opening.await.inspect_err(|_| reset_on_close(&function))?;
        route.relay(function, &mut peer).await
    }

    async fn carry_in(
        &self,
        accepted: TcpStream,
        route: &OpenRoute,
        acceptor: &TlsAcceptor,
        allowed: &[ServerName<'static>],
    ) -> Result<(), Refusal> {
        sockets::tune(&accepted)?;
        let opening = self.in_time(async {
            let started = route.counters.begin_handshake();
            let mut peer = acceptor.accept(route.counted(accepted)).await?;
            let (_, session) = peer.get_ref();
            require_allowed(session, allowed)?;
            self.note_handshake(session, route.counters, started);
            // The function is dialled only now, so that it never hears of a peer that was refused.
            if !route.is_sctp {
                return Ok((route.dial().await?, peer));
            }
            let callers_streams = frames::receive_streams(&mut peer).await?;
            let function = sockets::dial_sctp(&route.connect, callers_streams).await?;
            frames::send_streams(&mut peer, sctp::streams_of(&function)?.reversed()).await?;
            Ok((function, peer))
        });
        let (function, mut peer) = opening.await?;
        route.relay(function, &mut peer).await
    }

    async fn in_time<Opened>(
        &self,
        opening: impl Future<Output = Result<Opened, Refusal>>,
    ) -> Result<Opened, Refusal> {
        let late = |_| Refusal::new(Reason::Timeout, format!("not set up within {:?}", self.timeout));
        // Boxed, so that an open connection does not go on holding the handshake's state.
        timeout(self.timeout, Box::pin(opening)).await.map_err(late)?
    }

    fn note_handshake(&self, session: &CommonState, counters: &Counters, started: Instant) {
        counters.count_handshake(started.elapsed());
        self.negotiated_kem.get_or_init(|| tls::negotiated_kem(session));
    }

    fn open(&self) -> u64 {
        self.client.open.load(Relaxed) + self.server.open.load(Relaxed)
    }

    /// Gives memory back once many connections have closed. glibc would keep that of the busiest moment.
    async fn tidy(&self) {
        loop {
            sleep(TIDY_EVERY).await;
            let open = self.open();
            let most = self.most_open_since_tidying.load(Relaxed);
            if most >= open + TIDY_AFTER_CLOSING {
                // Lowered only halfway, so that the last few connections of a burst are tidied after too.
                self.most_open_since_tidying.store(open.midpoint(most), Relaxed);
                // SAFETY: the call has no preconditions.
                unsafe { libc::malloc_trim(0) };
            }
        }
    }
}

fn require_allowed(session: &CommonState, allowed: &[ServerName<'_>]) -> Result<(), Refusal> {
    let leaf = session.peer_certificates().and_then(<[_]>::first);
    let leaf = leaf.ok_or(Refusal::new(Reason::NoCertificate, "the peer sent no certificate"))?;
    let is_certified_as = |name| {
        ParsedCertificate::try_from(leaf).is_ok_and(|parsed| verify_server_name(&parsed, name).is_ok())
    };
    if allowed.is_empty() || allowed.iter().any(is_certified_as) {
        return Ok(());
    }
    Err(Refusal::new(Reason::WrongName, "the peer's certificate has none of the allowed names"))
}

pub fn dns_name(name: String) -> Result<ServerName<'static>> {
    let trouble = format!("'{name}' cannot be a certificate's name; write one like nrf or nrf.lab.example");
    Ok(ServerName::DnsName(name.try_into().context(trouble)?))
}
