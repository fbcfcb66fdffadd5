//! A KEM as a TLS 1.3 group: the client's share is a public key, the server's a ciphertext.

use std::fmt;

use anyhow::{Context, Result};
use oqs::kem::Kem;
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, PeerMisbehaved};

use super::RawKeyPair;
use super::hybrid::Hybrid;
use crate::algorithms::{KemEngine, KeyExchange};

pub const INVALID_KEY_SHARE: Error = Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare);

pub struct Encapsulated {
    pub ciphertext: Vec<u8>,
    pub shared_secret: Vec<u8>,
}

/// A KEM over bytes, whichever library has it. `None` means that an input was not valid.
pub trait RawKem: Sync {
    fn keypair(&self) -> Option<RawKeyPair>;
    fn encapsulate(&self, public: &[u8]) -> Option<Encapsulated>;
    fn decapsulate(&self, secret: &[u8], ciphertext: &[u8]) -> Option<Vec<u8>>;
}

/// The key exchange as a TLS group. It is leaked, because rustls needs `'static`; a job makes only one.
pub fn group(entry: &KeyExchange) -> Result<&'static dyn SupportedKxGroup> {
    let name = entry.codepoint.into();
    Ok(match entry.engine {
        KemEngine::AwsLc(group) => group,
        KemEngine::Hybrid { first, second } => {
            let first = group(KeyExchange::named(first)?)?;
            let second = group(KeyExchange::named(second)?)?;
            Box::leak(Box::new(Hybrid::new(name, [first, second])?))
        }
        KemEngine::Liboqs { .. } | KemEngine::Ntru(_) => {
            let kem = raw(entry)?.context("not a KEM")?;
            Box::leak(Box::new(KemGroup { kem, name }))
        }
    })
}

/// The key exchange as a bare KEM. `None` for a curve or a hybrid, whose key can be used only once.
pub fn raw(entry: &KeyExchange) -> Result<Option<&'static dyn RawKem>> {
    Ok(match entry.engine {
        KemEngine::Liboqs { algorithm, .. } => Some(Box::leak(Box::new(Kem::new(algorithm)?))),
        KemEngine::Ntru(kem) => Some(kem),
        KemEngine::AwsLc(_) | KemEngine::Hybrid { .. } => None,
    })
}

impl RawKem for Kem {
    fn keypair(&self) -> Option<RawKeyPair> {
        let (public, secret) = self.keypair().ok()?;
        Some(RawKeyPair { public: public.into_vec(), secret: secret.into_vec() })
    }

    fn encapsulate(&self, public: &[u8]) -> Option<Encapsulated> {
        let public = self.public_key_from_bytes(public)?;
        let (ciphertext, shared) = self.encapsulate(public).ok()?;
        Some(Encapsulated { ciphertext: ciphertext.into_vec(), shared_secret: shared.into_vec() })
    }

    fn decapsulate(&self, secret: &[u8], ciphertext: &[u8]) -> Option<Vec<u8>> {
        let secret = self.secret_key_from_bytes(secret)?;
        let ciphertext = self.ciphertext_from_bytes(ciphertext)?;
        Some(self.decapsulate(secret, ciphertext).ok()?.into_vec())
    }
}

#[derive(Clone, Copy)]
struct KemGroup {
    kem: &'static dyn RawKem,
    name: NamedGroup,
}

impl SupportedKxGroup for KemGroup {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let RawKeyPair { public, secret } = self.kem.keypair().ok_or(Error::FailedToGetRandomBytes)?;
        Ok(Box::new(AwaitingCiphertext { group: *self, public, secret }))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let Encapsulated { ciphertext, shared_secret } =
            self.kem.encapsulate(client_share).ok_or(INVALID_KEY_SHARE)?;
        Ok(CompletedKeyExchange { group: self.name, pub_key: ciphertext, secret: shared_secret.into() })
    }

    fn name(&self) -> NamedGroup {
        self.name
    }
}

impl fmt::Debug for KemGroup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(formatter)
    }
}

struct AwaitingCiphertext {
    group: KemGroup,
    public: Vec<u8>,
    secret: Vec<u8>,
}

impl ActiveKeyExchange for AwaitingCiphertext {
    fn complete(self: Box<Self>, server_share: &[u8]) -> Result<SharedSecret, Error> {
        let shared_secret =
            self.group.kem.decapsulate(&self.secret, server_share).ok_or(INVALID_KEY_SHARE)?;
        Ok(shared_secret.into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.public
    }

    fn group(&self) -> NamedGroup {
        self.group.name
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithms::KEY_EXCHANGES;

    #[test]
    fn both_sides_agree_and_no_share_is_reused() {
        oqs::init();
        for entry in KEY_EXCHANGES {
            let group = group(entry).unwrap();
            assert_eq!(u16::from(group.name()), entry.codepoint);
            let client = group.start().unwrap();
            assert_ne!(client.pub_key(), group.start().unwrap().pub_key());
            let server = group.start_and_complete(client.pub_key()).unwrap();
            let secret = client.complete(&server.pub_key).unwrap();
            assert_eq!(secret.secret_bytes(), server.secret.secret_bytes(), "{}", entry.name);
        }
    }

    #[test]
    fn a_share_of_the_wrong_length_blames_the_peer() {
        oqs::init();
        for entry in KEY_EXCHANGES {
            let group = group(entry).unwrap();
            assert_eq!(group.start_and_complete(&[4; 7]).err(), Some(INVALID_KEY_SHARE));
            assert_eq!(group.start().unwrap().complete(&[4; 7]).err(), Some(INVALID_KEY_SHARE));
        }
    }
}
