//! Finds the TCP segment in a captured packet, whichever leg of the user plane it is on.

use std::net::{Ipv4Addr, SocketAddrV4};

use super::capture::Frame;
use crate::handshake::connection_id;

const TCP: u8 = 6;
const UDP: u8 = 17;
const UDP_HEADER_BYTES: usize = 8;
const SYN: u8 = 0x02;
const ACK: u8 = 0x10;

/// GTP-U, between the gNB and the UPF (3GPP TS 29.281).
const GTP_PORT: u16 = 2152;
const GTP_USER_DATA: u8 = 0xff;
const GTP_OPTIONAL_FIELD_FLAGS: u8 = 0x07;
const GTP_EXTENSION_FLAG: u8 = 0x04;
const GTP_HEADER_BYTES: usize = 8;
const GTP_LONG_HEADER_BYTES: usize = 12;

/// UERANSIM's stand-in for the radio, between a UE and the gNB (its `lib/rls/rls_pdu.cpp`).
const RADIO_PORT: u16 = 4997;
const RADIO_MESSAGE_TYPE_OFFSET: usize = 4;
const RADIO_TRANSMISSION: u8 = 6;
const RADIO_CONTENT_TYPE_OFFSET: usize = 13;
const RADIO_USER_DATA: u8 = 2;
const RADIO_HEADER_BYTES: usize = 26;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leg {
    /// Unwrapped, on a TUN device: at a UE, or on the UPF's far side.
    Tun,
    Radio,
    Gtp,
}

/// A TCP segment, seen as it enters or leaves a program.
#[derive(Debug, PartialEq)]
pub struct Sighting {
    pub time_ns: i64,
    pub leg: Leg,
    /// Whether the packet is on its way into a program, and not out of one.
    pub enters: bool,
    pub segment: Segment,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    pub source: SocketAddrV4,
    pub destination: SocketAddrV4,
    pub is_syn: bool,
    /// The sequence number that acknowledges the whole of this segment.
    pub end: u32,
    /// A connection's first segment has none.
    pub acknowledges: Option<u32>,
    pub payload_bytes: usize,
    /// It covers TCP's timestamp, so it tells a segment from its retransmission.
    pub checksum: u16,
    /// Meaningful only in the segment that starts a ClientHello.
    pub connection_id: Option<i64>,
}

struct Ipv4Packet<'a> {
    source: Ipv4Addr,
    destination: Ipv4Addr,
    protocol: u8,
    /// As far as it was captured.
    payload: &'a [u8],
    payload_bytes: usize,
}

impl Sighting {
    pub fn of(frame: &Frame) -> Option<Self> {
        let time_ns = frame.time_ns;
        let outer = Ipv4Packet::parse(frame.bytes)?;
        if frame.is_on_a_tun_device && outer.protocol == TCP {
            // What the kernel sends out of a TUN device, the program that holds the device reads.
            let segment = Segment::parse(&outer)?;
            return Some(Self { time_ns, leg: Leg::Tun, enters: frame.is_outgoing, segment });
        }
        let (leg, inner) = unwrapped(&outer)?;
        let segment = Segment::parse(&Ipv4Packet::parse(inner)?)?;
        Some(Self { time_ns, leg, enters: !frame.is_outgoing, segment })
    }
}

/// The IP packet inside a tunnel's datagram, and which leg that tunnel is.
fn unwrapped<'a>(outer: &Ipv4Packet<'a>) -> Option<(Leg, &'a [u8])> {
    if outer.protocol != UDP {
        return None;
    }
    let ports = [u16_at(outer.payload, 0)?, u16_at(outer.payload, 2)?];
    let datagram = outer.payload.get(UDP_HEADER_BYTES..)?;
    if ports.contains(&GTP_PORT) {
        Some((Leg::Gtp, inside_gtp(datagram)?))
    } else if ports.contains(&RADIO_PORT) {
        Some((Leg::Radio, inside_radio_message(datagram)?))
    } else {
        None
    }
}

fn inside_gtp(datagram: &[u8]) -> Option<&[u8]> {
    let &[flags, message_type] = datagram.first_chunk()?;
    if message_type != GTP_USER_DATA {
        return None;
    }
    if flags & GTP_OPTIONAL_FIELD_FLAGS == 0 {
        return datagram.get(GTP_HEADER_BYTES..);
    }
    // The header and each extension end with the type of the next extension.
    // Each extension starts with its length in 4-byte words.
    let mut end = GTP_LONG_HEADER_BYTES;
    while flags & GTP_EXTENSION_FLAG != 0 && *datagram.get(end - 1)? != 0 {
        let words = datagram.get(end).filter(|&&words| words > 0)?;
        end += 4 * usize::from(*words);
    }
    datagram.get(end..)
}

fn inside_radio_message(datagram: &[u8]) -> Option<&[u8]> {
    let is_user_data = *datagram.get(RADIO_MESSAGE_TYPE_OFFSET)? == RADIO_TRANSMISSION
        && *datagram.get(RADIO_CONTENT_TYPE_OFFSET)? == RADIO_USER_DATA;
    datagram.get(RADIO_HEADER_BYTES..).filter(|_| is_user_data)
}

impl<'a> Ipv4Packet<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let version = bytes.first()? >> 4;
        let fragment_offset = u16_at(bytes, 6)? & 0x1fff;
        if version != 4 || fragment_offset != 0 {
            return None;
        }
        let header_bytes = 4 * usize::from(bytes[0] & 0x0f);
        Some(Self {
            source: u32_at(bytes, 12)?.into(),
            destination: u32_at(bytes, 16)?.into(),
            protocol: *bytes.get(9)?,
            payload: bytes.get(header_bytes..)?,
            payload_bytes: usize::from(u16_at(bytes, 2)?).checked_sub(header_bytes)?,
        })
    }
}

impl Segment {
    fn parse(packet: &Ipv4Packet) -> Option<Self> {
        if packet.protocol != TCP {
            return None;
        }
        let tcp = packet.payload;
        let header_bytes = 4 * usize::from(tcp.get(12)? >> 4);
        let flags = *tcp.get(13)?;
        let is_syn = flags & SYN != 0;
        let payload_bytes = packet.payload_bytes.checked_sub(header_bytes)?;
        Some(Self {
            source: SocketAddrV4::new(packet.source, u16_at(tcp, 0)?),
            destination: SocketAddrV4::new(packet.destination, u16_at(tcp, 2)?),
            is_syn,
            end: u32_at(tcp, 4)?.wrapping_add(payload_bytes as u32 + u32::from(is_syn)),
            acknowledges: u32_at(tcp, 8).filter(|_| flags & ACK != 0),
            payload_bytes,
            checksum: u16_at(tcp, 16)?,
            connection_id: tcp.get(header_bytes..).and_then(connection_id),
        })
    }
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ipv4(protocol: u8, payload: &[u8]) -> Vec<u8> {
        let length = (20 + payload.len() as u16).to_be_bytes();
        let header = [0x45, 0, length[0], length[1], 0, 0, 0x40, 0, 64, protocol, 0, 0];
        [&header[..], &[10, 45, 0, 2, 10, 45, 0, 3], payload].concat()
    }

    /// From port 258 to 772, with sequence number 100 and 5 bytes, acknowledging 7.
    fn inner() -> Vec<u8> {
        let header = [1, 2, 3, 4, 0, 0, 0, 100, 0, 0, 0, 7, 0x50, ACK, 0, 0, 0xab, 0xcd, 0, 0];
        ipv4(TCP, &[&header[..], b"hello"].concat())
    }

    fn over_udp(port: u16, header: &[u8]) -> Vec<u8> {
        ipv4(UDP, &[&[9, 9][..], &port.to_be_bytes(), &[0; 4], header, &inner()].concat())
    }

    fn radio_header(content_type: u8) -> Vec<u8> {
        [&[3, 3, 3, 0, RADIO_TRANSMISSION][..], &[0; 8], &[content_type], &[0; 12]].concat()
    }

    fn sighted(bytes: &[u8], is_on_a_tun_device: bool) -> Option<Sighting> {
        Sighting::of(&Frame { time_ns: 0, is_outgoing: true, is_on_a_tun_device, bytes })
    }

    const GTP_WITH_AN_EXTENSION: [u8; 16] = [0x34, 0xff, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0x85, 1, 0x10, 9, 0];

    #[test]
    fn every_leg_gives_the_same_segment() {
        let on_tun = sighted(&inner(), true).unwrap();
        assert_eq!((on_tun.leg, on_tun.enters), (Leg::Tun, true));
        assert_eq!(on_tun.segment.source, "10.45.0.2:258".parse().unwrap());
        assert_eq!((on_tun.segment.end, on_tun.segment.acknowledges), (105, Some(7)));
        for (leg, packet) in [
            (Leg::Gtp, over_udp(GTP_PORT, &[0x30, 0xff, 0, 0, 0, 0, 0, 1])),
            (Leg::Gtp, over_udp(GTP_PORT, &GTP_WITH_AN_EXTENSION)),
            (Leg::Radio, over_udp(RADIO_PORT, &radio_header(RADIO_USER_DATA))),
        ] {
            let expected = Sighting { time_ns: 0, leg, enters: false, segment: on_tun.segment.clone() };
            assert_eq!(sighted(&packet, false), Some(expected));
        }
    }

    #[test]
    fn other_traffic_is_passed_over() {
        assert_eq!(sighted(&inner(), false), None, "TCP on the LAN, such as SSH");
        assert_eq!(sighted(&over_udp(RADIO_PORT, &radio_header(1)), false), None, "signalling");
        assert_eq!(sighted(&over_udp(53, &[]), false), None);
    }

    #[test]
    fn no_cut_or_damaged_packet_causes_a_panic() {
        let whole = over_udp(GTP_PORT, &GTP_WITH_AN_EXTENSION);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut packet = whole[..random.usize(1..=whole.len())].to_vec();
            let place = random.usize(..packet.len());
            packet[place] = random.u8(..);
            let payload_bytes =
                sighted(&packet, random.bool()).map_or(0, |sighting| sighting.segment.payload_bytes);
            assert!(payload_bytes < 1 << 16);
        }
    }
}
