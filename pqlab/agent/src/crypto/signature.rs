//! Key generation, signing and verifying for every signature, in the forms that rustls takes.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa;
use aws_lc_rs::signature::{EcdsaKeyPair, Ed25519KeyPair, KeyPair as _};
use pkcs8::{AlgorithmIdentifierRef, ObjectIdentifier, PrivateKeyInfo};
use rustls::crypto::aws_lc_rs as provider;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, PrivatePkcs8KeyDer, SignatureVerificationAlgorithm,
};
use rustls::sign::{Signer, SigningKey, public_key_to_spki};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};
use x509_cert::der::asn1::OctetStringRef;
use x509_cert::der::{Decode, Encode};

use super::libraries::aws_lc;
use super::{Code, RawKeyPair, delegate};
use crate::algorithms::{Signature, SignatureEngine};
use crate::implementation::Implementation;

pub struct KeyPair {
    pub public_spki: Vec<u8>,
    pub private_pkcs8: Vec<u8>,
}

/// A function that signs a message with one key.
pub type Sign = Arc<dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync>;

/// A signature that rustls lacks, over bytes, whichever library has it.
pub trait RawSignature: Sync {
    fn secret_key_bytes(&self) -> usize;
    fn keypair(&self) -> Option<RawKeyPair>;
    /// Parses the secret key. That is kept out of signing, because some libraries check the key at length.
    fn signer(&'static self, secret: &[u8]) -> Option<Sign>;
    /// `Some` if the signature is valid.
    fn verify(&self, public: &[u8], message: &[u8], signature: &[u8]) -> Option<()>;
}

/// The pieces of code that the agent has for one signature.
pub trait SignatureSource: Sync {
    /// Chooses the one that an implementation runs on this host.
    fn code(&self, implementation: Implementation) -> Result<Code<dyn RawSignature>>;
}

/// What the `privateKey` field of PKCS #8 holds.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyEncoding {
    /// The secret key, as for SLH-DSA (RFC 9909).
    Bare,
    /// The secret key in an OCTET STRING of its own, as for ML-DSA (RFC 9881).
    Wrapped,
    /// The same with the public key behind the secret one, as oqs-provider stores its own algorithms.
    WrappedWithPublic,
}

pub fn generate(entry: &Signature) -> Result<KeyPair> {
    let (public, private_pkcs8) = match entry.engine {
        SignatureEngine::Ecdsa(curve) => {
            let pair = EcdsaKeyPair::generate(curve)?;
            (pair.public_key().as_ref().to_vec(), pair.to_pkcs8v1()?.as_ref().to_vec())
        }
        SignatureEngine::Ed25519 => {
            let pair = Ed25519KeyPair::generate()?;
            (pair.public_key().as_ref().to_vec(), pair.to_pkcs8v1()?.as_ref().to_vec())
        }
        SignatureEngine::Rsa(size) => {
            let pair = rsa::KeyPair::generate(size)?;
            (pair.public_key().as_ref().to_vec(), pair.as_der()?.as_ref().to_vec())
        }
        SignatureEngine::Raw { .. } => {
            let added = Added::of(entry)?.context("not a post-quantum signature")?;
            let RawKeyPair { public, secret } = added.raw.keypair().context("key generation failed")?;
            let private_pkcs8 = added.encode_key(&public, secret)?;
            (public, private_pkcs8)
        }
    };
    let key_type = verifier(entry)?.public_key_alg_id();
    Ok(KeyPair { public_spki: public_key_to_spki(&key_type, public).to_vec(), private_pkcs8 })
}

/// The signature's bare operations. `None` for a classical one, which rustls has itself.
pub fn raw(entry: &Signature) -> Result<Option<&'static dyn RawSignature>> {
    Ok(Added::of(entry)?.map(|added| added.raw))
}

/// Names the library, and the variant of its code, that an implementation runs on this host.
pub fn code_name(entry: &Signature, implementation: Implementation) -> Result<&'static str> {
    match entry.engine {
        SignatureEngine::Raw { source, .. } => Ok(source.code(implementation)?.name),
        _ => Ok(aws_lc::classical_code_name(implementation)),
    }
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
    if let SignatureEngine::Rsa(size) = entry.engine {
        ensure!(rsa::KeyPair::from_pkcs8(pkcs8)?.public_modulus_len() == size.len(), not_ours());
    }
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
    raw: &'static dyn RawSignature,
    oid: ObjectIdentifier,
    encoding: KeyEncoding,
}

impl Added {
    fn of(entry: &Signature) -> Result<Option<Self>> {
        let SignatureEngine::Raw { source, oid, encoding } = entry.engine else { return Ok(None) };
        let own = source.code(Implementation::selected())?.operations;
        let raw = match delegate::installed() {
            Some(delegate) => delegate.signature(entry.name, own.secret_key_bytes()),
            None => own,
        };
        Ok(Some(Self { raw, oid: ObjectIdentifier::new_unwrap(oid), encoding }))
    }

    fn encode_key(&self, public: &[u8], mut key: Vec<u8>) -> Result<Vec<u8>> {
        if self.encoding == KeyEncoding::WrappedWithPublic {
            key.extend(public);
        }
        if self.encoding != KeyEncoding::Bare {
            key = OctetStringRef::new(&key)?.to_der()?;
        }
        let algorithm = AlgorithmIdentifierRef { oid: self.oid, parameters: None };
        Ok(PrivateKeyInfo::new(algorithm, &key).to_der()?)
    }

    fn decode_key(&self, pkcs8: &[u8]) -> Option<Sign> {
        let info = PrivateKeyInfo::from_der(pkcs8).ok().filter(|info| info.algorithm.oid == self.oid)?;
        let mut key = info.private_key;
        if self.encoding != KeyEncoding::Bare {
            key = OctetStringRef::from_der(key).ok()?.as_bytes();
        }
        self.raw.signer(key.get(..self.raw.secret_key_bytes())?)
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
    use crate::stack::on_large_stack;

    #[test]
    fn a_signature_verifies_only_unchanged() {
        on_large_stack(|| {
            for entry in SIGNATURES {
                let pair = generate(entry).unwrap();
                let key = load_key(entry, &pair.private_pkcs8).unwrap();
                let signer = key.choose_scheme(&[entry.codepoint.into()]).unwrap();
                let signature = signer.sign(b"message").unwrap();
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
        });
    }

    #[test]
    fn a_key_of_another_algorithm_is_refused() {
        on_large_stack(|| {
            for made in SIGNATURES {
                let key = generate(made).unwrap().private_pkcs8;
                for wanted in SIGNATURES {
                    assert_eq!(load_key(wanted, &key).is_ok(), made.name == wanted.name);
                }
            }
        });
    }

    #[test]
    fn the_portable_code_accepts_what_the_best_code_signs() {
        on_large_stack(|| {
            for entry in SIGNATURES {
                let SignatureEngine::Raw { source, .. } = entry.engine else { continue };
                let best = source.code(Implementation::Best).unwrap();
                let portable = source.code(Implementation::Portable).unwrap();
                if best.name == portable.name {
                    continue;
                }
                let pair = best.operations.keypair().unwrap();
                let signature = best.operations.signer(&pair.secret).unwrap()(b"message").unwrap();
                let accepted = portable.operations.verify(&pair.public, b"message", &signature);
                assert!(accepted.is_some(), "{}", entry.name);
                assert!(portable.operations.signer(&pair.secret).is_some(), "{}", entry.name);
            }
        });
    }
}
