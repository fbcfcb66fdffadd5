//! The `relay` job: delays and drops one host's outgoing packets, where the kernel has no netem.
//!
//! It serves the testbeds `namespaces` and `5g`, whose hosts each have a spare veth pair. The route to the peer is
//! turned into that pair, and what comes out of its far end is sent on, whole, over the real link.

use std::ffi::CString;
use std::io::{self, Read};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::AsRawFd;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::net::netdevice::name_to_index;
use serde::{Deserialize, Serialize};
use socket2::{Domain, Protocol, Socket, Type};

use crate::clock;
use crate::control::Control;
use crate::events::{self, Event, Ready, Started};
use crate::packet_socket::{self, checked, take_overflows};

const BUFFER_BYTES: usize = 8 << 20;
const LARGEST_PACKET_BYTES: usize = 1 << 16;
/// Where an IPv4 header names the protocol that it carries.
const PROTOCOL_OFFSET: usize = 9;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    peer: Ipv4Addr,
    /// Only TCP or UDP to or from this port is impaired.
    port: u16,
    link: String,
    detour_in: String,
    detour_out: String,
    impairment: Impairment,
    seed: u64,
}

/// The delay, rate limit and loss, which mean the same as in netem.
///
/// Loss follows Gilbert's model: a packet is lost while the link is in its bad state.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Impairment {
    delay_ms: f64,
    jitter_ms: f64,
    /// 0 is no limit.
    rate_kbit_s: f64,
    good_to_bad: f64,
    bad_to_good: f64,
}

/// The relay has stopped. Packets that overflowed its own buffer count in both numbers.
#[derive(Serialize)]
struct Done {
    packets: u64,
    dropped: u64,
}

impl Event for Done {
    const NAME: &str = "done";
}

/// A packet that waits for its time to leave.
struct Delayed {
    departure: Instant,
    packet: Vec<u8>,
}

/// Decides each packet's fate.
struct Shaper {
    impairment: Impairment,
    random: fastrand::Rng,
    is_bad: bool,
    last_departure: Instant,
    packets: u64,
    dropped: u64,
}

impl Shaper {
    fn new(impairment: Impairment, seed: u64, now: Instant) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        // The first state is drawn from the long-run shares, or a short trial would see too little loss.
        let is_bad =
            random.f64() * (impairment.good_to_bad + impairment.bad_to_good) < impairment.good_to_bad;
        Self { impairment, random, is_bad, last_departure: now, packets: 0, dropped: 0 }
    }

    /// When the packet leaves, or `None` if it is lost. Packets never overtake each other.
    fn departure(&mut self, arrival: Instant, bytes: usize) -> Option<Instant> {
        let Impairment { delay_ms, jitter_ms, rate_kbit_s, good_to_bad, bad_to_good } = self.impairment;
        self.packets += 1;
        let chance_of_bad = if self.is_bad { 1.0 - bad_to_good } else { good_to_bad };
        self.is_bad = self.random.f64() < chance_of_bad;
        if self.is_bad {
            self.dropped += 1;
            return None;
        }
        let in_ms = |ms: f64| Duration::from_secs_f64(ms.max(0.0) / 1e3);
        let delay = in_ms(delay_ms + jitter_ms * (2.0 * self.random.f64() - 1.0));
        let sending =
            if rate_kbit_s > 0.0 { in_ms(8.0 * bytes as f64 / rate_kbit_s) } else { Duration::ZERO };
        self.last_departure = self.last_departure.max(arrival + delay) + sending;
        Some(self.last_departure)
    }
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    let tap = Arc::new(
        open_tap(&job.detour_out).context("cannot read packets; the relay needs a built-in testbed")?,
    );
    let outlet = Socket::new(Domain::IPV4, Type::RAW, Some(Protocol::from(libc::IPPROTO_RAW)))?;
    outlet.bind_device(Some(job.link.as_bytes()))?;
    outlet.set_send_buffer_size(BUFFER_BYTES)?;
    // A relay that was killed leaves its route behind.
    _ = change_route(libc::SIOCDELRT, job.peer, &job.detour_in);
    change_route(libc::SIOCADDRT, job.peer, &job.detour_in).context("cannot route through the relay")?;

    // `None` lets everything pass, as during the warm-up.
    let shaper = Arc::new(Mutex::new(None::<Shaper>));
    let (queue, due) = channel();
    spawn_or_fail({
        let tap = tap.clone();
        let shaper = shaper.clone();
        move || read_packets(&tap, job.port, &shaper, &queue)
    });
    spawn_or_fail(move || send_when_due(&due, &outlet, job.peer));
    Ready {}.emit();

    control.wait_for("start")?;
    take_overflows(&tap)?;
    *shaper.lock().expect("panics abort") = Some(Shaper::new(job.impairment, job.seed, Instant::now()));
    Started {}.emit();

    control.wait_for("stop")?;
    change_route(libc::SIOCDELRT, job.peer, &job.detour_in)?;
    let Shaper { packets, dropped, .. } =
        shaper.lock().expect("panics abort").take().context("not started")?;
    let overflows = take_overflows(&tap)?;
    Done { packets: packets + overflows, dropped: dropped + overflows }.emit();
    Ok(())
}

fn read_packets(
    mut tap: &Socket,
    port: u16,
    shaper: &Mutex<Option<Shaper>>,
    queue: &Sender<Delayed>,
) -> io::Result<()> {
    let mut buffer = vec![0; LARGEST_PACKET_BYTES];
    loop {
        let length = tap.read(&mut buffer)?;
        let arrival = Instant::now();
        let packet = &buffer[..length];
        let departure = match &mut *shaper.lock().expect("panics abort") {
            Some(shaper) if has_port(packet, port) => shaper.departure(arrival, length),
            _ => Some(arrival),
        };
        if let Some(departure) = departure {
            _ = queue.send(Delayed { departure, packet: packet.to_vec() });
        }
    }
}

fn send_when_due(queue: &Receiver<Delayed>, outlet: &Socket, peer: Ipv4Addr) -> io::Result<()> {
    clock::wake_punctually();
    for Delayed { departure, packet } in queue {
        thread::sleep(departure.saturating_duration_since(Instant::now()));
        outlet.send_to(&packet, &SocketAddrV4::new(peer, 0).into())?;
    }
    Ok(())
}

/// Runs `work` on a thread, and ends the agent if it fails. A relay that stopped unnoticed would look like loss.
fn spawn_or_fail(work: impl FnOnce() -> io::Result<()> + Send + 'static) {
    thread::spawn(|| {
        if let Err(error) = work() {
            events::exit_disturbed(format!("the packet relay failed: {error}."));
        }
    });
}

/// Whether an IPv4 packet holds TCP or UDP to or from that port. Both begin with their two ports.
fn has_port(packet: &[u8], port: u16) -> bool {
    let protocol = packet.get(PROTOCOL_OFFSET).map(|&protocol| protocol.into());
    if !matches!(protocol, Some(libc::IPPROTO_TCP | libc::IPPROTO_UDP)) {
        return false;
    }
    let header_bytes = 4 * usize::from(packet[0] & 0xf);
    let Some(both_ports) = packet.get(header_bytes..header_bytes + 4) else { return false };
    both_ports.chunks(2).any(|bytes| bytes == port.to_be_bytes())
}

fn open_tap(interface: &str) -> io::Result<Socket> {
    let tap = Socket::new(Domain::PACKET, Type::DGRAM, None)?;
    tap.set_recv_buffer_size(BUFFER_BYTES)?;
    let index = name_to_index(&tap, interface)?;
    packet_socket::bind(&tap, libc::ETH_P_IP, index)?;
    Ok(tap)
}

fn change_route(request: libc::c_ulong, host: Ipv4Addr, interface: &str) -> io::Result<()> {
    let socket = Socket::new(Domain::IPV4, Type::DGRAM, None)?;
    let name = CString::new(interface)?;
    let destination = socket2::SockAddr::from(SocketAddrV4::new(host, 0));
    // SAFETY: all zeroes is a valid `rtentry`, an IPv4 address fills a `sockaddr`, and `name` outlives the call.
    checked(unsafe {
        let mut route: libc::rtentry = std::mem::zeroed();
        route.rt_dst = *destination.as_ptr().cast();
        route.rt_flags = libc::RTF_UP | libc::RTF_HOST;
        route.rt_dev = name.as_ptr().cast_mut();
        libc::ioctl(socket.as_raw_fd(), request, &route)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOSSLESS: Impairment =
        Impairment { delay_ms: 0.0, jitter_ms: 0.0, rate_kbit_s: 0.0, good_to_bad: 0.0, bad_to_good: 1.0 };

    /// Each packet's delay in ms, for packets of 1,250 bytes that arrive `gap_ms` apart.
    fn delays(impairment: Impairment, seed: u64, count: u64, gap_ms: u64) -> Vec<Option<f64>> {
        let start = Instant::now();
        let mut shaper = Shaper::new(impairment, seed, start);
        let arrivals = (0..count).map(|index| start + Duration::from_millis(index * gap_ms));
        arrivals.map(|at| Some((shaper.departure(at, 1250)? - at).as_secs_f64() * 1e3)).collect()
    }

    #[test]
    fn a_burst_queues_behind_the_rate() {
        let slow = Impairment { delay_ms: 20.0, rate_kbit_s: 1000.0, ..LOSSLESS };
        let rounded: Vec<_> = delays(slow, 1, 3, 0).iter().map(|delay| delay.unwrap().round()).collect();
        assert_eq!(rounded, [30.0, 40.0, 50.0]);
    }

    #[test]
    fn jitter_fills_its_range_and_reorders_nothing() {
        let jittery = Impairment { delay_ms: 20.0, jitter_ms: 5.0, ..LOSSLESS };
        let apart: Vec<_> = delays(jittery, 1, 5000, 100).into_iter().flatten().collect();
        assert!(apart.iter().all(|delay| (15.0..=25.0).contains(delay)));
        assert!((apart.iter().filter(|&&delay| delay < 17.5).count() as f64 / 5000.0 - 0.25).abs() < 0.02);
        assert!(delays(jittery, 1, 100, 0).is_sorted());
    }

    #[test]
    fn bursts_have_the_asked_share_and_length() {
        let bursty = Impairment { good_to_bad: 0.25 / 9.0, bad_to_good: 0.25, ..LOSSLESS };
        let lost: Vec<_> = delays(bursty, 1, 200_000, 1).iter().map(Option::is_none).collect();
        let count = lost.iter().filter(|&&is_lost| is_lost).count() as f64;
        let bursts = lost.windows(2).filter(|pair| pair == &[false, true]).count() as f64;
        assert!((count / 200_000.0 - 0.1).abs() < 0.005);
        assert!((count / bursts - 4.0).abs() < 0.15);
    }

    #[test]
    fn the_seed_decides_which_packets_are_lost() {
        let lossy = Impairment { good_to_bad: 0.3, bad_to_good: 0.7, ..LOSSLESS };
        assert_eq!(delays(lossy, 7, 100, 1), delays(lossy, 7, 100, 1));
        assert_ne!(delays(lossy, 7, 100, 1), delays(lossy, 8, 100, 1));
    }
}
