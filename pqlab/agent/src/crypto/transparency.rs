//! Certificate Transparency (RFC 6962): the timestamps that logs sign for a certificate, and their check.
//!
//! A browser wants two in a server's certificate. The logs here are throwaway keys, and keep no log.

use anyhow::{Context, Result, ensure};
use rustls::pki_types::SignatureVerificationAlgorithm;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer};
use rustls::sign::Signer;
use sha2::{Digest, Sha256};
use x509_cert::der::asn1::{OctetString, OctetStringRef};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::spki::SubjectPublicKeyInfoRef;
use x509_cert::{Certificate, TbsCertificate};

use super::{signature, timed};
use crate::algorithms::Signature;

const EXTENSION_ID: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.11129.2.4.2");
const VERSION_1: u8 = 0;
const CERTIFICATE_TIMESTAMP: u8 = 0;
const PRECERTIFICATE_ENTRY: [u8; 2] = [0, 1];
const NO_EXTENSIONS: [u8; 2] = [0, 0];
/// In Unix milliseconds. Like the certificates, a timestamp must be good on a host with any date.
const SIGNING_TIME: [u8; 8] = 1_u64.to_be_bytes();

/// A log with its private key.
pub struct Log {
    pub public_spki: Vec<u8>,
    signer: Box<dyn Signer>,
}

impl Log {
    pub fn new(entry: &Signature) -> Result<Self> {
        let pair = signature::generate(entry)?;
        let key = signature::load_key(entry, &pair.private_pkcs8)?;
        let signer = key.choose_scheme(&[entry.codepoint.into()]).context("the log's key cannot sign")?;
        Ok(Self { public_spki: pair.public_spki, signer })
    }
}

/// Has each log sign a certificate that is otherwise complete, and makes the extension that holds the timestamps.
pub fn extension(logs: &[Log], certificate: &TbsCertificate, issuer_spki: &[u8]) -> Result<Extension> {
    let statement = statement(certificate, issuer_spki)?;
    let mut list = Vec::new();
    for log in logs {
        let mut timestamp = opening(&log.public_spki, log.signer.scheme().into());
        timestamp.extend(with_length(&log.signer.sign(&statement)?)?);
        list.extend(with_length(&timestamp)?);
    }
    let value = OctetString::new(with_length(&list)?)?;
    Ok(Extension { extn_id: EXTENSION_ID, critical: false, extn_value: OctetString::new(value.to_der()?)? })
}

/// The logs that a client trusts. A server's certificate must have a timestamp of each, in this order.
pub struct TrustedLogs {
    logs: Vec<TrustedLog>,
    verifier: &'static dyn SignatureVerificationAlgorithm,
}

struct TrustedLog {
    /// What its timestamps have before their signature.
    opening: Vec<u8>,
    public_key: Vec<u8>,
}

impl TrustedLogs {
    pub fn new(public_keys_pem: &str, entry: &Signature) -> Result<Self> {
        let mut logs = Vec::new();
        for spki in SubjectPublicKeyInfoDer::pem_slice_iter(public_keys_pem.as_bytes()) {
            let spki = spki.context("a log's key is not PEM")?;
            let public_key = SubjectPublicKeyInfoRef::from_der(&spki)?.subject_public_key.raw_bytes().into();
            logs.push(TrustedLog { opening: opening(&spki, entry.codepoint), public_key });
        }
        ensure!(!logs.is_empty(), "no log's key was given");
        Ok(Self { logs, verifier: timed::verifier(signature::verifier(entry)?) })
    }

    /// Checks the timestamps in a server's certificate. The first of the `intermediates` has issued it.
    pub fn verify(&self, leaf: &CertificateDer, intermediates: &[CertificateDer]) -> Result<()> {
        let issuer = Certificate::from_der(intermediates.first().context("there is no intermediate CA")?)?;
        let issuer_spki = issuer.tbs_certificate.subject_public_key_info.to_der()?;
        let mut certificate = Certificate::from_der(leaf)?.tbs_certificate;
        let extension = take_extension(&mut certificate).context("it has no transparency timestamps")?;
        let statement = statement(&certificate, &issuer_spki)?;

        let mut value = OctetStringRef::from_der(extension.extn_value.as_bytes())?.as_bytes();
        let mut list = take_with_length(&mut value)?;
        for log in &self.logs {
            let timestamp = take_with_length(&mut list)?;
            let mut rest =
                timestamp.strip_prefix(&log.opening[..]).context("a timestamp is of another log")?;
            let signed = take_with_length(&mut rest)?;
            let verified = self.verifier.verify_signature(&log.public_key, &statement, signed);
            ensure!(verified.is_ok(), "a timestamp's signature is wrong");
        }
        Ok(())
    }
}

/// What a timestamp has before its signature.
fn opening(log_spki: &[u8], scheme: u16) -> Vec<u8> {
    let log_id = Sha256::digest(log_spki);
    [&[VERSION_1][..], &log_id, &SIGNING_TIME, &NO_EXTENSIONS, &scheme.to_be_bytes()].concat()
}

/// What a log signs (RFC 6962, 3.2). The `certificate` has no timestamps yet.
fn statement(certificate: &TbsCertificate, issuer_spki: &[u8]) -> Result<Vec<u8>> {
    let certificate = certificate.to_der()?;
    let [_, length_in_three_bytes @ ..] = u32::try_from(certificate.len())?.to_be_bytes();
    let parts: [&[u8]; 7] = [
        &[VERSION_1, CERTIFICATE_TIMESTAMP],
        &SIGNING_TIME,
        &PRECERTIFICATE_ENTRY,
        &Sha256::digest(issuer_spki),
        &length_in_three_bytes,
        &certificate,
        &NO_EXTENSIONS,
    ];
    Ok(parts.concat())
}

fn take_extension(certificate: &mut TbsCertificate) -> Option<Extension> {
    let extensions = certificate.extensions.as_mut()?;
    let place = extensions.iter().position(|extension| extension.extn_id == EXTENSION_ID)?;
    Some(extensions.remove(place))
}

/// Puts a length of two bytes in front of `content`.
fn with_length(content: &[u8]) -> Result<Vec<u8>> {
    let length = u16::try_from(content.len()).context("the timestamps do not fit in a certificate")?;
    Ok([&length.to_be_bytes(), content].concat())
}

/// Takes what `with_length` wrote off the front of `bytes`.
fn take_with_length<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk().context("a timestamp is missing")?;
    let (content, rest) =
        rest.split_at_checked(u16::from_be_bytes(*length).into()).context("a timestamp is cut short")?;
    *bytes = rest;
    Ok(content)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::certificates::{ALWAYS, Authority};

    fn chain(authority: &mut Authority, entry: &Signature, logs: &[Log]) -> Vec<CertificateDer<'static>> {
        let identity = authority.issue_with_timestamps(entry, "a.test", ALWAYS, logs).unwrap();
        CertificateDer::pem_slice_iter(identity.chain_pem.as_bytes()).map(Result::unwrap).collect()
    }

    #[test]
    fn a_timestamp_holds_only_for_its_own_certificate() {
        let entry = Signature::named("Ed25519").unwrap();
        let mut authority = Authority::root(entry).unwrap().intermediate("CA", entry).unwrap();
        let logs = [Log::new(entry).unwrap(), Log::new(entry).unwrap()];
        let trusted =
            TrustedLogs::new(&crate::crypto::certificates::keys_pem(&logs).unwrap(), entry).unwrap();
        let refusal =
            |chain: &[CertificateDer]| trusted.verify(&chain[0], &chain[1..]).unwrap_err().to_string();

        let good = chain(&mut authority, entry, &logs);
        trusted.verify(&good[0], &good[1..]).unwrap();
        assert_eq!(refusal(&chain(&mut authority, entry, &logs[..1])), "a timestamp is missing");
        assert_eq!(refusal(&chain(&mut authority, entry, &logs[1..])), "a timestamp is of another log");

        let mut altered = Certificate::from_der(&good[0]).unwrap();
        altered.tbs_certificate.serial_number = 99_u32.into();
        let altered = [altered.to_der().unwrap().into(), good[1].clone()];
        assert_eq!(refusal(&altered), "a timestamp's signature is wrong");
    }
}
