//! RSA encryption as a KEM: a random secret under OAEP with SHA-256 (RFC 8017, section 7.1).
//!
//! TLS 1.3 has no such key exchange, so it is timed only as a primitive.

use anyhow::{Context, Result};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{
    KeySize, OAEP_SHA256_MGF1SHA256, OaepPrivateDecryptingKey, OaepPublicEncryptingKey, PrivateDecryptingKey,
    PublicEncryptingKey,
};
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup};
use x509_cert::der::asn1::{AnyRef, BitStringRef};
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::{AlgorithmIdentifierRef, ObjectIdentifier, SubjectPublicKeyInfoRef};

use super::kem::{Encapsulated, INVALID_KEY_SHARE, NO_CODEPOINT};

const RSA_ENCRYPTION: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const SECRET_BYTES: usize = 32;

#[derive(Debug)]
pub struct RsaEncryption(pub KeySize);

pub struct RsaKeyPair {
    /// An `RSAPublicKey` in DER, as for RSA signatures.
    pub public_key: Vec<u8>,
    encrypting: OaepPublicEncryptingKey,
    decrypting: OaepPrivateDecryptingKey,
}

impl RsaKeyPair {
    pub fn generate(size: KeySize) -> Result<Self> {
        let private = PrivateDecryptingKey::generate(size)?;
        let public = private.public_key();
        let encoded = public.as_der()?;
        let spki = SubjectPublicKeyInfoRef::from_der(encoded.as_ref())?;
        Ok(Self {
            public_key: spki.subject_public_key.raw_bytes().to_vec(),
            encrypting: OaepPublicEncryptingKey::new(public)?,
            decrypting: OaepPrivateDecryptingKey::new(private)?,
        })
    }

    pub fn encapsulate(&self) -> Result<Encapsulated> {
        encapsulate(&self.encrypting)
    }

    pub fn decapsulate(&self, ciphertext: &[u8]) -> Result<Vec<u8>> {
        let mut buffer = vec![0; self.decrypting.min_output_size()];
        let secret = self.decrypting.decrypt(&OAEP_SHA256_MGF1SHA256, ciphertext, &mut buffer, None);
        Ok(secret.context("decryption failed")?.to_vec())
    }
}

fn encapsulate(key: &OaepPublicEncryptingKey) -> Result<Encapsulated> {
    let mut shared_secret = vec![0; SECRET_BYTES];
    aws_lc_rs::rand::fill(&mut shared_secret)?;
    let mut ciphertext = vec![0; key.ciphertext_size()];
    key.encrypt(&OAEP_SHA256_MGF1SHA256, &shared_secret, &mut ciphertext, None)?;
    Ok(Encapsulated { ciphertext, shared_secret })
}

/// Reads an `RSAPublicKey`, which aws-lc takes only inside a `SubjectPublicKeyInfo`.
fn parse_public_key(public_key: &[u8]) -> Result<OaepPublicEncryptingKey> {
    let spki = SubjectPublicKeyInfoRef {
        algorithm: AlgorithmIdentifierRef { oid: RSA_ENCRYPTION, parameters: Some(AnyRef::NULL) },
        subject_public_key: BitStringRef::from_bytes(public_key)?,
    };
    Ok(OaepPublicEncryptingKey::new(PublicEncryptingKey::from_der(&spki.to_der()?)?)?)
}

impl SupportedKxGroup for RsaEncryption {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let pair = RsaKeyPair::generate(self.0).map_err(|_| Error::FailedToGetRandomBytes)?;
        Ok(Box::new(pair))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let Encapsulated { ciphertext, shared_secret } = parse_public_key(client_share)
            .and_then(|key| encapsulate(&key))
            .map_err(|_| INVALID_KEY_SHARE)?;
        Ok(CompletedKeyExchange { group: self.name(), pub_key: ciphertext, secret: shared_secret.into() })
    }

    fn name(&self) -> NamedGroup {
        NO_CODEPOINT.into()
    }
}

impl ActiveKeyExchange for RsaKeyPair {
    fn complete(self: Box<Self>, server_share: &[u8]) -> Result<SharedSecret, Error> {
        Ok(self.decapsulate(server_share).map_err(|_| INVALID_KEY_SHARE)?.into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.public_key
    }

    fn group(&self) -> NamedGroup {
        NO_CODEPOINT.into()
    }
}
