//! The key exchanges.

use anyhow::{Context, Result};
use aws_lc_rs::kem::{ML_KEM_512, ML_KEM_768, ML_KEM_1024};
use aws_lc_rs::rsa::KeySize;
use oqs::kem::Algorithm::*;
use rustls::crypto::SupportedKxGroup;
use rustls::crypto::aws_lc_rs::kx_group;

use self::KemEngine::{Curve, Hybrid, Raw, Rsa};
use crate::crypto::kem::KemSource;
use crate::crypto::libraries::lattices::{AwsLcKem, MlKem};
use crate::crypto::libraries::liboqs::{FastCode, LiboqsKem};
use crate::crypto::libraries::{hqc, ntru};

/// liboqs has no build flag for BIKE's and FrodoKEM's vector code, which it has for x86-64 only.
const ON_X86_64: bool = cfg!(target_arch = "x86_64");
const BIKE_CODE: FastCode = if ON_X86_64 { FastCode::WideVector } else { FastCode::None };
const FRODO_CODE: FastCode = if ON_X86_64 { FastCode::VectorAndAes } else { FastCode::Aes };

pub static KEY_EXCHANGES: &[KeyExchange] = &[
    entry("P-256", 0x0017, Curve(kx_group::SECP256R1)),
    entry("X25519", 0x001d, Curve(kx_group::X25519)),
    entry(
        "ML-KEM-512",
        0x0200,
        Raw(&MlKem {
            aws_lc: &AwsLcKem(&ML_KEM_512),
            liboqs: LiboqsKem(
                MlKem512,
                vector_code!("x86_64" => OQS_ENABLE_KEM_ml_kem_512_x86_64, "aarch64" => OQS_ENABLE_KEM_ml_kem_512_aarch64),
            ),
        }),
    ),
    entry("HQC-128", 0x0244, Raw(&LiboqsKem(Hqc128, FastCode::None))),
    entry("P-384", 0x0018, Curve(kx_group::SECP384R1)),
    entry(
        "ML-KEM-768",
        0x0201,
        Raw(&MlKem {
            aws_lc: &AwsLcKem(&ML_KEM_768),
            liboqs: LiboqsKem(
                MlKem768,
                vector_code!("x86_64" => OQS_ENABLE_KEM_ml_kem_768_x86_64, "aarch64" => OQS_ENABLE_KEM_ml_kem_768_aarch64),
            ),
        }),
    ),
    entry(
        "ML-KEM-1024",
        0x0202,
        Raw(&MlKem {
            aws_lc: &AwsLcKem(&ML_KEM_1024),
            liboqs: LiboqsKem(
                MlKem1024,
                vector_code!("x86_64" => OQS_ENABLE_KEM_ml_kem_1024_x86_64, "aarch64" => OQS_ENABLE_KEM_ml_kem_1024_aarch64),
            ),
        }),
    ),
    entry(
        "Kyber512",
        0x023a,
        Raw(&LiboqsKem(
            Kyber512,
            vector_code!("x86_64" => OQS_ENABLE_KEM_kyber_512_avx2, "aarch64" => OQS_ENABLE_KEM_kyber_512_aarch64),
        )),
    ),
    entry(
        "Kyber768",
        0x023c,
        Raw(&LiboqsKem(
            Kyber768,
            vector_code!("x86_64" => OQS_ENABLE_KEM_kyber_768_avx2, "aarch64" => OQS_ENABLE_KEM_kyber_768_aarch64),
        )),
    ),
    entry(
        "Kyber1024",
        0x023d,
        Raw(&LiboqsKem(
            Kyber1024,
            vector_code!("x86_64" => OQS_ENABLE_KEM_kyber_1024_avx2, "aarch64" => OQS_ENABLE_KEM_kyber_1024_aarch64),
        )),
    ),
    entry("HQC-192", 0x0245, Raw(&LiboqsKem(Hqc192, FastCode::None))),
    entry("HQC-256", 0x0246, Raw(&LiboqsKem(Hqc256, FastCode::None))),
    entry("BIKE-L1", 0x0241, Raw(&LiboqsKem(BikeL1, BIKE_CODE))),
    entry("BIKE-L3", 0x0242, Raw(&LiboqsKem(BikeL3, BIKE_CODE))),
    entry("BIKE-L5", 0x0243, Raw(&LiboqsKem(BikeL5, BIKE_CODE))),
    entry("NTRU-HPS-2048-509", 0xfe80, Raw(&ntru::HPS_2048_509)),
    entry("NTRU-HPS-2048-677", 0xfe81, Raw(&ntru::HPS_2048_677)),
    entry("NTRU-HPS-4096-821", 0xfe82, Raw(&ntru::HPS_4096_821)),
    entry("FrodoKEM-640-AES", 0xfe00, Raw(&LiboqsKem(FrodoKem640Aes, FRODO_CODE))),
    entry("FrodoKEM-976-AES", 0xfe02, Raw(&LiboqsKem(FrodoKem976Aes, FRODO_CODE))),
    entry("FrodoKEM-1344-AES", 0x0204, Raw(&LiboqsKem(FrodoKem1344Aes, FRODO_CODE))),
    entry("HQC-1", 0xfe33, Raw(&hqc::HQC_1)),
    entry("HQC-3", 0xfe36, Raw(&hqc::HQC_3)),
    entry("HQC-5", 0xfe39, Raw(&hqc::HQC_5)),
    outside_tls(
        "Classic-McEliece-348864",
        Raw(&LiboqsKem(
            ClassicMcEliece348864,
            vector_code!("x86_64" => OQS_ENABLE_KEM_classic_mceliece_348864_avx2),
        )),
    ),
    outside_tls(
        "Classic-McEliece-460896",
        Raw(&LiboqsKem(
            ClassicMcEliece460896,
            vector_code!("x86_64" => OQS_ENABLE_KEM_classic_mceliece_460896_avx2),
        )),
    ),
    outside_tls(
        "Classic-McEliece-6688128",
        Raw(&LiboqsKem(
            ClassicMcEliece6688128,
            vector_code!("x86_64" => OQS_ENABLE_KEM_classic_mceliece_6688128_avx2),
        )),
    ),
    entry("X25519MLKEM768", 0x11ec, Hybrid { first: "ML-KEM-768", second: "X25519" }),
    entry("SecP256r1MLKEM768", 0x11eb, with_p256("ML-KEM-768")),
    entry("SecP384r1MLKEM1024", 0x11ed, Hybrid { first: "P-384", second: "ML-KEM-1024" }),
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
    outside_tls("RSA-OAEP-3072", Rsa(KeySize::Rsa3072)),
];

pub struct KeyExchange {
    pub name: &'static str,
    /// `None` for one that TLS cannot carry.
    pub codepoint: Option<u16>,
    pub engine: KemEngine,
}

pub enum KemEngine {
    /// One of rustls's own groups, from aws-lc.
    Curve(&'static dyn SupportedKxGroup),
    /// RSA encryption, from aws-lc.
    Rsa(KeySize),
    /// A post-quantum KEM.
    Raw(&'static dyn KemSource),
    /// Two other entries, in the order in which their shares and secrets are joined.
    Hybrid { first: &'static str, second: &'static str },
}

const fn entry(name: &'static str, codepoint: u16, engine: KemEngine) -> KeyExchange {
    KeyExchange { name, codepoint: Some(codepoint), engine }
}

const fn outside_tls(name: &'static str, engine: KemEngine) -> KeyExchange {
    KeyExchange { name, codepoint: None, engine }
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
        KEY_EXCHANGES.iter().find(|entry| entry.codepoint == Some(codepoint)).map(|entry| entry.name)
    }
}
