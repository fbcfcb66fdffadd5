//! The request and the reply that may follow a handshake. Each end checks every byte that it receives.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::failure::{Failure, FailureKind};
use crate::clock;

/// A prime, so that no record or packet that is lost or repeated leaves the pattern in step. rustls takes this
/// much in one write.
const PATTERN_BYTES: usize = 65_521;

/// Every request and reply repeats these bytes.
static PATTERN: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut state: u32 = 1;
    let next_byte = || {
        // The generator of Numerical Recipes. A library's might change, and both ends must agree.
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state.to_be_bytes()[0]
    };
    std::iter::repeat_with(next_byte).take(PATTERN_BYTES).collect()
});

/// What each connection carries after its handshake. The server replies once it has the whole request.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    request_bytes: usize,
    response_bytes: usize,
}

impl Exchange {
    /// Makes the pattern now, so that no timed connection has to.
    pub fn prepare() {
        LazyLock::force(&PATTERN);
    }

    pub fn at_client(self) -> Transfer {
        Transfer::new(self.request_bytes, self.response_bytes)
    }

    pub fn at_server(self) -> Transfer {
        Transfer::new(self.response_bytes, self.request_bytes)
    }
}

/// The columns that count one end's data. They are empty for a bare handshake.
#[derive(Default, Deserialize, Serialize)]
pub struct Payload {
    payload_bytes_sent: Option<usize>,
    payload_bytes_received: Option<usize>,
}

/// The columns that time a client's reply, from the same start as its latency.
#[derive(Default, Deserialize, Serialize)]
pub struct Delivery {
    /// Until the first byte of the reply was decrypted.
    ttfb_ms: Option<f64>,
    /// Until its last byte was. Without a reply, until the server has confirmed the request by closing.
    pub ttlb_ms: Option<f64>,
    /// The bytes of the request and the reply, over `ttlb_ms`.
    goodput_kb_s: Option<f64>,
}

/// One end's progress through an `Exchange`.
pub struct Transfer {
    bytes_to_send: usize,
    bytes_sent: usize,
    bytes_expected: usize,
    bytes_received: usize,
    first_byte_ns: Option<i64>,
    last_byte_ns: Option<i64>,
}

impl Transfer {
    fn new(bytes_to_send: usize, bytes_expected: usize) -> Self {
        Self {
            bytes_to_send,
            bytes_sent: 0,
            bytes_expected,
            bytes_received: 0,
            first_byte_ns: None,
            last_byte_ns: None,
        }
    }

    /// The next bytes to send. They are empty once all have been sent.
    pub fn unsent(&self) -> &'static [u8] {
        pattern_at(self.bytes_sent, self.bytes_to_send - self.bytes_sent)
    }

    pub fn note_sent(&mut self, count: usize) {
        self.bytes_sent += count;
    }

    /// Checks the next bytes from the peer.
    pub fn receive(&mut self, mut bytes: &[u8]) -> Result<(), Failure> {
        self.first_byte_ns.get_or_insert_with(clock::monotonic_ns);
        if self.bytes_received + bytes.len() > self.bytes_expected {
            return Err(bad_data(format!("more than the expected {} bytes arrived", self.bytes_expected)));
        }
        while !bytes.is_empty() {
            let expected = pattern_at(self.bytes_received, bytes.len());
            let Some(rest) = bytes.strip_prefix(expected) else {
                return Err(bad_data(format!("the data is wrong after byte {}", self.bytes_received)));
            };
            self.bytes_received += expected.len();
            bytes = rest;
        }
        if self.bytes_received == self.bytes_expected {
            self.last_byte_ns = Some(clock::monotonic_ns());
        }
        Ok(())
    }

    /// Checks that nothing is missing, now that the peer has ended its data.
    pub fn receive_end(&mut self) -> Result<(), Failure> {
        let Self { bytes_received, bytes_expected, .. } = *self;
        if bytes_received < bytes_expected {
            return Err(bad_data(format!("only {bytes_received} of {bytes_expected} bytes arrived")));
        }
        self.last_byte_ns.get_or_insert_with(clock::monotonic_ns);
        Ok(())
    }

    pub fn payload(&self) -> Payload {
        Payload {
            payload_bytes_sent: Some(self.bytes_sent),
            payload_bytes_received: Some(self.bytes_received),
        }
    }

    pub fn delivery(&self, start_ns: i64) -> Delivery {
        let since_start_ms = |time_ns| clock::in_ms(time_ns - start_ns);
        let ttlb_ms = self.last_byte_ns.map(since_start_ms);
        let bytes = (self.bytes_sent + self.bytes_received) as f64;
        Delivery {
            ttfb_ms: self.first_byte_ns.map(since_start_ms),
            ttlb_ms,
            goodput_kb_s: ttlb_ms.map(|ttlb_ms| bytes / ttlb_ms),
        }
    }
}

impl Delivery {
    /// Counts the times from a start that lies `earlier_ms` before the one that they had.
    pub fn start_earlier(&mut self, earlier_ms: f64) {
        let Some(ttlb_ms) = self.ttlb_ms else { return };
        self.ttfb_ms = self.ttfb_ms.map(|ttfb_ms| ttfb_ms + earlier_ms);
        self.ttlb_ms = Some(ttlb_ms + earlier_ms);
        self.goodput_kb_s = self.goodput_kb_s.map(|rate| rate * ttlb_ms / (ttlb_ms + earlier_ms));
    }
}

/// The data from `offset` on: `most_bytes` of it, or as far as the pattern goes before it repeats.
fn pattern_at(offset: usize, most_bytes: usize) -> &'static [u8] {
    let rest = &PATTERN[offset % PATTERN_BYTES..];
    &rest[..most_bytes.min(rest.len())]
}

fn bad_data(detail: String) -> Failure {
    Failure::new(FailureKind::BadData, detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXCHANGE: Exchange = Exchange { request_bytes: 0, response_bytes: 200_000 };

    fn reply() -> Vec<u8> {
        let mut server = EXCHANGE.at_server();
        let mut reply = Vec::new();
        while !server.unsent().is_empty() {
            reply.extend(server.unsent());
            server.note_sent(server.unsent().len());
        }
        reply
    }

    fn is_accepted(reply: &[u8]) -> bool {
        let mut client = EXCHANGE.at_client();
        reply.chunks(16_384).all(|record| client.receive(record).is_ok()) && client.receive_end().is_ok()
    }

    #[test]
    fn only_the_whole_and_unchanged_reply_is_accepted() {
        let reply = reply();
        assert_eq!(reply.len(), 200_000);
        assert!(is_accepted(&reply));
        assert!(!is_accepted(&reply[..199_999]));
        assert!(!is_accepted(&[&reply[..], &reply[..1]].concat()));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let mut changed = reply.clone();
            changed[random.usize(..reply.len())] ^= 1;
            assert!(!is_accepted(&changed));
        }
    }
}
