//! NTRU from PQClean, since this liboqs lacks it.

use pqcrypto_traits::kem::{Ciphertext as _, PublicKey as _, SecretKey as _, SharedSecret as _};

use super::RawKeyPair;
use super::kem::{Encapsulated, RawKem};

macro_rules! parameter_set {
    ($name:ident, $module:ident) => {
        pub struct $name;

        impl RawKem for $name {
            fn keypair(&self) -> Option<RawKeyPair> {
                let (public, secret) = pqcrypto_ntru::$module::keypair();
                Some(RawKeyPair { public: public.as_bytes().to_vec(), secret: secret.as_bytes().to_vec() })
            }

            fn encapsulate(&self, public: &[u8]) -> Option<Encapsulated> {
                use pqcrypto_ntru::$module::{PublicKey, encapsulate};
                let (shared, ciphertext) = encapsulate(&PublicKey::from_bytes(public).ok()?);
                Some(Encapsulated {
                    ciphertext: ciphertext.as_bytes().to_vec(),
                    shared_secret: shared.as_bytes().to_vec(),
                })
            }

            fn decapsulate(&self, secret: &[u8], ciphertext: &[u8]) -> Option<Vec<u8>> {
                use pqcrypto_ntru::$module::{Ciphertext, SecretKey, decapsulate};
                let ciphertext = Ciphertext::from_bytes(ciphertext).ok()?;
                let secret = SecretKey::from_bytes(secret).ok()?;
                Some(decapsulate(&ciphertext, &secret).as_bytes().to_vec())
            }
        }
    };
}

parameter_set!(Hps2048509, ntruhps2048509);
parameter_set!(Hps2048677, ntruhps2048677);
parameter_set!(Hps4096821, ntruhps4096821);

/// Names the code that will run. The crate chooses it by the same test, at each call.
pub fn implementation() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        return "PQClean AVX2";
    }
    "PQClean portable"
}
