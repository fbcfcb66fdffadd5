//! Follows one direction of a TCP connection, and tells the bytes of TLS 1.3 from all others.

use std::collections::BTreeMap;

const HEADER_BYTES: usize = 5;
/// RFC 8446, section 5.2.
const LONGEST_RECORD_BYTES: usize = (1 << 14) + 256;

// The types of record.
const CHANGE_CIPHER_SPEC: u8 = 20;
const ALERT: u8 = 21;
const HANDSHAKE: u8 = 22;
const ENCRYPTED: u8 = 23;

const SERVER_HELLO: u8 = 2;
/// The start of the random value that makes a ServerHello a HelloRetryRequest (RFC 8446, section 4.1.3).
const HELLO_RETRY: [u8; 8] = [0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11];
const PRE_SHARED_KEY: u16 = 41;
const KEY_SHARE: u16 = 51;

/// What some segments have added to a direction. A retransmitted byte counts once.
#[derive(Debug, Default, PartialEq)]
pub struct Seen {
    pub payload_bytes: u64,
    /// Those that are no part of a TLS record.
    pub plain_bytes: u64,
    pub server_hellos: Vec<ServerHello>,
}

#[derive(Debug, Default, PartialEq)]
pub struct ServerHello {
    pub is_retry: bool,
    pub is_resumed: bool,
    pub group: Option<u16>,
}

pub struct Direction {
    next_sequence_number: u32,
    /// Segments that came before their turn, by sequence number.
    early: BTreeMap<u32, Vec<u8>>,
    /// The start of a record whose end has yet to come.
    unfinished: Vec<u8>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Opening,
    /// Handshake records may still come in the clear.
    Greeting,
    Encrypted,
    /// Something other than TLS has been sent, and nothing after it counts as TLS.
    Plain,
}

impl Direction {
    pub fn after_syn(sequence_number: u32) -> Self {
        let next_sequence_number = sequence_number.wrapping_add(1);
        Self { next_sequence_number, early: BTreeMap::new(), unfinished: Vec::new(), stage: Stage::Opening }
    }

    pub fn add(&mut self, sequence_number: u32, payload: &[u8]) -> Seen {
        let mut seen = Seen::default();
        if !self.take_if_due(sequence_number, payload, &mut seen) {
            let kept = self.early.entry(sequence_number).or_default();
            if payload.len() > kept.len() {
                *kept = payload.into();
            }
            return seen;
        }
        for (number, segment) in std::mem::take(&mut self.early) {
            if !self.take_if_due(number, &segment, &mut seen) {
                self.early.insert(number, segment);
            }
        }
        seen
    }

    /// Reads what is new in a segment. False if bytes before it are still missing.
    fn take_if_due(&mut self, sequence_number: u32, payload: &[u8], seen: &mut Seen) -> bool {
        let behind = self.next_sequence_number.wrapping_sub(sequence_number).cast_signed();
        let Ok(known_bytes) = usize::try_from(behind) else { return payload.is_empty() };
        let new = payload.get(known_bytes..).unwrap_or_default();
        self.next_sequence_number = self.next_sequence_number.wrapping_add(new.len() as u32);
        seen.payload_bytes += new.len() as u64;
        self.unfinished.extend(new);
        self.read_records(seen);
        true
    }

    fn read_records(&mut self, seen: &mut Seen) {
        let bytes = std::mem::take(&mut self.unfinished);
        let mut rest = bytes.as_slice();
        while self.stage != Stage::Plain {
            let Some(&[kind, major_version, _, high, low]) = rest.first_chunk::<HEADER_BYTES>() else {
                break;
            };
            let length = usize::from(u16::from_be_bytes([high, low]));
            if major_version != 3 || !self.allows(kind, length) {
                self.stage = Stage::Plain;
                break;
            }
            let Some(content) = rest.get(HEADER_BYTES..HEADER_BYTES + length) else { break };
            self.read_record(kind, content, seen);
            rest = &rest[HEADER_BYTES + length..];
        }
        if self.stage == Stage::Plain {
            seen.plain_bytes += rest.len() as u64;
        } else {
            self.unfinished = rest.into();
        }
    }

    fn allows(&self, kind: u8, length: usize) -> bool {
        let is_in_turn = match (kind, self.stage) {
            (HANDSHAKE, Stage::Opening | Stage::Greeting) => true,
            (ALERT, Stage::Opening | Stage::Greeting) => length == 2,
            (CHANGE_CIPHER_SPEC, Stage::Greeting) => length == 1,
            (ENCRYPTED, Stage::Greeting | Stage::Encrypted) => true,
            _ => false,
        };
        is_in_turn && length <= LONGEST_RECORD_BYTES
    }

    fn read_record(&mut self, kind: u8, content: &[u8], seen: &mut Seen) {
        self.stage = if kind == ENCRYPTED { Stage::Encrypted } else { Stage::Greeting };
        if kind == HANDSHAKE {
            seen.server_hellos.extend(ServerHello::parse(content));
        }
    }
}

impl ServerHello {
    /// `None` unless the record begins with a ServerHello. A long key share may go on in the next record.
    fn parse(mut record: &[u8]) -> Option<Self> {
        let type_length_and_version = record.split_off(..6)?;
        let [SERVER_HELLO, 0, _, _, 3, 3] = type_length_and_version else { return None };
        let random = record.split_off(..32)?;
        let session_id_bytes = usize::from(*record.split_off_first()?);
        let cipher_compression_and_length_bytes = 5;
        record.split_off(..session_id_bytes + cipher_compression_and_length_bytes)?;

        let mut hello = Self { is_retry: random.starts_with(&HELLO_RETRY), ..Self::default() };
        while let Some(extension) = take_u16(&mut record) {
            let length = usize::from(take_u16(&mut record)?);
            let mut content = record.split_off(..length.min(record.len()))?;
            match extension {
                PRE_SHARED_KEY => hello.is_resumed = true,
                KEY_SHARE => hello.group = take_u16(&mut content),
                _ => {}
            }
        }
        Some(hello)
    }
}

fn take_u16(bytes: &mut &[u8]) -> Option<u16> {
    Some(u16::from_be_bytes(bytes.split_off(..2)?.try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HTTP2: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

    fn record(kind: u8, content: &[u8]) -> Vec<u8> {
        [&[kind, 3, 3], &(content.len() as u16).to_be_bytes()[..], content].concat()
    }

    fn server_hello(random_start: [u8; 8], extensions: &[u8]) -> Vec<u8> {
        let head = [SERVER_HELLO, 0, 0, 0, 3, 3];
        let session_id_to_length = [2, 9, 9, 0x13, 1, 0, 0, 0];
        record(HANDSHAKE, &[&head[..], &random_start, &[0; 24], &session_id_to_length, extensions].concat())
    }

    fn servers_flights() -> Vec<u8> {
        let retry = server_hello(HELLO_RETRY, &[0, 51, 0, 2, 0, 23]);
        let hello = server_hello([1; 8], &[0, 43, 0, 2, 3, 4, 0, 51, 0, 5, 2, 1, 0, 1, 7, 0, 41, 0, 2, 0, 0]);
        [retry, record(CHANGE_CIPHER_SPEC, &[1]), hello, record(ENCRYPTED, &[5; 9000])].concat()
    }

    fn plain_bytes_of(stream: &[u8]) -> u64 {
        Direction::after_syn(0).add(1, stream).plain_bytes
    }

    #[test]
    fn tls_has_no_plain_bytes_however_it_is_cut_repeated_and_reordered() {
        let stream = servers_flights();
        let mut random = fastrand::Rng::with_seed(21);
        for _ in 0..200 {
            let syn = random.u32(..u32::MAX - 20_000);
            let size = random.usize(1..1500);
            let mut segments: Vec<_> = stream.chunks(size).enumerate().collect();
            segments.extend_from_within(..random.usize(..segments.len()));
            random.shuffle(&mut segments);

            let mut direction = Direction::after_syn(syn);
            let mut total = Seen::default();
            for (index, segment) in segments {
                let seen = direction.add(syn + 1 + (index * size) as u32, segment);
                total.payload_bytes += seen.payload_bytes;
                total.plain_bytes += seen.plain_bytes;
                total.server_hellos.extend(seen.server_hellos);
            }
            let server_hellos = vec![
                ServerHello { is_retry: true, is_resumed: false, group: Some(23) },
                ServerHello { is_retry: false, is_resumed: true, group: Some(0x201) },
            ];
            assert_eq!(total, Seen { payload_bytes: stream.len() as u64, plain_bytes: 0, server_hellos });
        }
    }

    #[test]
    fn every_byte_that_is_not_tls_is_plain() {
        assert_eq!(plain_bytes_of(HTTP2), 24);
        assert_eq!(plain_bytes_of(&[&servers_flights(), HTTP2].concat()), 24);
        // Nothing is encrypted before a handshake, and no handshake record is in the clear after one.
        assert_eq!(plain_bytes_of(&record(ENCRYPTED, HTTP2)), 29);
        assert_eq!(plain_bytes_of(&[servers_flights(), record(HANDSHAKE, HTTP2)].concat()), 29);
    }
}
