//! Follows each handshake's packets through this host's programs.
//!
//! A client waits for four packets in turn: its SYN, the SYN-ACK, the last segment of its ClientHello, and the
//! last segment of the server's flight. Only their time is added up, since the others travel beside them.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddrV4;

use serde::Serialize;

use super::packet::{Leg, Segment, Sighting};
use crate::clock;

/// Some clients send this record by itself, before the server's flight is complete.
const CHANGE_CIPHER_SPEC_BYTES: usize = 6;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
enum Element {
    Ue,
    Gnb,
    Upf,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Row {
    connection_id: i64,
    element: Element,
    forwarding_ms: f64,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Sender {
    Client,
    Server,
}

/// A segment is known by its sender and the sequence number at its end.
type SegmentKey = (Sender, u32);

/// One segment's way through this host's programs.
#[derive(Default)]
struct Journey {
    checksum: u16,
    /// `None` unless a program has the segment now.
    entered: Option<Arrival>,
    spent_ns: BTreeMap<Element, i64>,
}

/// How and when a segment entered a program.
struct Arrival {
    leg: Leg,
    time_ns: i64,
}

#[derive(Default)]
struct Handshake {
    connection_id: Option<i64>,
    journeys: HashMap<SegmentKey, Journey>,
    syn_end: u32,
    syn_ack_end: Option<u32>,
    hello_end: Option<u32>,
    has_retransmitted: bool,
}

/// The handshakes under way, by the client's address and the server's.
#[derive(Default)]
pub struct Handshakes(HashMap<(SocketAddrV4, SocketAddrV4), Handshake>);

impl Handshakes {
    /// Adds a sighting to its handshake, and returns that handshake's rows once the client's Finished appears.
    ///
    /// A handshake that had a retransmission gives no rows.
    pub fn note(&mut self, sighting: &Sighting) -> Vec<Row> {
        let segment = &sighting.segment;
        if !segment.is_syn && segment.payload_bytes == 0 {
            return Vec::new();
        }
        let onward = (segment.source, segment.destination);
        let back = (segment.destination, segment.source);
        let is_clients_syn = segment.is_syn && segment.acknowledges.is_none();
        // The same SYN is seen on every leg, and only its first sighting starts a handshake.
        if is_clients_syn && self.0.get(&onward).is_none_or(|known| known.syn_end != segment.end) {
            self.0.insert(onward, Handshake { syn_end: segment.end, ..Handshake::default() });
        }
        if let Some(handshake) = self.0.get_mut(&back) {
            handshake.note(Sender::Server, sighting);
        } else if let Some(handshake) = self.0.get_mut(&onward) {
            if handshake.is_finished_by(segment) {
                let rows = handshake.rows(segment).unwrap_or_default();
                self.0.remove(&onward);
                return rows;
            }
            handshake.note(Sender::Client, sighting);
        }
        Vec::new()
    }
}

impl Handshake {
    fn note(&mut self, sender: Sender, sighting: &Sighting) {
        let segment = &sighting.segment;
        match sender {
            Sender::Server if segment.is_syn => self.syn_ack_end = Some(segment.end),
            // The server speaks only once it has the whole ClientHello.
            Sender::Server => self.hello_end = self.hello_end.or(segment.acknowledges),
            Sender::Client => self.connection_id = self.connection_id.or(segment.connection_id),
        }
        let new_journey = || Journey { checksum: segment.checksum, ..Journey::default() };
        let journey = self.journeys.entry((sender, segment.end)).or_insert_with(new_journey);
        self.has_retransmitted |= journey.checksum != segment.checksum;
        if sighting.enters {
            journey.entered = Some(Arrival { leg: sighting.leg, time_ns: sighting.time_ns });
        } else if let Some(arrival) = journey.entered.take() {
            let element = Element::between(arrival.leg, sighting.leg);
            *journey.spent_ns.entry(element).or_default() += sighting.time_ns - arrival.time_ns;
        }
    }

    fn is_finished_by(&self, from_client: &Segment) -> bool {
        let is_new = !self.journeys.contains_key(&(Sender::Client, from_client.end));
        self.hello_end.is_some() && is_new && from_client.payload_bytes > CHANGE_CIPHER_SPEC_BYTES
    }

    fn rows(&self, finished: &Segment) -> Option<Vec<Row>> {
        if self.has_retransmitted {
            return None;
        }
        let awaited = [
            (Sender::Client, self.syn_end),
            (Sender::Server, self.syn_ack_end?),
            (Sender::Client, self.hello_end?),
            (Sender::Server, finished.acknowledges?),
        ];
        let mut total_ns: BTreeMap<Element, i64> = BTreeMap::new();
        for key in awaited {
            let journey = self.journeys.get(&key).filter(|journey| journey.entered.is_none())?;
            for (&element, spent_ns) in &journey.spent_ns {
                *total_ns.entry(element).or_default() += spent_ns;
            }
        }
        let connection_id = self.connection_id?;
        let row = |(element, ns)| Row { connection_id, element, forwarding_ms: clock::in_ms(ns) };
        Some(total_ns.into_iter().map(row).collect())
    }
}

impl Element {
    /// The element that takes a packet from one leg and puts it on the other.
    fn between(from: Leg, to: Leg) -> Self {
        match (from, to) {
            (Leg::Tun, Leg::Radio) | (Leg::Radio, Leg::Tun) => Self::Ue,
            (Leg::Radio, _) | (_, Leg::Radio) => Self::Gnb,
            _ => Self::Upf,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: i64 = 1_000_000;

    fn segment(sender: Sender, end: u32, acknowledges: Option<u32>, payload_bytes: usize) -> Segment {
        let mut ends = ["10.45.0.2:5000".parse().unwrap(), "10.45.0.3:443".parse().unwrap()];
        if sender == Sender::Server {
            ends.reverse();
        }
        let [source, destination] = ends;
        let connection_id = (end == 1001).then_some(77);
        let is_syn = payload_bytes == 0;
        Segment { source, destination, is_syn, end, acknowledges, payload_bytes, checksum: 1, connection_id }
    }

    /// A ClientHello and a flight of two segments each. Each segment comes with how many ms a program keeps it.
    fn handshake() -> Vec<(Segment, i64)> {
        vec![
            (segment(Sender::Client, 1, None, 0), 1),
            (segment(Sender::Server, 501, Some(1), 0), 2),
            (segment(Sender::Client, 1001, Some(501), 1000), 100),
            (segment(Sender::Client, 1201, Some(501), 200), 4),
            (segment(Sender::Server, 1501, Some(1201), 1000), 200),
            (segment(Sender::Client, 1207, Some(1501), CHANGE_CIPHER_SPEC_BYTES), 300),
            (segment(Sender::Server, 1801, Some(1207), 300), 8),
            (segment(Sender::Client, 1265, Some(1801), 58), 400),
        ]
    }

    /// `programs` are the legs on which each segment enters and leaves each of the host's programs.
    fn rows_of(segments: Vec<(Segment, i64)>, programs: &[(Leg, Leg)]) -> Vec<(Element, f64)> {
        let mut handshakes = Handshakes::default();
        let mut rows = Vec::new();
        let mut time_ns = 0;
        for (segment, kept_ms) in segments {
            for &(from, to) in programs {
                for (leg, enters, after_ms) in [(from, true, 1000), (to, false, kept_ms)] {
                    time_ns += after_ms * MS;
                    rows.extend(handshakes.note(&Sighting {
                        time_ns,
                        leg,
                        enters,
                        segment: segment.clone(),
                    }));
                }
            }
        }
        assert!(handshakes.0.is_empty());
        assert!(rows.iter().all(|row| row.connection_id == 77));
        rows.into_iter().map(|row| (row.element, row.forwarding_ms)).collect()
    }

    #[test]
    fn only_the_four_awaited_packets_count() {
        assert_eq!(rows_of(handshake(), &[(Leg::Tun, Leg::Radio)]), [(Element::Ue, 15.0)]);
    }

    #[test]
    fn a_gnb_beside_the_upf_is_passed_twice_and_kept_apart_from_it() {
        let programs = [(Leg::Radio, Leg::Gtp), (Leg::Gtp, Leg::Gtp), (Leg::Gtp, Leg::Radio)];
        assert_eq!(rows_of(handshake(), &programs), [(Element::Gnb, 30.0), (Element::Upf, 15.0)]);
    }

    #[test]
    fn a_handshake_with_a_retransmission_gives_no_rows() {
        let mut segments = handshake();
        segments.insert(1, (Segment { checksum: 2, ..segments[0].0.clone() }, 1));
        assert_eq!(rows_of(segments, &[(Leg::Tun, Leg::Radio)]), []);
    }
}
