//! A KEM as a TLS 1.3 group: the client's share is a public key, the server's a ciphertext.

use std::fmt;

use anyhow::Result;
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, PeerMisbehaved};

use super::delegate::{self, Delegate};
use super::hybrid::Hybrid;
use super::libraries::aws_lc;
use super::rsa_encryption::RsaEncryption;
use super::{Code, RawKeyPair};
use crate::algorithms::{KemEngine, KeyExchange};
use crate::implementation::Implementation;

pub const INVALID_KEY_SHARE: Error = Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare);

/// The name of a group that is timed only as a primitive. It never reaches the wire.
pub const NO_CODEPOINT: u16 = 0;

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

/// The pieces of code that the agent has for one KEM.
pub trait KemSource: Sync {
    /// Chooses the one that an implementation runs on this host.
    fn code(&self, implementation: Implementation) -> Result<Code<dyn RawKem>>;
}

/// The key exchange as a TLS group. It is leaked, because rustls needs `'static`; a job makes only one.
pub fn group(entry: &KeyExchange) -> Result<&'static dyn SupportedKxGroup> {
    group_through(delegate::installed(), entry)
}

/// As `group`. A delegate does the work of a post-quantum KEM, also where that is half of a hybrid.
fn group_through(
    delegate: Option<&'static dyn Delegate>,
    entry: &KeyExchange,
) -> Result<&'static dyn SupportedKxGroup> {
    let name = entry.codepoint.unwrap_or(NO_CODEPOINT).into();
    Ok(match entry.engine {
        KemEngine::Curve(group) => group,
        KemEngine::Rsa(size) => Box::leak(Box::new(RsaEncryption(size))),
        KemEngine::Hybrid { first, second } => {
            let own_first = group_through(None, KeyExchange::named(first)?)?;
            let first = group_through(delegate, KeyExchange::named(first)?)?;
            let second = group_through(delegate, KeyExchange::named(second)?)?;
            Box::leak(Box::new(Hybrid::new(name, [first, second], own_first)?))
        }
        KemEngine::Raw(source) => {
            let kem = match delegate {
                Some(delegate) => delegate.kem(entry.name),
                None => source.code(Implementation::selected())?.operations,
            };
            Box::leak(Box::new(KemGroup { kem, name }))
        }
    })
}

/// The key exchange as a bare KEM. `None` for a classical one or a hybrid, whose secret key aws-lc keeps.
pub fn raw(entry: &KeyExchange) -> Result<Option<&'static dyn RawKem>> {
    let KemEngine::Raw(source) = entry.engine else { return Ok(None) };
    Ok(Some(source.code(Implementation::selected())?.operations))
}

/// Names the library, and the variant of its code, that an implementation runs on this host.
pub fn code_name(entry: &KeyExchange, implementation: Implementation) -> Result<String> {
    Ok(match entry.engine {
        KemEngine::Curve(_) | KemEngine::Rsa(_) => aws_lc::classical_code_name(implementation).into(),
        KemEngine::Raw(source) => source.code(implementation)?.name.into(),
        KemEngine::Hybrid { first, second } => {
            let first = code_name(KeyExchange::named(first)?, implementation)?;
            let second = code_name(KeyExchange::named(second)?, implementation)?;
            format!("{first} and {second}")
        }
    })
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
    use crate::stack::on_large_stack;

    #[test]
    fn both_sides_agree_and_no_share_is_reused() {
        on_large_stack(|| {
            for entry in KEY_EXCHANGES {
                let group = group(entry).unwrap();
                assert_eq!(u16::from(group.name()), entry.codepoint.unwrap_or(NO_CODEPOINT));
                let client = group.start().unwrap();
                assert_ne!(client.pub_key(), group.start().unwrap().pub_key());
                let server = group.start_and_complete(client.pub_key()).unwrap();
                let secret = client.complete(&server.pub_key).unwrap();
                assert_eq!(secret.secret_bytes(), server.secret.secret_bytes(), "{}", entry.name);
            }
        });
    }

    #[test]
    fn a_share_of_the_wrong_length_blames_the_peer() {
        on_large_stack(|| {
            for entry in KEY_EXCHANGES {
                let group = group(entry).unwrap();
                assert_eq!(group.start_and_complete(&[4; 7]).err(), Some(INVALID_KEY_SHARE));
                assert_eq!(group.start().unwrap().complete(&[4; 7]).err(), Some(INVALID_KEY_SHARE));
            }
        });
    }

    #[test]
    fn the_best_and_the_portable_code_decapsulate_for_each_other() {
        on_large_stack(|| {
            for entry in KEY_EXCHANGES {
                let KemEngine::Raw(source) = entry.engine else { continue };
                // `libraries::hqc` says why these two sets differ between its crates.
                let is_one_revision = !["HQC-1", "HQC-5"].contains(&entry.name);
                let best = source.code(Implementation::Best).unwrap().operations;
                let portable = source.code(Implementation::Portable).unwrap().operations;
                for (client, server) in [(best, portable), (portable, best)] {
                    let pair = client.keypair().unwrap();
                    let answer = server.encapsulate(&pair.public).unwrap();
                    let secret = client.decapsulate(&pair.secret, &answer.ciphertext).unwrap();
                    assert_eq!(secret == answer.shared_secret, is_one_revision, "{}", entry.name);
                }
            }
        });
    }
}
