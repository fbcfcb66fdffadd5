//! The one cipher suite, with the quickest SHA-256 for its transcript and its key schedule.
//!
//! A handshake computes some twenty short HMACs at each end. aws-lc spends longer on their contexts than on
//! hashing, so the crates `sha2` and `hmac` take over where the CPU has SHA-2 instructions.

use std::sync::LazyLock;

use hmac::{Hmac, KeyInit, Mac};
use rustls::crypto::aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256 as FROM_AWS_LC;
use rustls::crypto::hash::{self, HashAlgorithm, Output};
use rustls::crypto::hmac::{Key, Tag};
use rustls::crypto::tls13::HkdfUsingHmac;
use rustls::crypto::{self, CipherSuiteCommon};
use rustls::{SupportedCipherSuite, Tls13CipherSuite};
use sha2::{Digest, Sha256};

use super::libraries::cpu;
use super::record_tap::Tapped;
use crate::implementation::Implementation;

pub const NAME: &str = "TLS_AES_128_GCM_SHA256";

const DIGEST_BYTES: usize = 32;

static WITH_AWS_LC: LazyLock<Tls13CipherSuite> = LazyLock::new(|| {
    let original = FROM_AWS_LC.tls13().expect("it is a suite of TLS 1.3");
    Tls13CipherSuite {
        common: CipherSuiteCommon { ..original.common },
        aead_alg: Box::leak(Box::new(Tapped(original.aead_alg))),
        ..*original
    }
});

static WITH_SHA2_CRATE: LazyLock<Tls13CipherSuite> = LazyLock::new(|| Tls13CipherSuite {
    common: CipherSuiteCommon { hash_provider: &Sha2Crate, ..WITH_AWS_LC.common },
    hkdf_provider: &HkdfUsingHmac(&Sha2Crate),
    ..*WITH_AWS_LC
});

pub fn selected() -> SupportedCipherSuite {
    // The crate `sha2` cannot be told to leave the instructions alone.
    if Implementation::selected() == Implementation::Best && cpu::has_sha256() {
        SupportedCipherSuite::Tls13(&WITH_SHA2_CRATE)
    } else {
        SupportedCipherSuite::Tls13(&WITH_AWS_LC)
    }
}

struct Sha2Crate;

impl hash::Hash for Sha2Crate {
    fn start(&self) -> Box<dyn hash::Context> {
        Box::new(Transcript(Sha256::new()))
    }

    fn hash(&self, data: &[u8]) -> Output {
        Output::new(&Sha256::digest(data))
    }

    fn output_len(&self) -> usize {
        DIGEST_BYTES
    }

    fn algorithm(&self) -> HashAlgorithm {
        HashAlgorithm::SHA256
    }
}

#[derive(Clone)]
struct Transcript(Sha256);

impl hash::Context for Transcript {
    fn fork_finish(&self) -> Output {
        Output::new(&self.0.clone().finalize())
    }

    fn fork(&self) -> Box<dyn hash::Context> {
        Box::new(self.clone())
    }

    fn finish(self: Box<Self>) -> Output {
        Output::new(&self.0.finalize())
    }

    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }
}

impl crypto::hmac::Hmac for Sha2Crate {
    fn with_key(&self, key: &[u8]) -> Box<dyn Key> {
        Box::new(HmacKey(Hmac::new_from_slice(key).expect("HMAC takes a key of any length")))
    }

    fn hash_output_len(&self) -> usize {
        DIGEST_BYTES
    }
}

struct HmacKey(Hmac<Sha256>);

impl Key for HmacKey {
    fn sign_concat(&self, first: &[u8], middle: &[&[u8]], last: &[u8]) -> Tag {
        let mut mac = self.0.clone();
        mac.update(first);
        for part in middle {
            mac.update(part);
        }
        mac.update(last);
        Tag::new(&mac.finalize().into_bytes())
    }

    fn tag_len(&self) -> usize {
        DIGEST_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_libraries_derive_the_same_keys() {
        let derive = |suite: &Tls13CipherSuite| {
            let mut transcript = suite.common.hash_provider.start();
            transcript.update(&[7; 300]);
            let digest = transcript.fork_finish();
            let expander = suite.hkdf_provider.extract_from_secret(Some(b"salt"), b"secret");
            let mut keys = [0; 80];
            expander.expand_slice(&[b"label", digest.as_ref()], &mut keys).unwrap();
            keys
        };
        assert_eq!(derive(&WITH_SHA2_CRATE), derive(FROM_AWS_LC.tls13().unwrap()));
    }
}
