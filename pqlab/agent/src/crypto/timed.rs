//! A stopwatch around every public-key operation, so that a handshake can say where its time went.
//!
//! An operation is charged the CPU time of its thread. What else passed meanwhile was a wait for a core.

use std::cell::Cell;
use std::sync::Arc;

use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm};
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, NamedGroup, SignatureAlgorithm, SignatureScheme};

use crate::algorithms::KeyExchange;
use crate::clock;

#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub key_exchange_ns: i64,
    pub sign_ns: i64,
    pub verify_ns: i64,
    pub preempted_ns: i64,
    /// How many signatures were found valid.
    pub signatures_verified: u32,
}

impl Spent {
    /// The time of all the operations by the clock.
    pub fn elapsed_ns(&self) -> i64 {
        self.key_exchange_ns + self.sign_ns + self.verify_ns + self.preempted_ns
    }
}

thread_local! {
    static SPENT: Cell<Spent> = Cell::default();
    static COMPLETED_GROUP: Cell<Option<NamedGroup>> = const { Cell::new(None) };
}

pub fn reset() {
    SPENT.take();
    COMPLETED_GROUP.take();
}

/// The catalogue's name for the key exchange that has given this thread a secret since `reset`.
///
/// quinn does not say which one a connection used.
pub fn completed_key_exchange() -> Option<&'static str> {
    KeyExchange::name_of(COMPLETED_GROUP.get()?.into())
}

/// What this thread has spent since `reset`.
pub fn so_far() -> Spent {
    SPENT.get()
}

/// Runs `operation`, and adds its CPU time to the field that `account` picks.
fn charge<Output>(account: fn(&mut Spent) -> &mut i64, operation: impl FnOnce() -> Output) -> Output {
    let start_ns = clock::monotonic_ns();
    let start_cpu_ns = clock::thread_cpu_ns();
    let output = operation();
    let cpu_ns = clock::thread_cpu_ns() - start_cpu_ns;
    let mut spent = SPENT.get();
    *account(&mut spent) += cpu_ns;
    let elapsed_ns = clock::monotonic_ns() - start_ns;
    spent.preempted_ns += (elapsed_ns - cpu_ns).max(0);
    SPENT.set(spent);
    output
}

/// One of rustls's algorithms, with its operations timed.
#[derive(Debug)]
pub struct Timed<Inner>(pub Inner);

/// Wraps a verifier in the stopwatch. It is leaked, because rustls needs `'static`; a job makes only a few.
pub fn verifier(
    inner: &'static dyn SignatureVerificationAlgorithm,
) -> &'static dyn SignatureVerificationAlgorithm {
    Box::leak(Box::new(Timed(inner)))
}

impl SupportedKxGroup for Timed<&'static dyn SupportedKxGroup> {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let exchange = charge(|spent| &mut spent.key_exchange_ns, || self.0.start())?;
        Ok(Box::new(Timed(exchange)))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let completed =
            charge(|spent| &mut spent.key_exchange_ns, || self.0.start_and_complete(client_share))?;
        COMPLETED_GROUP.set(Some(completed.group));
        Ok(completed)
    }

    fn name(&self) -> NamedGroup {
        self.0.name()
    }
}

// A hybrid's classical half is not offered by itself, since a suite has one group.
impl ActiveKeyExchange for Timed<Box<dyn ActiveKeyExchange>> {
    fn complete(self: Box<Self>, server_share: &[u8]) -> Result<SharedSecret, Error> {
        let group = self.0.group();
        let secret = charge(|spent| &mut spent.key_exchange_ns, || self.0.complete(server_share))?;
        COMPLETED_GROUP.set(Some(group));
        Ok(secret)
    }

    fn pub_key(&self) -> &[u8] {
        self.0.pub_key()
    }

    fn group(&self) -> NamedGroup {
        self.0.group()
    }
}

impl SigningKey for Timed<Arc<dyn SigningKey>> {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        Some(Box::new(Timed(self.0.choose_scheme(offered)?)))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.0.algorithm()
    }
}

impl Signer for Timed<Box<dyn Signer>> {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        charge(|spent| &mut spent.sign_ns, || self.0.sign(message))
    }

    fn scheme(&self) -> SignatureScheme {
        self.0.scheme()
    }
}

impl SignatureVerificationAlgorithm for Timed<&'static dyn SignatureVerificationAlgorithm> {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        charge(|spent| &mut spent.verify_ns, || self.0.verify_signature(key, message, signature))?;
        let mut spent = SPENT.get();
        spent.signatures_verified += 1;
        SPENT.set(spent);
        Ok(())
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}
