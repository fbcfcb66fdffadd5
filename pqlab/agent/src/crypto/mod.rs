//! The glue between rustls and the libraries of algorithms. No cryptography is implemented here.

pub mod certificates;
mod hybrid;
pub mod kem;
pub mod ntru;
pub mod signature;
mod slh_dsa;
pub mod timed;
pub mod tls;

/// A KEM's or a signature's keys, in the algorithm's own encoding.
pub struct RawKeyPair {
    pub public: Vec<u8>,
    pub secret: Vec<u8>,
}
