//! RSA encryption's three operations. Encrypting and decrypting share one key, as RSA's users do. A fresh key
//! for each call would take a hundred times as long as the call, and leave hardly a sample.

use anyhow::{Result, ensure};
use aws_lc_rs::rsa::KeySize;

use super::kems::DISAGREEMENT;
use super::{Operation, Sizes};
use crate::crypto::kem::Encapsulated;
use crate::crypto::rsa_encryption::RsaKeyPair;

/// Generates a key, runs one checked exchange, and notes their sizes.
pub fn try_out(size: KeySize) -> Result<(RsaKeyPair, Sizes)> {
    let pair = RsaKeyPair::generate(size)?;
    let sealed = pair.encapsulate()?;
    require_agreement(&pair, &sealed)?;
    let sizes = Sizes {
        public_key_bytes: pair.public_key.len(),
        secret_key_bytes: None,
        ciphertext_or_signature_bytes: sealed.ciphertext.len(),
    };
    Ok((pair, sizes))
}

fn require_agreement(pair: &RsaKeyPair, sealed: &Encapsulated) -> Result<()> {
    ensure!(pair.decapsulate(&sealed.ciphertext)? == sealed.shared_secret, DISAGREEMENT);
    Ok(())
}

pub struct Keygen(pub KeySize);

impl Operation for Keygen {
    type Input = ();
    type Output = RsaKeyPair;

    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn perform(&self, _: &mut ()) -> Result<RsaKeyPair> {
        RsaKeyPair::generate(self.0)
    }

    fn check(&self, _: (), pair: RsaKeyPair) -> Result<Option<usize>> {
        require_agreement(&pair, &pair.encapsulate()?)?;
        Ok(Some(pair.public_key.len()))
    }
}

pub struct Encaps<'a>(pub &'a RsaKeyPair);

impl Operation for Encaps<'_> {
    type Input = ();
    type Output = Encapsulated;

    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn perform(&self, _: &mut ()) -> Result<Encapsulated> {
        self.0.encapsulate()
    }

    fn check(&self, _: (), sealed: Encapsulated) -> Result<Option<usize>> {
        require_agreement(self.0, &sealed)?;
        Ok(Some(sealed.ciphertext.len()))
    }
}

pub struct Decaps<'a>(pub &'a RsaKeyPair);

impl Operation for Decaps<'_> {
    type Input = Encapsulated;
    type Output = Vec<u8>;

    fn prepare(&self) -> Result<Encapsulated> {
        self.0.encapsulate()
    }

    fn perform(&self, sealed: &mut Encapsulated) -> Result<Vec<u8>> {
        self.0.decapsulate(&sealed.ciphertext)
    }

    fn check(&self, sealed: Encapsulated, secret: Vec<u8>) -> Result<Option<usize>> {
        ensure!(secret == sealed.shared_secret, DISAGREEMENT);
        Ok(None)
    }
}
