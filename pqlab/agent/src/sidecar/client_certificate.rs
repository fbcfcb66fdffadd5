//! The certificate that the driver shows to a function's own HTTPS, if the function asks for one.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, bail, ensure};
use rustls::client::ResolvesClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{InconsistentKeys, SignatureScheme};
use serde::Deserialize;

const MOST_PEM_BYTES: u64 = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The agent reads these itself, so that the key never leaves its host.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClientFiles {
    certificate: PathBuf,
    key: PathBuf,
}

#[derive(Debug)]
pub struct ClientCertificate {
    certified: Arc<CertifiedKey>,
    shown: AtomicBool,
}

impl ClientCertificate {
    /// Reads the files. No error passes on the PEM parser's, which may quote a line of the key.
    pub fn read(files: &ClientFiles, provider: &CryptoProvider) -> Result<Self> {
        let certificate_pem = read_pem("client_certificate", &files.certificate)?;
        let chain: Vec<_> = CertificateDer::pem_slice_iter(&certificate_pem).map_while(Result::ok).collect();
        ensure!(!chain.is_empty(), "the `client_certificate` holds no PEM certificate");

        let key_pem = read_pem("client_key", &files.key)?;
        let Ok(key) = PrivateKeyDer::from_pem_slice(&key_pem) else {
            bail!("the `client_key` holds no PEM private key without a passphrase");
        };
        let Ok(signer) = provider.key_provider.load_private_key(key) else {
            bail!("the `client_key` must be unencrypted ECDSA, Ed25519, or RSA of at least 2048 bits");
        };
        let certified = CertifiedKey::new(chain, signer);
        // A certificate that rustls cannot parse, such as one of version 1, is left for the function to judge.
        if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            bail!("the `client_key` is not the key of the `client_certificate`");
        }
        Ok(Self { certified: certified.into(), shown: AtomicBool::new(false) })
    }

    /// Whether any handshake so far has included the certificate.
    pub fn was_shown(&self) -> bool {
        self.shown.load(Ordering::Relaxed)
    }
}

impl ResolvesClientCert for ClientCertificate {
    fn resolve(&self, _issuers: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.certified.key.choose_scheme(schemes)?;
        self.shown.store(true, Ordering::Relaxed);
        Some(self.certified.clone())
    }

    fn has_certs(&self) -> bool {
        true
    }
}

/// `setting` is the key of the testbed file that names the file.
fn read_pem(setting: &str, file: &Path) -> Result<Vec<u8>> {
    let cannot_read = |error| anyhow!("cannot read the `{setting}` {} ({error})", file.display());
    // Opening a pipe would wait for ever.
    let is_plain_file = fs::metadata(file).map_err(cannot_read)?.is_file();
    ensure!(is_plain_file, "the `{setting}` {} is not an ordinary file", file.display());
    let mut pem = Vec::new();
    File::open(file).map_err(cannot_read)?.take(MOST_PEM_BYTES).read_to_end(&mut pem).map_err(cannot_read)?;
    Ok(pem.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&pem).to_vec())
}
