//! What `openssl s_client`, `openssl s_time` and `bssl client` print, and when each part of it was written.

use super::failure::{Failure, FailureKind};

const LONGEST_BYTES: usize = 1 << 20;
const LONGEST_DETAIL_CHARACTERS: usize = 200;

/// The first of these that a complaint contains decides its kind.
const COMPLAINTS: [(&str, FailureKind); 11] = [
    ("connection refused", FailureKind::Refused),
    ("unreachable", FailureKind::Unreachable),
    ("no route to host", FailureKind::Unreachable),
    ("cannot assign requested address", FailureKind::NoPort),
    ("certificate verify failed", FailureKind::BadCertificate),
    ("certificate_verify_failed", FailureKind::BadCertificate),
    ("alert number", FailureKind::Alert),
    ("connection reset", FailureKind::Reset),
    ("errno=104", FailureKind::Reset),
    ("unexpected eof", FailureKind::Closed),
    ("peer closed connection", FailureKind::Closed),
];

#[derive(Default)]
pub struct Transcript {
    text: String,
    writes: Vec<Write>,
}

struct Write {
    /// Where it ends in the text.
    end: usize,
    at_ns: i64,
}

/// The handshake's bytes, as the program counted them.
pub struct ByteCounts {
    pub received: usize,
    pub sent: usize,
}

impl Transcript {
    pub fn add(&mut self, bytes: &[u8], written_ns: i64) {
        if self.text.len() < LONGEST_BYTES {
            self.text += &String::from_utf8_lossy(bytes);
            self.writes.push(Write { end: self.text.len(), at_ns: written_ns });
        }
    }

    /// When the last byte of `marker` was written.
    pub fn time_of(&self, marker: &str) -> Option<i64> {
        let end = self.text.find(marker)? + marker.len();
        self.writes.iter().find(|write| write.end >= end).map(|write| write.at_ns)
    }

    /// The rest of the line that holds `label`, once that line is whole.
    pub fn after(&self, label: &str) -> Option<&str> {
        let (_, rest) = self.text.split_once(label)?;
        let (line, _) = rest.split_once('\n')?;
        Some(line.trim())
    }

    pub fn group(&self) -> Option<&str> {
        if let Some(key) = self.after("Peer Temp Key: ") {
            return key.trim_start_matches("ECDH, ").split(',').next();
        }
        self.after("Negotiated TLS1.3 group: ").or_else(|| self.after("ECDHE group: "))
    }

    pub fn signature(&self) -> Option<&str> {
        self.after("Peer signature type: ").or_else(|| self.after("  Signature algorithm: "))
    }

    /// Reads the line `SSL handshake has read 4321 bytes and written 1234 bytes`.
    pub fn bytes(&self) -> Option<ByteCounts> {
        let line = self.after("SSL handshake has read ")?;
        let mut numbers = line.split(' ').filter_map(|word| word.parse().ok());
        let received = numbers.next()?;
        let sent = numbers.next()?;
        Some(ByteCounts { received, sent })
    }

    /// Why the program gave up, in its own words.
    pub fn failure(&self) -> Failure {
        for (words, kind) in COMPLAINTS {
            if let Some(line) = self.line_with(words) {
                return Failure::new(kind, detail_of(line));
            }
        }
        let line = self.line_with("error").or_else(|| self.text.lines().last());
        Failure::new(FailureKind::ProtocolError, detail_of(line.unwrap_or("it printed nothing")))
    }

    fn line_with(&self, lowercase_words: &str) -> Option<&str> {
        self.text.lines().find(|line| line.to_lowercase().contains(lowercase_words))
    }
}

fn detail_of(line: &str) -> String {
    // OpenSSL starts the line with a thread's id, which would make every detail differ.
    let line = line.split_once(":error:").map_or(line, |(_, rest)| rest);
    line.trim().chars().take(LONGEST_DETAIL_CHARACTERS).collect()
}
