//! How a client verifies its server.

use std::cell::Cell;
use std::sync::Arc;
use std::{fmt, io};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, SignatureScheme};

use super::transparency::TrustedLogs;
use crate::algorithms::{Signature, SignatureEngine};

thread_local! {
    static VERIFIED_SIGNATURE: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// The signature with which a server last proved itself to this thread; rustls does not say.
pub fn take_verified_signature() -> Option<&'static str> {
    VERIFIED_SIGNATURE.take()
}

/// rustls's own verifier, unchanged, with a note of which signature it accepted.
pub struct RecordingVerifier {
    pub webpki: Arc<WebPkiServerVerifier>,
    pub expected: &'static Signature,
    /// If there are any, the server's certificate needs their timestamps too.
    pub logs: Option<TrustedLogs>,
}

impl fmt::Debug for RecordingVerifier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.webpki.fmt(formatter)
    }
}

impl ServerCertVerifier for RecordingVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verified = self.webpki.verify_server_cert(leaf, intermediates, name, ocsp, now)?;
        if let Some(logs) = &self.logs {
            logs.verify(leaf, intermediates).map_err(bad_certificate)?;
        }
        Ok(verified)
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::General("TLS 1.2 is not offered".into()))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let valid = self.webpki.verify_tls13_signature(message, leaf, signed)?;
        let is_expected_scheme = u16::from(signed.scheme) == self.expected.codepoint;
        // RSA's codepoint is the same for every size of key, so a row would give another size the wrong name.
        if let SignatureEngine::Rsa(size) = self.expected.engine
            && is_expected_scheme
            && signed.signature().len() != size.len()
        {
            let bits = 8 * signed.signature().len();
            let expected_bits = 8 * size.len();
            return Err(Error::General(format!("the server's RSA key has {bits} bits, not {expected_bits}")));
        }
        VERIFIED_SIGNATURE.set(Signature::name_of(signed.scheme.into(), signed.signature().len()));
        Ok(valid)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.webpki.supported_verify_schemes()
    }
}

fn bad_certificate(cause: anyhow::Error) -> Error {
    CertificateError::Other(OtherError(Arc::new(io::Error::other(cause.to_string())))).into()
}
