//! Listening, accepting and dialling, over TCP or SCTP.

use std::fmt::Display;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::sleep;

use super::refusal::{Reason, Refusal};
use super::sctp::{self, Streams};
use super::stopwatch;

const BACKLOG: u32 = 4096;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);
/// A peer that has vanished is given up after about two minutes.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(10));

pub fn listen(address: SocketAddr) -> Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    listen_with(socket, address)
}

/// Listens for associations, and grants each at most that many streams in either direction.
pub fn listen_for_sctp(address: SocketAddr, most_streams: u16) -> Result<TcpListener> {
    let socket = sctp::socket(address, Streams { outbound: most_streams, inbound: most_streams })?;
    listen_with(TcpSocket::from_std_stream(socket.into()), address)
}

fn listen_with(socket: TcpSocket, address: SocketAddr) -> Result<TcpListener> {
    let bind = || {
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

pub async fn dial(address: &str) -> Result<TcpStream, Refusal> {
    let socket = TcpStream::connect(address).await.map_err(|error| unreachable(address, error))?;
    tune(&socket)?;
    Ok(socket)
}

/// Opens an association in the place of a caller that has those streams.
pub async fn dial_sctp(address: &str, callers: Streams) -> Result<TcpStream, Refusal> {
    let associating = stopwatch::stopped_for(associate(address, callers));
    let association = associating.await.map_err(|error| unreachable(address, error))?;
    let granted = sctp::streams_of(&association)?.outbound;
    if granted < callers.outbound {
        let trouble = format!(
            "{address} takes {granted} streams, and the caller has {}; give the client sidecar --streams {granted}",
            callers.outbound
        );
        return Err(Refusal::new(Reason::Protocol, trouble));
    }
    Ok(association)
}

/// Tries each of the host's addresses in turn, as `TcpStream::connect` does.
async fn associate(address: &str, streams: Streams) -> io::Result<TcpStream> {
    let mut latest = Err(io::ErrorKind::AddrNotAvailable.into());
    for candidate in lookup_host(address).await? {
        latest = sctp::connect(candidate, streams).await;
        if latest.is_ok() {
            break;
        }
    }
    latest
}

fn unreachable(address: &str, error: impl Display) -> Refusal {
    Refusal::new(Reason::Unreachable, format!("cannot reach {address}: {error}"))
}

/// Sets a TCP socket's options.
pub fn tune(socket: &TcpStream) -> io::Result<()> {
    // With Nagle's algorithm, a request in two writes would wait 40 ms for a delayed acknowledgement.
    socket.set_nodelay(true)?;
    SockRef::from(socket).set_tcp_keepalive(&KEEPALIVE)
}
