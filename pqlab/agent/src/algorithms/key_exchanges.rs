//! The key exchanges.

use anyhow::{Context, Result};
use oqs::kem::Algorithm::{self, *};
use oqs_sys::common::OQS_CPU_EXT::OQS_CPU_EXT_AVX512;
use rustls::crypto::SupportedKxGroup;
use rustls::crypto::aws_lc_rs::kx_group;

use self::KemEngine::{AwsLc, Hybrid, Ntru};
use super::{cpu_has, liboqs_implementation};
use crate::crypto::kem::RawKem;
use crate::crypto::ntru;

/// liboqs has no build flag for BIKE's and FrodoKEM's vector code, which it has for x86-64 only.
const ON_X86_64: bool = cfg!(target_arch = "x86_64");

pub static KEY_EXCHANGES: &[KeyExchange] = &[
    entry("P-256", 0x0017, AwsLc(kx_group::SECP256R1)),
    entry("X25519", 0x001d, AwsLc(kx_group::X25519)),
    entry(
        "ML-KEM-512",
        0x0200,
        liboqs(
            MlKem512,
            vector_code!("x86_64" => OQS_ENABLE_KEM_ml_kem_512_x86_64, "aarch64" => OQS_ENABLE_KEM_ml_kem_512_aarch64),
        ),
    ),
    entry("HQC-128", 0x0244, liboqs(Hqc128, false)),
    entry("P-384", 0x0018, AwsLc(kx_group::SECP384R1)),
    entry(
        "ML-KEM-768",
        0x0201,
        liboqs(
            MlKem768,
            vector_code!("x86_64" => OQS_ENABLE_KEM_ml_kem_768_x86_64, "aarch64" => OQS_ENABLE_KEM_ml_kem_768_aarch64),
        ),
    ),
    entry(
        "ML-KEM-1024",
        0x0202,
        liboqs(
            MlKem1024,
            vector_code!("x86_64" => OQS_ENABLE_KEM_ml_kem_1024_x86_64, "aarch64" => OQS_ENABLE_KEM_ml_kem_1024_aarch64),
        ),
    ),
    entry(
        "Kyber512",
        0x023a,
        liboqs(
            Kyber512,
            vector_code!("x86_64" => OQS_ENABLE_KEM_kyber_512_avx2, "aarch64" => OQS_ENABLE_KEM_kyber_512_aarch64),
        ),
    ),
    entry(
        "Kyber768",
        0x023c,
        liboqs(
            Kyber768,
            vector_code!("x86_64" => OQS_ENABLE_KEM_kyber_768_avx2, "aarch64" => OQS_ENABLE_KEM_kyber_768_aarch64),
        ),
    ),
    entry(
        "Kyber1024",
        0x023d,
        liboqs(
            Kyber1024,
            vector_code!("x86_64" => OQS_ENABLE_KEM_kyber_1024_avx2, "aarch64" => OQS_ENABLE_KEM_kyber_1024_aarch64),
        ),
    ),
    entry("HQC-192", 0x0245, liboqs(Hqc192, false)),
    entry("HQC-256", 0x0246, liboqs(Hqc256, false)),
    entry("BIKE-L1", 0x0241, liboqs(BikeL1, ON_X86_64)),
    entry("BIKE-L3", 0x0242, liboqs(BikeL3, ON_X86_64)),
    entry("BIKE-L5", 0x0243, liboqs(BikeL5, ON_X86_64)),
    entry("NTRU-HPS-2048-509", 0xfe80, Ntru(&ntru::Hps2048509)),
    entry("NTRU-HPS-2048-677", 0xfe81, Ntru(&ntru::Hps2048677)),
    entry("NTRU-HPS-4096-821", 0xfe82, Ntru(&ntru::Hps4096821)),
    entry("FrodoKEM-640-AES", 0xfe00, liboqs(FrodoKem640Aes, ON_X86_64)),
    entry("FrodoKEM-976-AES", 0xfe02, liboqs(FrodoKem976Aes, ON_X86_64)),
    entry("FrodoKEM-1344-AES", 0x0204, liboqs(FrodoKem1344Aes, ON_X86_64)),
    entry("X25519MLKEM768", 0x11ec, Hybrid { first: "ML-KEM-768", second: "X25519" }),
    entry("SecP256r1MLKEM768", 0x11eb, with_p256("ML-KEM-768")),
    entry("P256-ML-KEM-512", 0x2f4b, with_p256("ML-KEM-512")),
    entry("P256-ML-KEM-1024", 0xfe90, with_p256("ML-KEM-1024")),
    entry("P256-Kyber512", 0x2f3a, with_p256("Kyber512")),
    entry("P256-Kyber768", 0x639a, with_p256("Kyber768")),
    entry("P256-Kyber1024", 0xfe91, with_p256("Kyber1024")),
    entry("P256-HQC-128", 0x2f44, with_p256("HQC-128")),
    entry("P256-HQC-192", 0xfe92, with_p256("HQC-192")),
    entry("P256-HQC-256", 0xfe93, with_p256("HQC-256")),
    entry("P256-BIKE-L1", 0x2f41, with_p256("BIKE-L1")),
    entry("P256-BIKE-L3", 0xfe94, with_p256("BIKE-L3")),
    entry("P256-BIKE-L5", 0xfe95, with_p256("BIKE-L5")),
    entry("P256-NTRU-HPS-2048-509", 0xfe96, with_p256("NTRU-HPS-2048-509")),
    entry("P256-NTRU-HPS-2048-677", 0xfe97, with_p256("NTRU-HPS-2048-677")),
    entry("P256-NTRU-HPS-4096-821", 0xfe98, with_p256("NTRU-HPS-4096-821")),
    entry("P256-FrodoKEM-640-AES", 0x2f00, with_p256("FrodoKEM-640-AES")),
    entry("P256-FrodoKEM-976-AES", 0xfe99, with_p256("FrodoKEM-976-AES")),
    entry("P256-FrodoKEM-1344-AES", 0xfe9a, with_p256("FrodoKEM-1344-AES")),
];

pub struct KeyExchange {
    pub name: &'static str,
    pub codepoint: u16,
    pub engine: KemEngine,
}

pub enum KemEngine {
    AwsLc(&'static dyn SupportedKxGroup),
    Liboqs {
        algorithm: Algorithm,
        vector_code: bool,
    },
    Ntru(&'static dyn RawKem),
    /// Two other entries, in the order in which their shares and secrets are joined.
    Hybrid {
        first: &'static str,
        second: &'static str,
    },
}

const fn entry(name: &'static str, codepoint: u16, engine: KemEngine) -> KeyExchange {
    KeyExchange { name, codepoint, engine }
}

const fn liboqs(algorithm: Algorithm, vector_code: bool) -> KemEngine {
    KemEngine::Liboqs { algorithm, vector_code }
}

const fn with_p256(second: &'static str) -> KemEngine {
    Hybrid { first: "P-256", second }
}

impl KeyExchange {
    pub fn named(name: &str) -> Result<&'static Self> {
        let found = KEY_EXCHANGES.iter().find(|entry| entry.name == name);
        found.with_context(|| format!("this agent has no key exchange '{name}'"))
    }

    pub fn name_of(codepoint: u16) -> Option<&'static str> {
        KEY_EXCHANGES.iter().find(|entry| entry.codepoint == codepoint).map(|entry| entry.name)
    }

    /// The library, and the variant of its code, that runs on this host.
    pub fn implementation(&self) -> String {
        let name = match self.engine {
            AwsLc(_) => "aws-lc",
            KemEngine::Liboqs { algorithm: BikeL1 | BikeL3 | BikeL5, .. } if cpu_has(OQS_CPU_EXT_AVX512) => {
                "liboqs AVX-512"
            }
            KemEngine::Liboqs { vector_code, .. } => liboqs_implementation(vector_code),
            Ntru(_) => ntru::implementation(),
            Hybrid { first, second } => {
                let parts = [first, second].map(|name| Self::named(name).expect("listed").implementation());
                return parts.join(" and ");
            }
        };
        name.to_owned()
    }
}
