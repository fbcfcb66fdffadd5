//! rustls configurations for one suite, in TLS 1.3 only. Nothing is resumed or compressed unless asked for.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustls::client::{KeyShareSelection, KeyShareSelector, Resumption, WebPkiServerVerifier};
use rustls::compress::{self, CertCompressor, CertDecompressor, DecompressionFailed};
use rustls::crypto::{CryptoProvider, SupportedKxGroup, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::{NoServerSessionStorage, ServerSessionMemoryCache, WebPkiClientVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::time_provider::TimeProvider;
use rustls::version::TLS13;
use rustls::{CertificateCompressionAlgorithm, ClientConfig, CommonState, RootCertStore, ServerConfig};
use serde::{Deserialize, Serialize};

use super::server_verifier::RecordingVerifier;
pub use super::server_verifier::take_verified_signature;
use super::timed::{self, Timed};
use super::transparency::TrustedLogs;
use super::{cipher_suite, kem, signature};
use crate::algorithms::{KeyExchange, SIGNATURES, Signature};
use crate::clock;

/// A client holds two tickets at a time, and there may be 4,000 clients.
const MOST_SESSIONS: usize = 16_384;
const MOST_SESSIONS_PER_CLIENT: usize = 32;

thread_local! {
    static DECOMPRESSED: Cell<Option<Compression>> = const { Cell::new(None) };
}

/// One end of a connection. A client needs `ca_pem`, and a server its certificate and key.
/// Giving each the other's too makes the connection mutual.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub kem: String,
    pub signature: String,
    /// The CAs' signature, if it is not `signature`.
    pub ca_signature: Option<String>,
    /// The root's signature, if it is not that of the other CAs.
    pub root_signature: Option<String>,
    /// For a server that is not ours, whose chain may be signed in any way that the agent can verify.
    #[serde(default)]
    pub any_ca_signature: bool,
    pub ca_pem: Option<String>,
    /// The leaf, then any intermediates.
    pub certificate_pem: Option<String>,
    pub key_pem: Option<String>,
    pub compression: Option<Compression>,
    #[serde(default)]
    pub resumption: bool,
    /// A client's first key share is of a group that the server lacks.
    #[serde(default)]
    pub hello_retry: bool,
    /// The transparency logs whose timestamps a client wants in the server's certificate. They sign as the CAs do.
    pub log_keys_pem: Option<String>,
}

/// Certificate compression (RFC 8879).
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Compression {
    Brotli,
    Zlib,
}

/// The catalogue's name for the connection's key exchange.
pub fn negotiated_kem(connection: &CommonState) -> Option<&'static str> {
    KeyExchange::name_of(connection.negotiated_key_exchange_group()?.name().into())
}

/// The compression in which a server's certificates last reached this thread.
pub fn take_compression() -> Option<Compression> {
    DECOMPRESSED.take()
}

impl Settings {
    pub fn client_config(&self) -> Result<ClientConfig> {
        let mut provider = self.provider()?;
        if self.hello_retry {
            provider.kx_groups.insert(0, timed_group(self.declined_kem())?);
        }
        let provider = Arc::new(provider);
        let roots = self.roots()?.context("a client needs the CA's certificate")?;
        let webpki = WebPkiServerVerifier::builder_with_provider(roots, provider.clone()).build()?;
        let expected = Signature::named(&self.signature)?;
        let verifier = RecordingVerifier { webpki, expected, logs: self.trusted_logs()? };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match self.identity()? {
            Some(identity) => builder.with_client_cert_resolver(identity),
            None => builder.with_no_client_auth(),
        };
        config.cert_compressors = self.compressors();
        config.cert_decompressors = self.decompressors();
        config.resumption = self.ticket_store();
        config.time_provider = Arc::new(UtcClock);
        config.kx_selector = &FirstGroupOnly;
        Ok(config)
    }

    /// A new store for session tickets. It holds only a few for a server, so each client needs its own.
    pub fn ticket_store(&self) -> Resumption {
        if self.resumption {
            Resumption::in_memory_sessions(MOST_SESSIONS_PER_CLIENT)
        } else {
            Resumption::disabled()
        }
    }

    pub fn server_config(&self) -> Result<ServerConfig> {
        let provider = Arc::new(self.provider()?);
        let clients = match self.roots()? {
            Some(roots) => WebPkiClientVerifier::builder_with_provider(roots, provider.clone()).build()?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(clients)
            .with_cert_resolver(self.identity()?.context("a server needs a certificate and its key")?);
        config.cert_compressors = self.compressors();
        config.cert_decompressors = self.decompressors();
        if self.resumption {
            config.send_tls13_tickets = 1;
            config.session_storage = ServerSessionMemoryCache::new(MOST_SESSIONS);
        } else {
            config.send_tls13_tickets = 0;
            config.session_storage = Arc::new(NoServerSessionStorage {});
        }
        Ok(config)
    }

    fn roots(&self) -> Result<Option<Arc<RootCertStore>>> {
        let Some(pem) = &self.ca_pem else { return Ok(None) };
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(pem.as_bytes()) {
            let certificate = certificate.context("the CA is not PEM")?;
            roots.add(certificate).context("the CA's certificate is not valid")?;
        }
        Ok(Some(roots.into()))
    }

    fn identity(&self) -> Result<Option<Arc<SingleCertAndKey>>> {
        let (Some(chain), Some(key)) = (&self.certificate_pem, &self.key_pem) else {
            return Ok(None);
        };
        let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<_, _>>()?;
        let pkcs8 =
            PrivatePkcs8KeyDer::from_pem_slice(key.as_bytes()).context("the key is not PKCS #8 PEM")?;
        let key = signature::load_key(Signature::named(&self.signature)?, pkcs8.secret_pkcs8_der())?;
        let certified_key = CertifiedKey::new(chain, Arc::new(Timed(key)));
        Ok(Some(Arc::new(certified_key.into())))
    }

    fn compressors(&self) -> Vec<&'static dyn CertCompressor> {
        match self.compression {
            Some(Compression::Brotli) => vec![compress::BROTLI_COMPRESSOR],
            Some(Compression::Zlib) => vec![compress::ZLIB_COMPRESSOR],
            None => vec![],
        }
    }

    fn decompressors(&self) -> Vec<&'static dyn CertDecompressor> {
        match self.compression {
            Some(Compression::Brotli) => vec![&Compression::Brotli],
            Some(Compression::Zlib) => vec![&Compression::Zlib],
            None => vec![],
        }
    }

    fn provider(&self) -> Result<CryptoProvider> {
        Ok(CryptoProvider {
            signature_verification_algorithms: self.verifiers()?,
            cipher_suites: vec![cipher_suite::selected()],
            kx_groups: vec![timed_group(&self.kem)?],
            ..aws_lc_rs::default_provider()
        })
    }

    /// The first key share under `hello_retry`: that of a client which guesses a classical server.
    fn declined_kem(&self) -> &'static str {
        if self.kem == "X25519" { "P-256" } else { "X25519" }
    }

    fn trusted_logs(&self) -> Result<Option<TrustedLogs>> {
        let Some(pem) = &self.log_keys_pem else { return Ok(None) };
        let name = self.ca_signature.as_ref().unwrap_or(&self.signature);
        TrustedLogs::new(pem, Signature::named(name)?).map(Some)
    }

    /// The signature verifiers, each timed.
    ///
    /// `mapping` holds the schemes that are offered to the peer, and `all` those that a certificate may use.
    fn verifiers(&self) -> Result<WebPkiSupportedAlgorithms> {
        let mut offered = vec![Signature::named(&self.signature)?];
        for name in self.ca_signature.iter().chain(&self.root_signature) {
            let entry = Signature::named(name)?;
            if offered.iter().all(|earlier| earlier.codepoint != entry.codepoint) {
                offered.push(entry);
            }
        }
        let mut all = Vec::new();
        let mut mapping = Vec::new();
        for entry in offered {
            let verifier = timed::verifier(signature::verifier(entry)?);
            all.push(verifier);
            mapping.push((entry.codepoint.into(), &*vec![verifier].leak()));
        }
        if self.any_ca_signature {
            for entry in SIGNATURES {
                all.push(timed::verifier(signature::verifier(entry)?));
            }
            let classical = aws_lc_rs::default_provider().signature_verification_algorithms.all;
            all.extend(classical.iter().copied().map(timed::verifier));
        }
        Ok(WebPkiSupportedAlgorithms { all: all.leak(), mapping: mapping.leak() })
    }
}

/// A key exchange under the stopwatch. It is leaked, because rustls needs `'static`; a job makes only a few.
fn timed_group(kem: &str) -> Result<&'static dyn SupportedKxGroup> {
    let entry = KeyExchange::named(kem)?;
    ensure!(entry.codepoint.is_some(), "TLS cannot carry {}, which has no codepoint", entry.name);
    Ok(Box::leak(Box::new(Timed(kem::group(entry)?))))
}

/// Sends one key share, whichever group the server chose last time. rustls would avoid every retry but the first.
#[derive(Debug)]
struct FirstGroupOnly;

impl KeyShareSelector for FirstGroupOnly {
    fn select_key_shares(&self, _: Option<usize>, _: &[&'static dyn SupportedKxGroup]) -> KeyShareSelection {
        KeyShareSelection::new().with(0)
    }
}

/// The time at which certificates must be valid. rustls's own clock would enter the kernel for it.
#[derive(Debug)]
struct UtcClock;

impl TimeProvider for UtcClock {
    fn current_time(&self) -> Option<UnixTime> {
        let since_epoch = Duration::from_nanos(clock::utc_ns().try_into().ok()?);
        Some(UnixTime::since_unix_epoch(since_epoch))
    }
}

impl Compression {
    fn decompressor(self) -> &'static dyn CertDecompressor {
        match self {
            Self::Brotli => compress::BROTLI_DECOMPRESSOR,
            Self::Zlib => compress::ZLIB_DECOMPRESSOR,
        }
    }
}

/// rustls's own decompressor, with a note that it was used.
impl CertDecompressor for Compression {
    fn decompress(&self, input: &[u8], output: &mut [u8]) -> Result<(), DecompressionFailed> {
        DECOMPRESSED.set(Some(*self));
        self.decompressor().decompress(input, output)
    }

    fn algorithm(&self) -> CertificateCompressionAlgorithm {
        self.decompressor().algorithm()
    }
}
