//! Why a connection did not go through, as a reason that can be counted.

use std::io::{self, ErrorKind};

use rustls::{AlertDescription, CertificateError, Error};

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    NoCertificate,
    ForeignCa,
    WrongName,
    Expired,
    NoCommonSuite,
    RefusedByPeer,
    Protocol,
    Timeout,
    Unreachable,
    Broken,
}

impl Reason {
    pub const ALL: [Self; 10] = [
        Self::NoCertificate,
        Self::ForeignCa,
        Self::WrongName,
        Self::Expired,
        Self::NoCommonSuite,
        Self::RefusedByPeer,
        Self::Protocol,
        Self::Timeout,
        Self::Unreachable,
        Self::Broken,
    ];

    /// The word that metrics and messages use.
    pub fn label(self) -> &'static str {
        match self {
            Self::NoCertificate => "no_certificate",
            Self::ForeignCa => "foreign_ca",
            Self::WrongName => "wrong_name",
            Self::Expired => "expired",
            Self::NoCommonSuite => "no_common_suite",
            Self::RefusedByPeer => "refused_by_peer",
            Self::Protocol => "protocol",
            Self::Timeout => "timeout",
            Self::Unreachable => "unreachable",
            Self::Broken => "broken",
        }
    }
}

pub struct Refusal {
    pub reason: Reason,
    pub detail: String,
}

impl Refusal {
    pub fn new(reason: Reason, detail: impl ToString) -> Self {
        Self { reason, detail: detail.to_string() }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        let reason = match error.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
            Some(tls) => reason_of(tls),
            None if error.kind() == ErrorKind::TimedOut => Reason::Timeout,
            None => Reason::Broken,
        };
        Self::new(reason, error)
    }
}

fn reason_of(error: &Error) -> Reason {
    use CertificateError::*;
    match error {
        Error::NoCertificatesPresented => Reason::NoCertificate,
        Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => Reason::WrongName,
        Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. },
        ) => Reason::Expired,
        // Every CA of pqlab's has the same name, so another one shows as a signature that does not verify.
        Error::InvalidCertificate(
            UnknownIssuer
            | BadSignature
            | UnsupportedSignatureAlgorithmContext { .. }
            | UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => Reason::ForeignCa,
        Error::PeerIncompatible(_) | Error::AlertReceived(AlertDescription::HandshakeFailure) => {
            Reason::NoCommonSuite
        }
        Error::AlertReceived(_) => Reason::RefusedByPeer,
        _ => Reason::Protocol,
    }
}
