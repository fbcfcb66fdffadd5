//! Key generation, signing and verifying for every signature, in the forms that rustls takes.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa;
use aws_lc_rs::signature::{EcdsaKeyPair, KeyPair as _};
use oqs::sig::Sig;
use pkcs8::{AlgorithmIdentifierRef, ObjectIdentifier, PrivateKeyInfo};
use rustls::crypto::aws_lc_rs as provider;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, PrivatePkcs8KeyDer, SignatureVerificationAlgorithm,
};
use rustls::sign::{Signer, SigningKey, public_key_to_spki};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};
use x509_cert::der::asn1::OctetStringRef;
use x509_cert::der::{Decode, Encode};

use super::RawKeyPair;
use super::slh_dsa::SlhDsaSha2128f;
use crate::algorithms::{Signature, SignatureEngine};

/// The start of every object identifier that NIST assigns.
const NIST_ARC: &str = "2.16.840.1.101.";

pub struct KeyPair {
    pub public_spki: Vec<u8>,
    pub private_pkcs8: Vec<u8>,
}

/// A function that signs a message with one key.
pub type Sign = Arc<dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync>;

/// A signature that rustls lacks, over bytes, whichever library has it.
pub trait RawSignature: Send + Sync {
    fn keypair(&self) -> Option<RawKeyPair>;
    /// Parses the secret key at the start of `key`. That is kept out of signing, because fips205 is slow at it.
    fn signer(self: Box<Self>, key: &[u8]) -> Option<Sign>;
    /// `Some` if the signature is valid.
    fn verify(&self, public: &[u8], message: &[u8], signature: &[u8]) -> Option<()>;
}

pub fn generate(entry: &Signature) -> Result<KeyPair> {
    let (public, private_pkcs8) = match entry.engine {
        SignatureEngine::Ecdsa(curve) => {
            let pair = EcdsaKeyPair::generate(curve)?;
            (pair.public_key().as_ref().to_vec(), pair.to_pkcs8v1()?.as_ref().to_vec())
        }
        SignatureEngine::Rsa3072 => {
            let pair = rsa::KeyPair::generate(rsa::KeySize::Rsa3072)?;
            (pair.public_key().as_ref().to_vec(), pair.as_der()?.as_ref().to_vec())
        }
        _ => {
            let added = Added::of(entry)?.context("not a post-quantum signature")?;
            let RawKeyPair { public, secret } = added.raw.keypair().context("key generation failed")?;
            let private_pkcs8 = added.encode_key(&public, secret)?;
            (public, private_pkcs8)
        }
    };
    let key_type = verifier(entry)?.public_key_alg_id();
    Ok(KeyPair { public_spki: public_key_to_spki(&key_type, public).to_vec(), private_pkcs8 })
}

/// The signature's bare operations. `None` for ECDSA and RSA, which rustls has itself.
pub fn raw(entry: &Signature) -> Result<Option<Box<dyn RawSignature>>> {
    Ok(Added::of(entry)?.map(|added| added.raw))
}

pub fn load_key(entry: &Signature, pkcs8: &[u8]) -> Result<Arc<dyn SigningKey>> {
    let not_ours = || format!("the private key is not one for {}", entry.name);
    let scheme = entry.codepoint.into();
    let key: Arc<dyn SigningKey> = match Added::of(entry)? {
        Some(added) => Arc::new(AddedKey { sign: added.decode_key(pkcs8).with_context(not_ours)?, scheme }),
        None => provider::sign::any_supported_type(&PrivatePkcs8KeyDer::from(pkcs8).into())
            .with_context(not_ours)?,
    };
    ensure!(key.choose_scheme(&[scheme]).is_some(), not_ours());
    Ok(key)
}

/// The signature's verifier. It is leaked, because rustls needs `'static`; a job makes only a few.
pub fn verifier(entry: &Signature) -> Result<&'static dyn SignatureVerificationAlgorithm> {
    let Some(added) = Added::of(entry)? else {
        let built_in = provider::default_provider().signature_verification_algorithms.mapping;
        let found = built_in.iter().find(|(scheme, _)| u16::from(*scheme) == entry.codepoint);
        let (_, verifiers) = found.context("rustls lacks this signature")?;
        // The first is the only one that TLS 1.3 allows for the scheme.
        return Ok(verifiers[0]);
    };
    // An X.509 `AlgorithmIdentifier` without its outer SEQUENCE, as webpki compares them.
    let id = AlgorithmIdentifier::from_slice(added.oid.to_der()?.leak());
    Ok(Box::leak(Box::new(AddedVerifier { added, id })))
}

/// A signature that we add to rustls.
struct Added {
    raw: Box<dyn RawSignature>,
    oid: ObjectIdentifier,
    /// Whether PKCS #8 holds the key in an OCTET STRING of its own.
    wraps_key: bool,
}

impl Added {
    fn of(entry: &Signature) -> Result<Option<Self>> {
        let added = match entry.engine {
            SignatureEngine::Liboqs { algorithm, oid, .. } => Self {
                raw: Box::new(Sig::new(algorithm)?),
                oid: ObjectIdentifier::new_unwrap(oid),
                wraps_key: true,
            },
            SignatureEngine::SlhDsaSha2128f { oid } => Self {
                raw: Box::new(SlhDsaSha2128f),
                oid: ObjectIdentifier::new_unwrap(oid),
                wraps_key: false,
            },
            SignatureEngine::Ecdsa(_) | SignatureEngine::Rsa3072 => return Ok(None),
        };
        Ok(Some(added))
    }

    fn encode_key(&self, public: &[u8], mut key: Vec<u8>) -> Result<Vec<u8>> {
        if !self.oid.to_string().starts_with(NIST_ARC) {
            // oqs-provider, which defines the other identifiers, stores the public key behind the secret one.
            key.extend(public);
        }
        if self.wraps_key {
            key = OctetStringRef::new(&key)?.to_der()?;
        }
        let algorithm = AlgorithmIdentifierRef { oid: self.oid, parameters: None };
        Ok(PrivateKeyInfo::new(algorithm, &key).to_der()?)
    }

    fn decode_key(self, pkcs8: &[u8]) -> Option<Sign> {
        let info = PrivateKeyInfo::from_der(pkcs8).ok().filter(|info| info.algorithm.oid == self.oid)?;
        let mut key = info.private_key;
        if self.wraps_key {
            key = OctetStringRef::from_der(key).ok()?.as_bytes();
        }
        self.raw.signer(key)
    }
}

impl RawSignature for Sig {
    fn keypair(&self) -> Option<RawKeyPair> {
        let (public, secret) = self.keypair().ok()?;
        Some(RawKeyPair { public: public.into_vec(), secret: secret.into_vec() })
    }

    fn signer(self: Box<Self>, key: &[u8]) -> Option<Sign> {
        let secret_bytes = key.get(..self.length_secret_key())?;
        let secret = self.secret_key_from_bytes(secret_bytes)?.to_owned();
        Some(Arc::new(move |message| Some(self.sign(message, &secret).ok()?.into_vec())))
    }

    fn verify(&self, public: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
        let signature = self.signature_from_bytes(signature)?;
        let public = self.public_key_from_bytes(public)?;
        self.verify(message, signature, public).ok()
    }
}

#[derive(Clone)]
struct AddedKey {
    sign: Sign,
    scheme: SignatureScheme,
}

impl SigningKey for AddedKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme).then(|| Box::new(self.clone()) as _)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        // Only TLS 1.2 reads this.
        SignatureAlgorithm::Unknown(0)
    }
}

impl Signer for AddedKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        (self.sign)(message).ok_or_else(|| Error::General("signing failed".into()))
    }

    fn scheme(&self) -> SignatureScheme {
        self.scheme
    }
}

impl fmt::Debug for AddedKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scheme.fmt(formatter)
    }
}

struct AddedVerifier {
    added: Added,
    id: AlgorithmIdentifier,
}

impl SignatureVerificationAlgorithm for AddedVerifier {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        self.added.raw.verify(public_key, message, signature).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }
}

impl fmt::Debug for AddedVerifier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.added.oid.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use x509_cert::spki::SubjectPublicKeyInfoRef;

    use super::*;
    use crate::algorithms::SIGNATURES;

    #[test]
    fn a_signature_verifies_only_unchanged() {
        oqs::init();
        for entry in SIGNATURES {
            let pair = generate(entry).unwrap();
            let key = load_key(entry, &pair.private_pkcs8).unwrap();
            let signature = key.choose_scheme(&[entry.codepoint.into()]).unwrap().sign(b"message").unwrap();
            let spki = SubjectPublicKeyInfoRef::from_der(&pair.public_spki).unwrap();
            let verifies = |message: &[u8], signature: &[u8]| {
                let public = spki.subject_public_key.raw_bytes();
                verifier(entry).unwrap().verify_signature(public, message, signature).is_ok()
            };
            assert!(verifies(b"message", &signature), "{}", entry.name);
            assert!(!verifies(b"massage", &signature), "{}", entry.name);
            assert!(!verifies(b"message", &signature[..signature.len() - 1]), "{}", entry.name);
            assert!(!verifies(b"message", &[]), "{}", entry.name);
        }
    }

    #[test]
    fn a_key_of_another_algorithm_is_refused() {
        oqs::init();
        for made in SIGNATURES {
            let key = generate(made).unwrap().private_pkcs8;
            for wanted in SIGNATURES {
                assert_eq!(load_key(wanted, &key).is_ok(), made.name == wanted.name);
            }
        }
    }
}
