//! The glue between rustls and the libraries of algorithms. No cryptography is implemented here.

pub mod certificates;
pub mod cipher_suite;
pub mod delegate;
mod hybrid;
pub mod kem;
pub mod libraries;
pub mod messages;
mod record_tap;
pub mod rsa_encryption;
mod server_verifier;
pub mod signature;
pub mod timed;
pub mod tls;
mod transparency;

/// A KEM's or a signature's keys, in the algorithm's own encoding.
pub struct RawKeyPair {
    pub public: Vec<u8>,
    pub secret: Vec<u8>,
}

/// One library's code for an algorithm, with the name that a run records for it.
///
/// One function chooses both, so that a result cannot be labelled with the name of other code.
pub struct Code<Operations: ?Sized + 'static> {
    /// The library and the variant, such as "liboqs AVX2". It ends in "portable" if the algorithm's
    /// own code uses no extension of the CPU. liboqs's Keccak and the random numbers do not count.
    pub name: &'static str,
    pub operations: &'static Operations,
}
