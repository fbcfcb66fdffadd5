//! The sizes of the handshake messages that this thread's connection sends and receives. rustls does not say.
//!
//! Whatever sees the messages in the clear reports them here: the socket's owner for the hellos,
//! `record_tap` for encrypted records, and `quic::session` for QUIC.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

const HEADER_BYTES: usize = 4;
/// A hello's header, its version, and the first 8 bytes of its random.
const OPENING_BYTES: usize = 14;

thread_local! {
    /// `None` unless this thread is in a handshake whose messages are wanted.
    static STREAMS: RefCell<Option<[Stream; 2]>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy)]
pub enum Direction {
    Sent,
    Received,
}

/// The messages of TLS 1.3, in the order in which they may come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Message {
    /// The first of two, which a HelloRetryRequest answered.
    #[serde(rename = "ClientHello (declined)")]
    DeclinedClientHello,
    HelloRetryRequest,
    ClientHello,
    ServerHello,
    /// It is no handshake message, but travels among them.
    ChangeCipherSpec,
    EncryptedExtensions,
    CertificateRequest,
    Certificate,
    CompressedCertificate,
    CertificateVerify,
    Finished,
}

impl Message {
    pub const ALL: [Self; 11] = [
        Self::DeclinedClientHello,
        Self::HelloRetryRequest,
        Self::ClientHello,
        Self::ServerHello,
        Self::ChangeCipherSpec,
        Self::EncryptedExtensions,
        Self::CertificateRequest,
        Self::Certificate,
        Self::CompressedCertificate,
        Self::CertificateVerify,
        Self::Finished,
    ];

    /// Looks up a `HandshakeType` of RFC 8446 or RFC 8879. A ticket follows the handshake, and so has none.
    fn of_type(code: u8) -> Option<Self> {
        match code {
            1 => Some(Self::ClientHello),
            2 => Some(Self::ServerHello),
            8 => Some(Self::EncryptedExtensions),
            11 => Some(Self::Certificate),
            13 => Some(Self::CertificateRequest),
            15 => Some(Self::CertificateVerify),
            20 => Some(Self::Finished),
            25 => Some(Self::CompressedCertificate),
            _ => None,
        }
    }

    /// What a hello turns out to have been, once a second one follows it.
    fn if_repeated(self) -> Option<Self> {
        match self {
            Self::ClientHello => Some(Self::DeclinedClientHello),
            Self::ServerHello => Some(Self::HelloRetryRequest),
            _ => None,
        }
    }
}

/// The bytes of each message that one end sent, with the messages' own headers.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Sizes([usize; Message::ALL.len()]);

impl Sizes {
    pub fn of(&self, message: Message) -> usize {
        self.0[message as usize]
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }

    pub fn add_all(&mut self, other: &Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            *ours += theirs;
        }
    }

    fn add(&mut self, message: Message, bytes: usize) {
        if let Some(earlier) = message.if_repeated() {
            self.0[earlier as usize] += std::mem::take(&mut self.0[message as usize]);
        }
        self.0[message as usize] += bytes;
    }
}

/// The messages of one handshake, as one end saw them.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Messages {
    pub sent: Sizes,
    pub received: Sizes,
}

impl Messages {
    /// Whether a client was asked for another key share, and the server then went on.
    pub fn had_retry(&self) -> bool {
        self.received.of(Message::HelloRetryRequest) > 0
    }
}

/// One direction's messages. They may be cut into pieces anywhere.
#[derive(Clone, Copy, Default)]
struct Stream {
    sizes: Sizes,
    header: [u8; HEADER_BYTES],
    header_filled: usize,
    body_left: usize,
    opening: [u8; OPENING_BYTES],
    opening_filled: usize,
}

impl Stream {
    fn add(&mut self, mut bytes: &[u8]) {
        fill(&mut self.opening, &mut self.opening_filled, bytes);
        loop {
            let skipped = self.body_left.min(bytes.len());
            self.body_left -= skipped;
            bytes = &bytes[skipped..];

            let copied = fill(&mut self.header, &mut self.header_filled, bytes);
            bytes = &bytes[copied..];
            if self.header_filled < HEADER_BYTES {
                return;
            }
            let [code, high, middle, low] = self.header;
            self.header_filled = 0;
            self.body_left = u32::from_be_bytes([0, high, middle, low]) as usize;
            if let Some(message) = Message::of_type(code) {
                self.sizes.add(message, HEADER_BYTES + self.body_left);
            }
        }
    }
}

/// Copies as many of `bytes` as fit behind the `filled` part of `buffer`, and returns their number.
fn fill(buffer: &mut [u8], filled: &mut usize, bytes: &[u8]) -> usize {
    let count = bytes.len().min(buffer.len() - *filled);
    buffer[*filled..][..count].copy_from_slice(&bytes[..count]);
    *filled += count;
    count
}

/// Begins a new handshake on this thread.
pub fn listen() {
    STREAMS.set(Some(Default::default()));
}

pub fn is_listening() -> bool {
    STREAMS.with_borrow(Option::is_some)
}

/// Adds the next bytes of one direction's handshake messages.
pub fn note(direction: Direction, bytes: &[u8]) {
    with_stream(direction, |stream| stream.add(bytes));
}

pub fn note_change_cipher_spec(direction: Direction) {
    with_stream(direction, |stream| stream.sizes.add(Message::ChangeCipherSpec, 1));
}

/// The first bytes of one direction's first message, once there are enough to identify a hello.
pub fn opening(direction: Direction) -> Option<[u8; OPENING_BYTES]> {
    with_stream(direction, |stream| (stream.opening_filled == OPENING_BYTES).then_some(stream.opening))?
}

pub fn so_far() -> Messages {
    let sizes = |direction| with_stream(direction, |stream| stream.sizes).unwrap_or_default();
    Messages { sent: sizes(Direction::Sent), received: sizes(Direction::Received) }
}

/// Stops listening, and returns the handshake's messages.
pub fn take() -> Messages {
    let messages = so_far();
    STREAMS.set(None);
    messages
}

fn with_stream<Output>(direction: Direction, work: impl FnOnce(&mut Stream) -> Output) -> Option<Output> {
    STREAMS.with_borrow_mut(|streams| Some(work(&mut streams.as_mut()?[direction as usize])))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(code: u8, body_bytes: usize) -> Vec<u8> {
        let mut message = (body_bytes as u32).to_be_bytes().to_vec();
        message[0] = code;
        message.resize(HEADER_BYTES + body_bytes, code);
        message
    }

    #[test]
    fn the_sizes_do_not_depend_on_where_the_stream_is_cut() {
        let flight =
            [message(2, 84), message(2, 1200), message(8, 0), message(11, 70_000), message(4, 9)].concat();
        let mut random = fastrand::Rng::with_seed(1);
        for longest_piece in [1, 3, 7, 2000, 100_000] {
            listen();
            let mut rest = &flight[..];
            while !rest.is_empty() {
                let (piece, later) = rest.split_at(random.usize(0..=longest_piece.min(rest.len())));
                note(Direction::Received, piece);
                rest = later;
            }
            assert_eq!(opening(Direction::Received).unwrap(), flight[..OPENING_BYTES]);
            let messages = take();
            assert!(messages.had_retry());
            assert_eq!(messages.received.0, [0, 88, 0, 1204, 0, 4, 0, 70_004, 0, 0, 0]);
            assert_eq!(messages.sent.total(), 0);
        }
    }
}
