//! The probe of a link: over one TCP connection, the client sends a message and waits for its echo, many times.
//!
//! TCP needs no privilege, and no port but that of the handshakes. It hides a lost packet by sending it again, so
//! each end notes the exchanges in which its kernel did so.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use socket2::{Domain, Socket, Type};

use super::Reading;
use super::interfaces::{Counters, Traffic};
use super::route::Destination;
use crate::clock::{self, Seconds};
use crate::control::Control;
use crate::events::Event;
use crate::handshake::{TcpInfo, choose_interface};

/// What both ends must agree on.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Plan {
    exchanges: usize,
    message_bytes: usize,
    /// The pause before each exchange.
    gap_s: Seconds,
    /// No exchange starts after this long.
    budget_s: Seconds,
    /// How long the connection, or one exchange, may take.
    timeout_s: Seconds,
}

/// The `answer_probe` job. It echoes on one connection, and reports on the command `stop`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnswerJob {
    address: IpAddr,
    port: u16,
    interface: Option<String>,
    plan: Plan,
}

/// The `send_probe` job.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SendJob {
    server: Destination,
    port: u16,
    plan: Plan,
}

#[derive(Serialize)]
struct Answering {
    port: Reading<u16>,
}

impl Event for Answering {
    const NAME: &str = "answering";
}

#[derive(Serialize)]
struct Probed {
    end: Reading<End>,
}

impl Event for Probed {
    const NAME: &str = "probed";
}

/// What one end saw.
#[derive(Serialize)]
struct End {
    peer: IpAddr,
    /// For each exchange, whether this end sent a segment again.
    resent: Vec<bool>,
    /// The client's time for each exchange. `None` is one that timed out, and that ends the probe.
    round_trips_ms: Vec<Option<f64>>,
    /// By index, what each interface carried meanwhile.
    traffic: BTreeMap<u32, Traffic>,
}

pub fn send(job: SendJob) -> Result<()> {
    Probed { end: exchange_messages(&job).into() }.emit();
    Ok(())
}

pub fn answer(job: AnswerJob, control: &Control) -> Result<()> {
    let (listener, port) = match listen(&job).context("the server cannot listen") {
        Ok(listening) => listening,
        Err(error) => {
            Answering { port: Err(error).into() }.emit();
            return Ok(());
        }
    };
    let counters = Counters::read();
    Answering { port: Reading::Value(port) }.emit();

    let accepting = listener.try_clone()?;
    let echoing = thread::spawn(move || echo_messages(&accepting, job.plan, &counters));
    control.wait_for("stop")?;
    // This frees the port, and wakes the thread if no client came.
    listener.shutdown(Shutdown::Both)?;
    let end = echoing.join().expect("a panic ends the process");
    Probed { end: end.into() }.emit();
    Ok(())
}

fn exchange_messages(job: &SendJob) -> Result<End> {
    let plan = job.plan;
    let mut socket = connect(job).context("the client cannot connect")?;
    limit_waits(&socket, plan.timeout_s.0)?;
    let counters = Counters::read();
    let mut retransmissions = Retransmissions::of(&socket)?;
    // Random bytes, since a tunnel may compress.
    let mut message = vec![0; plan.message_bytes];
    fastrand::fill(&mut message);

    let mut resent = Vec::new();
    let mut round_trips_ms = Vec::new();
    let started = Instant::now();
    while round_trips_ms.len() < plan.exchanges && started.elapsed() < plan.budget_s.0 {
        thread::sleep(plan.gap_s.0);
        let round_trip_ms = time_exchange(&mut socket, &mut message)?;
        round_trips_ms.push(round_trip_ms);
        resent.push(retransmissions.have_risen(&socket)?);
        if round_trip_ms.is_none() {
            break;
        }
    }
    Ok(End { peer: job.server.address, resent, round_trips_ms, traffic: counters.traffic_since() })
}

/// The round trip in milliseconds, or `None` if no echo came in time.
fn time_exchange(socket: &mut Socket, message: &mut [u8]) -> Result<Option<f64>> {
    let sent_ns = clock::monotonic_ns();
    match socket.write_all(message).and_then(|()| socket.read_exact(message)) {
        Ok(()) => Ok(Some(clock::ms_since(sent_ns))),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        Err(error) => bail!("the connection broke: {error}"),
    }
}

fn echo_messages(listener: &Socket, plan: Plan, counters: &Counters) -> Result<End> {
    let (mut socket, peer) = listener.accept().context("no client connected")?;
    let peer = peer.as_socket().context("the client has no IP address")?.ip();
    // Longer than the client waits, so that a stall is the client's to report.
    limit_waits(&socket, plan.timeout_s.0 * 2)?;
    let mut message = vec![0; plan.message_bytes];

    let mut resent = Vec::new();
    let mut has_message = socket.read_exact(&mut message).is_ok();
    let mut retransmissions = Retransmissions::of(&socket)?;
    while has_message && resent.len() < plan.exchanges {
        // Only the next message, or the client's close, shows that the echo has arrived.
        has_message = socket.write_all(&message).and_then(|()| socket.read_exact(&mut message)).is_ok();
        resent.push(retransmissions.have_risen(&socket)?);
    }
    Ok(End { peer, resent, round_trips_ms: Vec::new(), traffic: counters.traffic_since() })
}

fn listen(job: &AnswerJob) -> Result<(Socket, u16)> {
    let address = SocketAddr::new(job.address, job.port);
    let listener = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    listener.set_reuse_address(true)?;
    choose_interface(&listener, job.interface.as_deref())?;
    listener.bind(&address.into())?;
    listener.listen(1)?;
    let bound = listener.local_addr()?.as_socket().context("the socket has no IP address")?;
    Ok((listener, bound.port()))
}

fn connect(job: &SendJob) -> Result<Socket> {
    let server = SocketAddr::new(job.server.address, job.port);
    let socket = Socket::new(Domain::for_address(server), Type::STREAM, None)?;
    choose_interface(&socket, job.server.interface.as_deref())?;
    if let Some(source) = job.server.source {
        socket.bind(&SocketAddr::new(source, 0).into())?;
    }
    socket.connect_timeout(&server.into(), job.plan.timeout_s.0)?;
    Ok(socket)
}

fn limit_waits(socket: &Socket, timeout: Duration) -> Result<()> {
    socket.set_tcp_nodelay(true)?;
    socket.set_read_timeout(Some(timeout))?;
    socket.set_write_timeout(Some(timeout))?;
    Ok(())
}

/// How many segments a connection has sent again so far.
struct Retransmissions(u32);

impl Retransmissions {
    fn of(socket: &Socket) -> Result<Self> {
        let count = TcpInfo::read(socket).retransmissions;
        count.map(Self).context("the kernel does not count retransmissions")
    }

    /// Whether there are more than when this was last asked.
    fn have_risen(&mut self, socket: &Socket) -> Result<bool> {
        let earlier = std::mem::replace(self, Self::of(socket)?);
        Ok(self.0 > earlier.0)
    }
}
