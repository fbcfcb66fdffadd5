//! Throwaway certificates, and the `issue` job that makes those of one trial.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustls::sign::SigningKey;
use serde::{Deserialize, Serialize};
use x509_cert::der::asn1::{Any, BitString, Ia5String, OctetString, UtcTime};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::pem::{self, LineEnding};
use x509_cert::der::{Decode, Encode, EncodePem, Tag};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, SubjectAltName};
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use x509_cert::time::Validity;
use x509_cert::{Certificate, TbsCertificate, Version};

use super::signature::{self, KeyPair};
use super::transparency::{self, Log};
use crate::algorithms::Signature;
use crate::events::Event;

const CA_NAME: &str = "pqlab CA";
/// In Unix seconds, 1970 to 2049: a Pi that boots without a network may have any date.
pub const ALWAYS: Range<u64> = 0..2_524_607_999;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    signature: String,
    /// Of the root and any intermediates, if it is not `signature`.
    ca_signature: Option<String>,
    /// Of the root, if it is not `ca_signature`.
    root_signature: Option<String>,
    #[serde(default)]
    intermediates: u8,
    /// How many transparency logs put a timestamp into the server's certificate. They sign with `ca_signature`.
    #[serde(default)]
    timestamps: u8,
    server_name: String,
    /// Given for mutual TLS.
    client_name: Option<String>,
}

#[derive(Serialize)]
struct Issued {
    ca_pem: String,
    certificate_pem: String,
    key_pem: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_certificate_pem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_key_pem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_keys_pem: Option<String>,
}

impl Event for Issued {
    const NAME: &str = "issued";
}

/// Issues one trial's certificates. The CAs' keys are dropped here; the others are never written to a disk.
pub fn run(job: Job) -> Result<()> {
    let entry = Signature::named(&job.signature)?;
    let ca_signature = job.ca_signature.as_ref().unwrap_or(&job.signature);
    let root_signature = job.root_signature.as_ref().unwrap_or(ca_signature);
    let ca_entry = Signature::named(ca_signature)?;
    let mut authority = Authority::root(Signature::named(root_signature)?)?;
    for number in 1..=job.intermediates {
        authority = authority.intermediate(&format!("{CA_NAME} {number}"), ca_entry)?;
    }
    let logs: Vec<Log> = (0..job.timestamps).map(|_| Log::new(ca_entry)).collect::<Result<_>>()?;
    let server = authority.issue_with_timestamps(entry, &job.server_name, ALWAYS, &logs)?;
    let mut issued = Issued {
        ca_pem: authority.root_pem.clone(),
        certificate_pem: server.chain_pem,
        key_pem: server.key_pem,
        client_certificate_pem: None,
        client_key_pem: None,
        log_keys_pem: None,
    };
    if !logs.is_empty() {
        issued.log_keys_pem = Some(keys_pem(&logs)?);
    }
    if let Some(name) = &job.client_name {
        let client = authority.issue(entry, name, ALWAYS)?;
        issued.client_certificate_pem = Some(client.chain_pem);
        issued.client_key_pem = Some(client.key_pem);
    }
    issued.emit();
    Ok(())
}

/// The logs' public keys.
pub fn keys_pem(logs: &[Log]) -> Result<String> {
    logs.iter().map(|log| to_pem("PUBLIC KEY", &log.public_spki)).collect()
}

fn to_pem(label: &str, der: &[u8]) -> Result<String> {
    Ok(pem::encode_string(label, LineEnding::LF, der).map_err(x509_cert::der::Error::from)?)
}

/// A CA: the root, or an intermediate under it.
pub struct Authority {
    pub root_pem: String,
    /// What a peer needs besides the root: this CA's certificate, then those above it.
    intermediates_pem: String,
    name: String,
    entry: &'static Signature,
    key: Arc<dyn SigningKey>,
    public_spki: Vec<u8>,
    last_serial: u32,
}

pub struct Identity {
    /// The leaf, then any intermediates.
    pub chain_pem: String,
    pub key_pem: String,
}

impl Authority {
    pub fn root(entry: &'static Signature) -> Result<Self> {
        let pair = signature::generate(entry)?;
        let mut root = Self::with_key(entry, CA_NAME, &pair)?;
        root.root_pem = root.certify_ca(CA_NAME, &pair)?;
        Ok(root)
    }

    pub fn intermediate(mut self, name: &str, entry: &'static Signature) -> Result<Self> {
        let pair = signature::generate(entry)?;
        let certificate_pem = self.certify_ca(name, &pair)?;
        let mut intermediate = Self::with_key(entry, name, &pair)?;
        intermediate.intermediates_pem = certificate_pem + &self.intermediates_pem;
        intermediate.root_pem = self.root_pem;
        Ok(intermediate)
    }

    /// A new key and its certificate, good for a client as for a server. `name` is a DNS name.
    pub fn issue(&mut self, entry: &Signature, name: &str, valid_s: Range<u64>) -> Result<Identity> {
        self.issue_with_timestamps(entry, name, valid_s, &[])
    }

    /// As `issue`, with a transparency timestamp from each of the `logs`.
    pub fn issue_with_timestamps(
        &mut self,
        entry: &Signature,
        name: &str,
        valid_s: Range<u64>,
        logs: &[Log],
    ) -> Result<Identity> {
        let pair = signature::generate(entry)?;
        let mut leaf = self.draft(name, &pair, name_extension(name)?, valid_s)?;
        if !logs.is_empty() {
            let timestamps = transparency::extension(logs, &leaf, &self.public_spki)?;
            leaf.extensions.get_or_insert_default().push(timestamps);
        }
        Ok(Identity {
            chain_pem: self.sign(leaf)? + &self.intermediates_pem,
            key_pem: to_pem("PRIVATE KEY", &pair.private_pkcs8)?,
        })
    }

    /// A CA that has its key, but no certificate yet.
    fn with_key(entry: &'static Signature, name: &str, pair: &KeyPair) -> Result<Self> {
        let key = signature::load_key(entry, &pair.private_pkcs8)?;
        Ok(Self {
            root_pem: String::new(),
            intermediates_pem: String::new(),
            name: name.into(),
            entry,
            key,
            public_spki: pair.public_spki.clone(),
            last_serial: 0,
        })
    }

    fn certify_ca(&mut self, name: &str, subject: &KeyPair) -> Result<String> {
        let draft = self.draft(name, subject, ca_extension()?, ALWAYS)?;
        self.sign(draft)
    }

    /// Makes a certificate for `subject` that lacks only this CA's signature.
    fn draft(
        &mut self,
        name: &str,
        subject: &KeyPair,
        extension: Extension,
        valid_s: Range<u64>,
    ) -> Result<TbsCertificate> {
        let identifier =
            Any::new(Tag::Sequence, signature::verifier(self.entry)?.signature_alg_id().as_ref())?;
        let algorithm = AlgorithmIdentifierOwned::from_der(&identifier.to_der()?)?;
        self.last_serial += 1;
        Ok(TbsCertificate {
            version: Version::V3,
            serial_number: self.last_serial.into(),
            signature: algorithm,
            issuer: format!("CN={}", self.name).parse()?,
            validity: Validity {
                not_before: UtcTime::from_unix_duration(Duration::from_secs(valid_s.start))?.into(),
                not_after: UtcTime::from_unix_duration(Duration::from_secs(valid_s.end))?.into(),
            },
            subject: format!("CN={name}").parse()?,
            subject_public_key_info: SubjectPublicKeyInfoOwned::from_der(&subject.public_spki)?,
            issuer_unique_id: None,
            subject_unique_id: None,
            extensions: Some(vec![extension]),
        })
    }

    /// Signs a draft, and returns the certificate as PEM.
    fn sign(&self, tbs_certificate: TbsCertificate) -> Result<String> {
        let signer = self.key.choose_scheme(&[self.entry.codepoint.into()]);
        let signer = signer.context("the CA's key cannot sign")?;
        let signed = signer.sign(&tbs_certificate.to_der()?)?;
        let signature = BitString::from_bytes(&signed)?;
        let signature_algorithm = tbs_certificate.signature.clone();
        let certificate = Certificate { tbs_certificate, signature_algorithm, signature };
        Ok(certificate.to_pem(LineEnding::LF)?)
    }
}

fn name_extension(dns_name: &str) -> Result<Extension> {
    let name = GeneralName::DnsName(Ia5String::new(dns_name)?);
    extension(SubjectAltName(vec![name]), false)
}

fn ca_extension() -> Result<Extension> {
    extension(BasicConstraints { ca: true, path_len_constraint: None }, true)
}

fn extension<Value: AssociatedOid + Encode>(value: Value, critical: bool) -> Result<Extension> {
    Ok(Extension { extn_id: Value::OID, critical, extn_value: OctetString::new(value.to_der()?)? })
}
