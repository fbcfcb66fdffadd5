//! Counts what crosses between the pods, by caller, callee and interface.

use std::collections::{BTreeMap, HashMap};

use etherparse::TcpSlice;
use serde::Serialize;

use super::tls_records::{Direction, Seen};
use crate::algorithms::KeyExchange;

const NGAP_PORT: u16 = 38412;

/// A pod, by its place in the job's list.
pub type PodIndex = usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Interface {
    /// All TCP other than N2's, at whichever port.
    Sbi,
    N2,
    /// PFCP, between the SMF and the UPF.
    N4,
    /// Anything else but the radio link.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    /// The pod that opened the connection, or else the one that sent the packet.
    pub caller: PodIndex,
    pub callee: PodIndex,
    pub interface: Interface,
}

#[derive(Default)]
pub struct Counts {
    pub connections: u64,
    pub handshakes: u64,
    pub resumed: u64,
    pub hello_retries: u64,
    /// Above TCP or UDP, in both directions. SCTP's include its headers.
    pub payload_bytes: u64,
    pub plain_bytes: u64,
    /// `None` unless every handshake had the same key exchange, and the agent knows it.
    pub negotiated_kem: Option<&'static str>,
}

/// One direction of a TCP connection.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Flow {
    from: (PodIndex, u16),
    to: (PodIndex, u16),
}

struct Followed {
    link: Link,
    first_sequence_number: u32,
    direction: Direction,
}

#[derive(Default)]
pub struct Traffic {
    flows: HashMap<Flow, Followed>,
    counts: BTreeMap<Link, Counts>,
}

impl Traffic {
    pub fn count_segment(&mut self, from: PodIndex, to: PodIndex, segment: &TcpSlice) {
        let flow = Flow { from: (from, segment.source_port()), to: (to, segment.destination_port()) };
        if segment.syn() {
            self.open(flow, segment);
        }
        let Some(followed) = self.flows.get_mut(&flow).filter(|_| !segment.syn()) else {
            let link = Link { caller: from, callee: to, interface: Interface::Sbi };
            return self.count_plain(link, segment.payload().len());
        };
        let seen = followed.direction.add(segment.sequence_number(), segment.payload());
        if seen.payload_bytes > 0 {
            self.counts.entry(followed.link).or_default().add(seen);
        }
    }

    /// Counts bytes that nothing shows to be TLS.
    pub fn count_plain(&mut self, link: Link, bytes: usize) {
        if bytes > 0 {
            let seen = Seen { payload_bytes: bytes as u64, plain_bytes: bytes as u64, ..Seen::default() };
            self.counts.entry(link).or_default().add(seen);
        }
    }

    /// What has crossed since the last call.
    pub fn take(&mut self) -> BTreeMap<Link, Counts> {
        std::mem::take(&mut self.counts)
    }

    fn open(&mut self, flow: Flow, syn: &TcpSlice) {
        let first_sequence_number = syn.sequence_number();
        if self.flows.get(&flow).is_some_and(|known| known.first_sequence_number == first_sequence_number) {
            return;
        }
        let is_answer = syn.ack();
        let ((caller, _), (callee, port)) =
            if is_answer { (flow.to, flow.from) } else { (flow.from, flow.to) };
        let interface = if port == NGAP_PORT { Interface::N2 } else { Interface::Sbi };
        let link = Link { caller, callee, interface };
        if is_answer {
            self.counts.entry(link).or_default().connections += 1;
        }
        let direction = Direction::after_syn(first_sequence_number);
        self.flows.insert(flow, Followed { link, first_sequence_number, direction });
    }
}

impl Counts {
    fn add(&mut self, seen: Seen) {
        self.payload_bytes += seen.payload_bytes;
        self.plain_bytes += seen.plain_bytes;
        for hello in seen.server_hellos {
            if hello.is_retry {
                self.hello_retries += 1;
                continue;
            }
            self.handshakes += 1;
            self.resumed += u64::from(hello.is_resumed);
            let kem = hello.group.and_then(KeyExchange::name_of);
            let is_like_the_earlier = self.handshakes == 1 || kem == self.negotiated_kem;
            self.negotiated_kem = if is_like_the_earlier { kem } else { None };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tls_records::ServerHello;
    use super::*;

    const X25519: u16 = 29;
    const P_256: u16 = 23;

    fn kem_of_a_link_with(groups: &[u16]) -> Option<&'static str> {
        let hello_with = |&group| ServerHello { group: Some(group), ..ServerHello::default() };
        let mut counts = Counts::default();
        counts.add(Seen { server_hellos: groups.iter().map(hello_with).collect(), ..Seen::default() });
        counts.negotiated_kem
    }

    #[test]
    fn later_handshakes_do_not_hide_one_with_another_key_exchange() {
        assert_eq!(kem_of_a_link_with(&[X25519, X25519]), Some("X25519"));
        assert_eq!(kem_of_a_link_with(&[P_256, X25519, X25519]), None);
    }
}
