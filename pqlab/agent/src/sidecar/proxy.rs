//! The sidecar itself: plain TCP on one side of each route, and mutual TLS 1.3 on the other.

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
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::counters::Counters;
use super::refusal::{Reason, Refusal};
use super::relay::{Counted, relay, reset_on_close};
use crate::clock::Seconds;
use crate::crypto::tls;

const BACKLOG: u32 = 4096;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);
/// A peer that has vanished is given up after about two minutes.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(10));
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
    /// It gets every other key, and refuses those that it does not know.
    #[serde(flatten)]
    pub side: Side,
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
            sidecar.open_route(route.listen, route.connect, role)?;
        }
        tokio::spawn(shared.tidy());
        Ok(sidecar)
    }

    fn open_route(&mut self, address: SocketAddr, connect: String, role: Role) -> Result<()> {
        let counters = match role {
            Role::Client { .. } => &self.shared.client,
            Role::Server { .. } => &self.shared.server,
        };
        if !self.sides.iter().any(|known| known.side == counters.side) {
            self.sides.push(counters);
        }
        let listener = listen(address)?;
        self.addresses.push(listener.local_addr()?);
        let route = Box::leak(Box::new(OpenRoute { role, connect, counters }));
        tokio::spawn(self.shared.serve(listener, route));
        Ok(())
    }

    pub fn negotiated_kem(&self) -> Option<&'static str> {
        *self.shared.negotiated_kem.get()?
    }
}

impl Shared {
    async fn serve(&'static self, listener: TcpListener, route: &'static OpenRoute) {
        let counters = route.counters;
        loop {
            let (socket, place) = accept(&listener, &self.places).await;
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
        let counters = route.counters;
        tune(&accepted)?;
        let counted =
            |socket| Counted { socket, sent: &counters.bytes_sent, received: &counters.bytes_received };
        match &route.role {
            Role::Client { connector, peer: name } => {
                let opening = self.in_time(async {
                    let socket = dial(&route.connect).await?;
                    let started = Instant::now();
                    let peer = connector.connect(name.clone(), counted(socket)).await?;
                    let (_, session) = peer.get_ref();
                    self.note_handshake(session, counters, started);
                    Ok(peer)
                });
                let mut peer = opening.await.inspect_err(|_| reset_on_close(&accepted))?;
                Ok(relay(accepted, &mut peer).await?)
            }
            Role::Server { acceptor, allowed } => {
                let opening = self.in_time(async {
                    let started = Instant::now();
                    let peer = acceptor.accept(counted(accepted)).await?;
                    let (_, session) = peer.get_ref();
                    require_allowed(session, allowed)?;
                    self.note_handshake(session, counters, started);
                    // Only now, so that the function never hears of a peer that was refused.
                    Ok((dial(&route.connect).await?, peer))
                });
                let (function, mut peer) = opening.await?;
                Ok(relay(function, &mut peer).await?)
            }
        }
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

pub fn listen(address: SocketAddr) -> Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind()
        .with_context(|| format!("cannot listen at {address}; choose a free port on an address of this host"))
}

/// The next connection, once there is a place for it.
pub async fn accept(
    listener: &TcpListener,
    places: &'static Semaphore,
) -> (TcpStream, SemaphorePermit<'static>) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => return (socket, places.acquire().await.expect("it is never closed")),
            // Most likely out of descriptors, until a connection ends.
            Err(_) => sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
        }
    }
}

async fn dial(address: &str) -> Result<TcpStream, Refusal> {
    let unreachable = |error| Refusal::new(Reason::Unreachable, format!("cannot reach {address}: {error}"));
    let socket = TcpStream::connect(address).await.map_err(unreachable)?;
    tune(&socket)?;
    Ok(socket)
}

fn tune(socket: &TcpStream) -> std::io::Result<()> {
    // With Nagle's algorithm, a request in two writes would wait 40 ms for a delayed acknowledgement.
    socket.set_nodelay(true)?;
    SockRef::from(socket).set_tcp_keepalive(&KEEPALIVE)
}
