//! Why an attempt did not complete. A failure is a result, so it has a kind that can be counted.

use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

/// Stored in the column `outcome`, in snake case.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Refused,
    Reset,
    Timeout,
    /// The peer closed the connection in mid-handshake.
    Closed,
    Unreachable,
    /// This host had no free port to dial from.
    NoPort,
    IoError,
    /// The peer sent a TLS alert.
    Alert,
    BadCertificate,
    ProtocolError,
    /// The request or the reply was not the one that should have come.
    BadData,
}

pub struct Failure {
    kind: FailureKind,
    detail: String,
}

/// The columns that say how a connection ended. They are empty until it has.
#[derive(Default, Deserialize, Serialize)]
pub struct Outcome {
    outcome: Option<Verdict>,
    detail: Option<String>,
}

/// Stored as `ok`, or as the kind of failure.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    #[serde(untagged)]
    Failed(FailureKind),
}

impl Failure {
    pub fn new(kind: FailureKind, detail: String) -> Self {
        Self { kind, detail }
    }

    pub fn timeout() -> Self {
        io::Error::from(ErrorKind::TimedOut).into()
    }

    pub fn is_alert(&self) -> bool {
        self.kind == FailureKind::Alert
    }
}

impl From<Result<(), Failure>> for Outcome {
    fn from(result: Result<(), Failure>) -> Self {
        match result {
            Ok(()) => Self { outcome: Some(Verdict::Ok), detail: None },
            Err(Failure { kind, detail }) => {
                Self { outcome: Some(Verdict::Failed(kind)), detail: Some(detail) }
            }
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::ConnectionRefused => FailureKind::Refused,
            ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted | ErrorKind::BrokenPipe => {
                FailureKind::Reset
            }
            ErrorKind::TimedOut => FailureKind::Timeout,
            ErrorKind::UnexpectedEof => FailureKind::Closed,
            ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable | ErrorKind::NetworkDown => {
                FailureKind::Unreachable
            }
            ErrorKind::AddrNotAvailable | ErrorKind::AddrInUse => FailureKind::NoPort,
            _ => FailureKind::IoError,
        };
        Self { kind, detail: error.to_string() }
    }
}

impl From<rustls::Error> for Failure {
    fn from(error: rustls::Error) -> Self {
        let kind = match error {
            rustls::Error::AlertReceived(_) => FailureKind::Alert,
            rustls::Error::InvalidCertificate(_) => FailureKind::BadCertificate,
            _ => FailureKind::ProtocolError,
        };
        Self { kind, detail: error.to_string() }
    }
}
