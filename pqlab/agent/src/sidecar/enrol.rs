//! A CA and a certificate for each function: as a job, in memory, or from the command line, as files.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};

use super::new_files::{self, NewFile};
use super::proxy::dns_name;
use crate::algorithms::Signature;
use crate::crypto::certificates::{ALWAYS, Authority};
use crate::crypto::signature;
use crate::events::Event;

pub const CA_FILE: &str = "ca.pem";
pub const SAMPLE: &[u8] = b"pqlab";
/// rustls joins the records of a flight in a buffer of this size.
const MOST_FLIGHT_BYTES: usize = 0xFFFF;
const PUBLIC_MODE: u32 = 0o644;
const PRIVATE_MODE: u32 = 0o600;

/// The `enrol` job.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    pub signature: String,
    pub ca_signature: String,
    /// Each name, and the Unix seconds in which its certificate is valid, if not always.
    pub names: BTreeMap<String, Option<Range<u64>>>,
}

#[derive(Serialize)]
struct Enrolled {
    ca_pem: String,
    identities: BTreeMap<String, Identity>,
}

impl Event for Enrolled {
    const NAME: &str = "enrolled";
}

#[derive(Serialize)]
struct Identity {
    certificate_pem: String,
    key_pem: String,
}

pub fn run(job: Job) -> Result<()> {
    enrol(job)?.emit();
    Ok(())
}

/// Writes `ca.pem`, and `NAME.pem` and `NAME.key` for each name: all, or none. Nothing is replaced.
pub fn write_files(job: Job, folder: &Path) -> Result<()> {
    ensure!(!job.names.contains_key("ca"), "the name 'ca' is the CA's own; choose another");
    let Enrolled { ca_pem, identities } = enrol(job)?;
    let mut files = Vec::new();
    for (name, Identity { certificate_pem, key_pem }) in identities {
        files.push(NewFile { name: format!("{name}.pem"), text: certificate_pem, mode: PUBLIC_MODE });
        files.push(NewFile { name: format!("{name}.key"), text: key_pem, mode: PRIVATE_MODE });
    }
    // It comes last, so that no sidecar can start from a folder that lacks any other file.
    files.push(NewFile { name: CA_FILE.into(), text: ca_pem, mode: PUBLIC_MODE });
    new_files::write_all(&files, folder)
}

/// Makes a CA, and a certificate for each name. The CA's key is dropped here, so nobody can add a name later.
fn enrol(job: Job) -> Result<Enrolled> {
    let signature = Signature::named(&job.signature)?;
    let mut authority = Authority::root(Signature::named(&job.ca_signature)?)?;
    let mut identities = BTreeMap::new();
    for (name, valid_s) in job.names {
        dns_name(name.clone())?;
        let issued = authority.issue(signature, &name, valid_s.unwrap_or(ALWAYS))?;
        // The certificates are all of about one size, so only the first is checked.
        if identities.is_empty() {
            require_fit(signature, &issued.chain_pem, &issued.key_pem)?;
        }
        identities.insert(name, Identity { certificate_pem: issued.chain_pem, key_pem: issued.key_pem });
    }
    Ok(Enrolled { ca_pem: authority.root_pem, identities })
}

/// Checks that a certificate and a signature fit in one flight.
fn require_fit(entry: &Signature, chain_pem: &str, key_pem: &str) -> Result<()> {
    // Base64 takes four characters for three bytes.
    let chain_bytes = chain_pem.len() * 3 / 4;
    let flight_bytes = chain_bytes + sample_signature(entry, key_pem)?.len();
    ensure!(
        flight_bytes <= MOST_FLIGHT_BYTES,
        "a certificate and a signature of {} under this CA take about {flight_bytes} bytes, and the TLS stack \
         takes {MOST_FLIGHT_BYTES} at most; choose a CA with shorter signatures, such as ML-DSA-87",
        entry.name
    );
    Ok(())
}

/// Signs `SAMPLE` with that key.
pub fn sample_signature(entry: &Signature, key_pem: &str) -> Result<Vec<u8>> {
    let pkcs8 =
        PrivatePkcs8KeyDer::from_pem_slice(key_pem.as_bytes()).context("it holds no PKCS #8 PEM key")?;
    let key = signature::load_key(entry, pkcs8.secret_pkcs8_der())?;
    let signer = key.choose_scheme(&[entry.codepoint.into()]).context("it cannot sign")?;
    Ok(signer.sign(SAMPLE)?)
}
