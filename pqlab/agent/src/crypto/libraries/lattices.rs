//! ML-KEM and ML-DSA, which both aws-lc and liboqs have, and the choice between the two on each CPU.
//!
//! docs/method/engine.md has the measurements behind that choice.

use std::sync::Arc;

use anyhow::Result;
use aws_lc_rs::encoding::AsRawBytes;
use aws_lc_rs::kem::{Algorithm, DecapsulationKey, EncapsulationKey};
use aws_lc_rs::signature::{
    KeyPair as _, PqdsaKeyPair, PqdsaSigningAlgorithm, PqdsaVerificationAlgorithm, VerificationAlgorithm,
};

use super::cpu;
use super::liboqs::{LiboqsKem, LiboqsSignature};
use crate::crypto::kem::{Encapsulated, KemSource, RawKem};
use crate::crypto::signature::{RawSignature, Sign, SignatureSource};
use crate::crypto::{Code, RawKeyPair};
use crate::implementation::Implementation;

const AWS_LC_AVX2: &str = "aws-lc AVX2";

/// aws-lc is the faster on an AMD EPYC, and liboqs on an Intel Xeon.
///
/// The CPU's maker decides. If the agent timed the two instead, noise could give a rerun other code.
fn aws_lc_has_the_faster_avx2() -> bool {
    cpu::is_amd() && cpu::has_avx2() && cpu::has_bit_instructions()
}

/// One parameter set of ML-KEM. On aarch64, liboqs has NEON code for it.
pub struct MlKem {
    pub aws_lc: &'static AwsLcKem,
    pub liboqs: LiboqsKem,
}

impl KemSource for MlKem {
    fn code(&self, implementation: Implementation) -> Result<Code<dyn RawKem>> {
        if implementation == Implementation::Best && aws_lc_has_the_faster_avx2() {
            return Ok(Code { name: AWS_LC_AVX2, operations: self.aws_lc });
        }
        self.liboqs.code(implementation)
    }
}

/// One parameter set of ML-DSA. On aarch64, only aws-lc has NEON code for it.
pub struct MlDsa {
    pub aws_lc: &'static AwsLcSignature,
    pub liboqs: LiboqsSignature,
}

impl SignatureSource for MlDsa {
    fn code(&self, implementation: Implementation) -> Result<Code<dyn RawSignature>> {
        let name = match implementation {
            Implementation::Best if cpu::has_neon() => "aws-lc NEON",
            Implementation::Best if aws_lc_has_the_faster_avx2() => AWS_LC_AVX2,
            _ => return self.liboqs.code(implementation),
        };
        Ok(Code { name, operations: self.aws_lc })
    }
}

pub struct AwsLcKem(pub &'static Algorithm);

impl RawKem for AwsLcKem {
    fn keypair(&self) -> Option<RawKeyPair> {
        let key = DecapsulationKey::generate(self.0).ok()?;
        let public = key.encapsulation_key().ok()?.key_bytes().ok()?;
        let secret = key.key_bytes().ok()?;
        Some(RawKeyPair { public: public.as_ref().to_vec(), secret: secret.as_ref().to_vec() })
    }

    fn encapsulate(&self, public: &[u8]) -> Option<Encapsulated> {
        let key = EncapsulationKey::new(self.0, public).ok()?;
        let (ciphertext, shared) = key.encapsulate().ok()?;
        Some(Encapsulated {
            ciphertext: ciphertext.as_ref().to_vec(),
            shared_secret: shared.as_ref().to_vec(),
        })
    }

    fn decapsulate(&self, secret: &[u8], ciphertext: &[u8]) -> Option<Vec<u8>> {
        let key = DecapsulationKey::new(self.0, secret).ok()?;
        Some(key.decapsulate(ciphertext.into()).ok()?.as_ref().to_vec())
    }
}

pub struct AwsLcSignature {
    pub signing: &'static PqdsaSigningAlgorithm,
    pub verifying: &'static PqdsaVerificationAlgorithm,
    pub secret_key_bytes: usize,
}

impl RawSignature for AwsLcSignature {
    fn secret_key_bytes(&self) -> usize {
        self.secret_key_bytes
    }

    fn keypair(&self) -> Option<RawKeyPair> {
        let pair = PqdsaKeyPair::generate(self.signing).ok()?;
        let secret = pair.private_key().as_raw_bytes().ok()?;
        Some(RawKeyPair { public: pair.public_key().as_ref().to_vec(), secret: secret.as_ref().to_vec() })
    }

    fn signer(&'static self, secret: &[u8]) -> Option<Sign> {
        let pair = PqdsaKeyPair::from_raw_private_key(self.signing, secret).ok()?;
        Some(Arc::new(move |message| {
            let mut signature = vec![0; self.signing.signature_len()];
            pair.sign(message, &mut signature).ok()?;
            Some(signature)
        }))
    }

    fn verify(&self, public: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
        // aws-lc would also take a key in DER, which no certificate may hold.
        if public.len() != self.signing.public_key_len() {
            return None;
        }
        self.verifying.verify_sig(public, message, signature).ok()
    }
}
