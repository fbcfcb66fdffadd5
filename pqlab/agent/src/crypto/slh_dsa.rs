//! SLH-DSA (FIPS 205) from the crate `fips205`, since this liboqs has only the submission before it.

use std::sync::Arc;

use fips205::slh_dsa_sha2_128f::{PrivateKey, PublicKey, try_keygen};
use fips205::traits::{SerDes, Signer, Verifier};

use super::RawKeyPair;
use super::signature::{RawSignature, Sign};

/// TLS and X.509 both sign with an empty context.
const CONTEXT: &[u8] = b"";
/// Each signature takes fresh randomness, which is the default of FIPS 205.
const HEDGED: bool = true;

pub struct SlhDsaSha2128f;

impl RawSignature for SlhDsaSha2128f {
    fn keypair(&self) -> Option<RawKeyPair> {
        let (public, secret) = try_keygen().ok()?;
        Some(RawKeyPair { public: public.into_bytes().into(), secret: secret.into_bytes().into() })
    }

    fn signer(self: Box<Self>, key: &[u8]) -> Option<Sign> {
        let key = PrivateKey::try_from_bytes(key.try_into().ok()?).ok()?;
        Some(Arc::new(move |message| Some(key.try_sign(message, CONTEXT, HEDGED).ok()?.into())))
    }

    fn verify(&self, public: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
        let key = PublicKey::try_from_bytes(public.try_into().ok()?).ok()?;
        key.verify(message, signature.try_into().ok()?, CONTEXT).then_some(())
    }
}
