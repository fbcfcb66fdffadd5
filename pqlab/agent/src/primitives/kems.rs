//! A key exchange's three operations. For an elliptic curve, `encaps` is the server's key generation
//! and agreement, and `decaps` is the client's agreement.

use anyhow::{Context, Result, ensure};
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};

use super::{Operation, Sizes};
use crate::algorithms::KeyExchange;
use crate::crypto::kem::{self, Encapsulated, RawKem};

pub const DISAGREEMENT: &str = "the two sides' secrets differ, so this host's code cannot be trusted";

type Key = Box<dyn ActiveKeyExchange>;

pub struct Kem {
    group: &'static dyn SupportedKxGroup,
    raw: Option<&'static dyn RawKem>,
}

impl Kem {
    /// Runs one checked exchange, and notes its sizes.
    pub fn try_out(entry: &KeyExchange) -> Result<(Self, Sizes)> {
        let kem = Self { group: kem::group(entry)?, raw: kem::raw(entry)? };
        let key = kem.group.start()?;
        let public_key_bytes = key.pub_key().len();
        let answer = kem.group.start_and_complete(key.pub_key())?;
        require_agreement(key, &answer)?;
        let secret_key_bytes = kem.raw.and_then(|raw| raw.keypair()).map(|pair| pair.secret.len());
        let ciphertext_or_signature_bytes = answer.pub_key.len();
        Ok((kem, Sizes { public_key_bytes, secret_key_bytes, ciphertext_or_signature_bytes }))
    }
}

fn require_agreement(key: Key, answer: &CompletedKeyExchange) -> Result<()> {
    ensure!(key.complete(&answer.pub_key)?.secret_bytes() == answer.secret.secret_bytes(), DISAGREEMENT);
    Ok(())
}

pub struct Keygen<'a>(pub &'a Kem);

impl Operation for Keygen<'_> {
    type Input = ();
    type Output = Key;

    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn perform(&self, _: &mut ()) -> Result<Key> {
        Ok(self.0.group.start()?)
    }

    fn check(&self, _: (), key: Key) -> Result<Option<usize>> {
        let length = key.pub_key().len();
        let answer = self.0.group.start_and_complete(key.pub_key())?;
        require_agreement(key, &answer)?;
        Ok(Some(length))
    }
}

pub struct Encaps<'a>(pub &'a Kem);

impl Operation for Encaps<'_> {
    type Input = Key;
    type Output = CompletedKeyExchange;

    fn prepare(&self) -> Result<Key> {
        Ok(self.0.group.start()?)
    }

    fn perform(&self, key: &mut Key) -> Result<CompletedKeyExchange> {
        Ok(self.0.group.start_and_complete(key.pub_key())?)
    }

    fn check(&self, key: Key, answer: CompletedKeyExchange) -> Result<Option<usize>> {
        require_agreement(key, &answer)?;
        Ok(Some(answer.pub_key.len()))
    }
}

/// Decapsulation as in a handshake, which uses its key up.
pub struct Decaps<'a>(pub &'a Kem);

/// A client's key, and the server's answer to it.
pub struct Answered {
    /// `None` once it has been used up.
    key: Option<Key>,
    answer: CompletedKeyExchange,
}

impl Operation for Decaps<'_> {
    type Input = Answered;
    type Output = SharedSecret;

    fn prepare(&self) -> Result<Answered> {
        let key = self.0.group.start()?;
        let answer = self.0.group.start_and_complete(key.pub_key())?;
        Ok(Answered { key: Some(key), answer })
    }

    fn perform(&self, input: &mut Answered) -> Result<SharedSecret> {
        let key = input.key.take().context("the key is used up")?;
        Ok(key.complete(&input.answer.pub_key)?)
    }

    fn check(&self, input: Answered, secret: SharedSecret) -> Result<Option<usize>> {
        ensure!(secret.secret_bytes() == input.answer.secret.secret_bytes(), DISAGREEMENT);
        Ok(None)
    }
}

/// Decapsulation that reuses one key, for sustained loops: seconds' worth of fresh keys would not fit in memory.
pub struct DecapsAgain(&'static dyn RawKem);

pub struct Sealed {
    secret_key: Vec<u8>,
    ciphertext: Vec<u8>,
    shared_secret: Vec<u8>,
}

impl DecapsAgain {
    pub fn of(kem: &Kem) -> Result<Self> {
        kem.raw.map(Self).context("a key of this algorithm can be used only once")
    }
}

impl Operation for DecapsAgain {
    type Input = Sealed;
    type Output = Vec<u8>;

    fn prepare(&self) -> Result<Sealed> {
        let pair = self.0.keypair().context("key generation failed")?;
        let Encapsulated { ciphertext, shared_secret } =
            self.0.encapsulate(&pair.public).context("encapsulation failed")?;
        Ok(Sealed { secret_key: pair.secret, ciphertext, shared_secret })
    }

    fn perform(&self, sealed: &mut Sealed) -> Result<Vec<u8>> {
        self.0.decapsulate(&sealed.secret_key, &sealed.ciphertext).context("decapsulation failed")
    }

    fn check(&self, sealed: Sealed, secret: Vec<u8>) -> Result<Option<usize>> {
        ensure!(secret == sealed.shared_secret, DISAGREEMENT);
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_that_belongs_to_another_key_fails_its_check() {
        oqs::init();
        let (kem, _) = Kem::try_out(KeyExchange::named("ML-KEM-512").unwrap()).unwrap();
        fn mixed_up(operation: &impl Operation) -> String {
            let output = operation.perform(&mut operation.prepare().unwrap()).unwrap();
            operation.check(operation.prepare().unwrap(), output).unwrap_err().to_string()
        }
        assert_eq!(mixed_up(&Encaps(&kem)), DISAGREEMENT);
        assert_eq!(mixed_up(&Decaps(&kem)), DISAGREEMENT);
        assert_eq!(mixed_up(&DecapsAgain::of(&kem).unwrap()), DISAGREEMENT);
    }
}
