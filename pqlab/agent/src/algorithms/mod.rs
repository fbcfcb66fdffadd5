//! The algorithms on offer. Each also has one entry in `pqlab/algorithms.py`, which says whose codepoint it has.

/// Whether liboqs has vector code for the target. It names liboqs's own build flags, so the
/// agent does not compile if that code was left out.
macro_rules! vector_code {
    ($($architecture:literal => $flag:ident),*) => {
        false $(|| {
            #[cfg(target_arch = $architecture)]
            let built = oqs_sys::common::$flag == 1;
            #[cfg(not(target_arch = $architecture))]
            let built = false;
            built
        })*
    };
}

mod key_exchanges;
mod signatures;

use oqs_sys::common::{OQS_CPU_EXT, OQS_CPU_has_extension};

pub use key_exchanges::{KEY_EXCHANGES, KemEngine, KeyExchange};
pub use signatures::{SIGNATURES, Signature, SignatureEngine};

fn cpu_has(extension: OQS_CPU_EXT) -> bool {
    // SAFETY: the call only reads a table that `oqs::init` filled.
    unsafe { OQS_CPU_has_extension(extension) != 0 }
}

/// Names the code that liboqs will choose at run time, by the same tests of the CPU that it makes.
fn liboqs_implementation(vector_code: bool) -> &'static str {
    use OQS_CPU_EXT::*;
    if !vector_code {
        return "liboqs portable";
    }
    if cpu_has(OQS_CPU_EXT_ARM_NEON) {
        return "liboqs NEON";
    }
    if !cpu_has(OQS_CPU_EXT_AVX2) {
        return "liboqs portable";
    }
    // Some algorithms' AVX2 code needs these two as well.
    if cpu_has(OQS_CPU_EXT_BMI2) && cpu_has(OQS_CPU_EXT_POPCNT) {
        "liboqs AVX2"
    } else {
        "liboqs AVX2 or portable"
    }
}
