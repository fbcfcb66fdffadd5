//! Passes every packet from one pod to another, inspects it, and delays it within the core.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use etherparse::{IpNumber, NetSlice, SlicedPacket, TransportSlice};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::radio::{self, Gate};
use super::stack::{Pods, Stack};
use super::traffic::{Counts, Interface, Link, PodIndex, Traffic};
use crate::{clock, events};

const VIRTIO_HEADER_BYTES: usize = 10;
const LARGEST_PACKET_BYTES: usize = 1 << 16;
/// So that one busy pod does not hold up the others, or the packets that are due.
const MOST_PACKETS_IN_A_TURN: usize = 16;
const PFCP_PORT: u16 = 8805;

/// A handle on the thread that passes the packets.
pub struct Switch(Arc<Shared>);

struct Shared {
    stacks: Vec<Arc<Stack>>,
    delay: Duration,
    state: Mutex<State>,
}

struct State {
    traffic: Traffic,
    gate: Gate,
    /// When the latest packet arrived at its pod, or will. The radio link's heartbeats do not count.
    last_busy: Instant,
}

struct Delayed {
    departure: Instant,
    to: PodIndex,
    packet: Vec<u8>,
}

impl Switch {
    pub fn start(pods: &Pods, delay: Duration) -> Self {
        let state = State { traffic: Traffic::default(), gate: Gate::default(), last_busy: Instant::now() };
        let shared = Arc::new(Shared { stacks: pods.0.clone(), delay, state: Mutex::new(state) });
        let switch = Self(shared.clone());
        thread::spawn(move || {
            let Err(error) = shared.pass_packets();
            events::exit_with_error(format!("the switch between the functions failed: {error}."));
        });
        switch
    }

    pub fn take_traffic(&self) -> BTreeMap<Link, Counts> {
        self.0.state().traffic.take()
    }

    pub fn quiet_for(&self) -> Duration {
        self.0.state().last_busy.elapsed()
    }

    /// How many new UEs have found their cell, and wait for `release_ues`.
    pub fn ready_ues(&self) -> usize {
        self.0.state().gate.ready_ues()
    }

    /// Gives the new UEs, which are in that pod, their cell's system information.
    pub fn release_ues(&self, ues: &Stack) -> io::Result<()> {
        let packets = self.0.state().gate.release();
        packets.iter().try_for_each(|packet| (&ues.wire).write_all(packet))
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("panics abort")
    }

    fn pass_packets(&self) -> io::Result<std::convert::Infallible> {
        clock::wake_punctually();
        let mut wires: Vec<_> =
            self.stacks.iter().map(|stack| PollFd::new(&stack.wire, PollFlags::IN)).collect();
        let mut buffer = vec![0; VIRTIO_HEADER_BYTES + LARGEST_PACKET_BYTES];
        // Every packet has the same delay, so these are in the order of their departures.
        let mut delayed: VecDeque<Delayed> = VecDeque::new();
        loop {
            let wait = delayed.front().map(|next| next.departure.saturating_duration_since(Instant::now()));
            let timeout = wait.map(Timespec::try_from).transpose().map_err(io::Error::other)?;
            rustix::io::retry_on_intr(|| poll(&mut wires, timeout.as_ref()))?;
            while let Some(due) = delayed.pop_front_if(|next| next.departure <= Instant::now()) {
                self.deliver(due.to, &due.packet)?;
            }
            for (from, wire) in wires.iter().enumerate() {
                if !wire.revents().is_empty() {
                    self.take_turn(from, &mut buffer, &mut delayed)?;
                }
            }
        }
    }

    /// Passes on the packets that one pod has sent.
    fn take_turn(
        &self,
        from: PodIndex,
        buffer: &mut [u8],
        delayed: &mut VecDeque<Delayed>,
    ) -> io::Result<()> {
        for _ in 0..MOST_PACKETS_IN_A_TURN {
            let length = match (&self.stacks[from].wire).read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                length => length?,
            };
            let packet = &buffer[..length];
            let Some(to) = self.inspect(from, packet) else { continue };
            let delay = self.delay_between(from, to);
            if delay.is_zero() {
                self.deliver(to, packet)?;
            } else {
                delayed.push_back(Delayed { departure: Instant::now() + delay, to, packet: packet.into() });
            }
        }
        Ok(())
    }

    /// Counts a packet, and says which pod gets it. One that cannot be read goes nowhere.
    fn inspect(&self, from: PodIndex, packet: &[u8]) -> Option<PodIndex> {
        let sliced = SlicedPacket::from_ip(packet.get(VIRTIO_HEADER_BYTES..)?).ok()?;
        let Some(NetSlice::Ipv4(ip)) = &sliced.net else { return None };
        let to = self.stacks.iter().position(|stack| stack.pod.address == ip.header().destination_addr())?;
        let link = |interface| Link { caller: from, callee: to, interface };

        let mut state = self.state();
        let mut is_passed = true;
        match &sliced.transport {
            Some(TransportSlice::Tcp(segment)) => state.traffic.count_segment(from, to, segment),
            Some(TransportSlice::Udp(udp))
                if [udp.source_port(), udp.destination_port()].contains(&radio::PORT) =>
            {
                if udp.source_port() == radio::PORT {
                    is_passed = state.gate.lets_pass(udp.destination_port(), udp.payload(), packet);
                }
                if !radio::is_signalling(udp.payload()) {
                    return Some(to);
                }
            }
            Some(TransportSlice::Udp(udp)) if udp.destination_port() == PFCP_PORT => {
                state.traffic.count_plain(link(Interface::N4), udp.payload().len());
            }
            _ => {
                let is_sctp = ip.payload().ip_number == IpNumber::SCTP;
                let interface = if is_sctp { Interface::N2 } else { Interface::Other };
                state.traffic.count_plain(link(interface), ip.payload().payload.len());
            }
        }
        state.last_busy = state.last_busy.max(Instant::now() + self.delay_between(from, to));
        is_passed.then_some(to)
    }

    fn delay_between(&self, from: PodIndex, to: PodIndex) -> Duration {
        let is_within_core = self.stacks[from].pod.is_in_core && self.stacks[to].pod.is_in_core;
        if is_within_core { self.delay } else { Duration::ZERO }
    }

    fn deliver(&self, to: PodIndex, packet: &[u8]) -> io::Result<()> {
        (&self.stacks[to].wire).write_all(packet)
    }
}
