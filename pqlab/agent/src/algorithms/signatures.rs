//! The signatures.

use anyhow::{Context, Result};
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_ASN1_SIGNING, ECDSA_P384_SHA384_ASN1_SIGNING, EcdsaSigningAlgorithm,
};
use oqs::sig::Algorithm::{self, *};

use self::SignatureEngine::{Ecdsa, Rsa3072, SlhDsaSha2128f};
use super::liboqs_implementation;

pub static SIGNATURES: &[Signature] = &[
    entry("ECDSA-P-256", 0x0403, Ecdsa(&ECDSA_P256_SHA256_ASN1_SIGNING)),
    entry(
        "Falcon-512",
        0xfed7,
        liboqs(
            Falcon512,
            "1.3.9999.3.11",
            vector_code!("x86_64" => OQS_ENABLE_SIG_falcon_512_avx2, "aarch64" => OQS_ENABLE_SIG_falcon_512_aarch64),
        ),
    ),
    entry(
        "ML-DSA-44",
        0x0904,
        liboqs(MlDsa44, "2.16.840.1.101.3.4.3.17", vector_code!("x86_64" => OQS_ENABLE_SIG_ml_dsa_44_avx2)),
    ),
    entry(
        "SPHINCS+-SHA2-128f-simple",
        0xfeb3,
        liboqs(
            SphincsSha2128fSimple,
            "1.3.9999.6.4.13",
            vector_code!("x86_64" => OQS_ENABLE_SIG_sphincs_sha2_128f_simple_avx2),
        ),
    ),
    entry("ECDSA-P-384", 0x0503, Ecdsa(&ECDSA_P384_SHA384_ASN1_SIGNING)),
    entry("RSA-3072", 0x0804, Rsa3072),
    entry(
        "ML-DSA-65",
        0x0905,
        liboqs(MlDsa65, "2.16.840.1.101.3.4.3.18", vector_code!("x86_64" => OQS_ENABLE_SIG_ml_dsa_65_avx2)),
    ),
    entry(
        "ML-DSA-87",
        0x0906,
        liboqs(MlDsa87, "2.16.840.1.101.3.4.3.19", vector_code!("x86_64" => OQS_ENABLE_SIG_ml_dsa_87_avx2)),
    ),
    entry(
        "Falcon-1024",
        0xfeda,
        liboqs(
            Falcon1024,
            "1.3.9999.3.14",
            vector_code!("x86_64" => OQS_ENABLE_SIG_falcon_1024_avx2, "aarch64" => OQS_ENABLE_SIG_falcon_1024_aarch64),
        ),
    ),
    entry("SLH-DSA-SHA2-128f", 0x0912, SlhDsaSha2128f { oid: "2.16.840.1.101.3.4.3.21" }),
    entry(
        "Dilithium2",
        0xfea0,
        liboqs(
            Dilithium2,
            "1.3.6.1.4.1.2.267.7.4.4",
            vector_code!("x86_64" => OQS_ENABLE_SIG_dilithium_2_avx2, "aarch64" => OQS_ENABLE_SIG_dilithium_2_aarch64),
        ),
    ),
    entry(
        "Dilithium3",
        0xfea3,
        liboqs(
            Dilithium3,
            "1.3.6.1.4.1.2.267.7.6.5",
            vector_code!("x86_64" => OQS_ENABLE_SIG_dilithium_3_avx2, "aarch64" => OQS_ENABLE_SIG_dilithium_3_aarch64),
        ),
    ),
    entry(
        "Dilithium5",
        0xfea5,
        liboqs(
            Dilithium5,
            "1.3.6.1.4.1.2.267.7.8.7",
            vector_code!("x86_64" => OQS_ENABLE_SIG_dilithium_5_avx2, "aarch64" => OQS_ENABLE_SIG_dilithium_5_aarch64),
        ),
    ),
    entry(
        "SPHINCS+-SHA2-192f-simple",
        0xfeb9,
        liboqs(
            SphincsSha2192fSimple,
            "1.3.9999.6.5.10",
            vector_code!("x86_64" => OQS_ENABLE_SIG_sphincs_sha2_192f_simple_avx2),
        ),
    ),
    entry(
        "SPHINCS+-SHA2-256f-simple",
        0xfebd,
        liboqs(
            SphincsSha2256fSimple,
            "1.3.9999.6.6.10",
            vector_code!("x86_64" => OQS_ENABLE_SIG_sphincs_sha2_256f_simple_avx2),
        ),
    ),
];

pub struct Signature {
    pub name: &'static str,
    pub codepoint: u16,
    pub engine: SignatureEngine,
}

pub enum SignatureEngine {
    Ecdsa(&'static EcdsaSigningAlgorithm),
    /// With PSS padding and SHA-256, in certificates too.
    Rsa3072,
    Liboqs {
        algorithm: Algorithm,
        oid: &'static str,
        vector_code: bool,
    },
    SlhDsaSha2128f {
        oid: &'static str,
    },
}

const fn entry(name: &'static str, codepoint: u16, engine: SignatureEngine) -> Signature {
    Signature { name, codepoint, engine }
}

const fn liboqs(algorithm: Algorithm, oid: &'static str, vector_code: bool) -> SignatureEngine {
    SignatureEngine::Liboqs { algorithm, oid, vector_code }
}

impl Signature {
    pub fn named(name: &str) -> Result<&'static Self> {
        let found = SIGNATURES.iter().find(|entry| entry.name == name);
        found.with_context(|| format!("this agent has no signature '{name}'"))
    }

    pub fn name_of(codepoint: u16) -> Option<&'static str> {
        SIGNATURES.iter().find(|entry| entry.codepoint == codepoint).map(|entry| entry.name)
    }

    /// The library, and the variant of its code, that runs on this host.
    pub fn implementation(&self) -> String {
        let name = match self.engine {
            Ecdsa(_) | Rsa3072 => "aws-lc",
            SignatureEngine::Liboqs { vector_code, .. } => liboqs_implementation(vector_code),
            SlhDsaSha2128f { .. } => "fips205 in Rust",
        };
        name.to_owned()
    }
}
