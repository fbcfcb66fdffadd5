//! What a wrapper does for each call, with the same code that an ordinary sidecar runs itself.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::api::{self, Base64, Call, Operation, Reply};
use crate::algorithms::{KeyExchange, Signature};
use crate::clock;
use crate::crypto::kem::{self, RawKem};
use crate::crypto::signature::{self, RawSignature, Sign};

const MOST_SIGNERS: usize = 64;

/// By algorithm and secret key. An ordinary sidecar parses its key only once too.
static SIGNERS: Mutex<BTreeMap<(String, Vec<u8>), Sign>> = Mutex::new(BTreeMap::new());

/// Answers the JSON of a request with that of its reply.
pub fn perform(operation: Operation, body: &[u8]) -> Result<Vec<u8>> {
    match operation {
        Operation::Keygen => in_json(body, keygen),
        Operation::Encapsulate => in_json(body, encapsulate),
        Operation::Decapsulate => in_json(body, decapsulate),
        Operation::Sign => in_json(body, sign),
        Operation::Verify => in_json(body, verify),
    }
}

fn in_json<Asked: Call>(body: &[u8], answer: fn(Asked) -> Result<Reply<Asked::Output>>) -> Result<Vec<u8>> {
    let call = serde_json::from_slice(body).context("the request is not this operation's JSON")?;
    Ok(serde_json::to_vec(&answer(call)?)?)
}

fn keygen(call: api::Keygen) -> Result<Reply<api::Keys>> {
    let kem = kem_named(&call.algorithm)?;
    timed(|| {
        let pair = kem.keypair().context("key generation failed")?;
        Ok(api::Keys { public_key: Base64(pair.public), secret_key: Base64(pair.secret) })
    })
}

fn encapsulate(call: api::Encapsulate) -> Result<Reply<api::Encapsulation>> {
    let kem = kem_named(&call.algorithm)?;
    timed(|| {
        let made = kem.encapsulate(&call.public_key.0).context("the public key is not valid")?;
        Ok(api::Encapsulation {
            ciphertext: Base64(made.ciphertext),
            shared_secret: Base64(made.shared_secret),
        })
    })
}

fn decapsulate(call: api::Decapsulate) -> Result<Reply<Base64>> {
    let kem = kem_named(&call.algorithm)?;
    timed(|| {
        let shared_secret = kem.decapsulate(&call.secret_key.0, &call.ciphertext.0);
        shared_secret.map(Base64).context("the secret key or the ciphertext is not valid")
    })
}

fn sign(call: api::Sign) -> Result<Reply<Base64>> {
    let sign = signer(call.algorithm, call.secret_key.0)?;
    timed(|| sign(&call.message.0).map(Base64).context("signing failed"))
}

fn verify(call: api::Verify) -> Result<Reply<bool>> {
    let algorithm = signature_named(&call.algorithm)?;
    timed(|| Ok(algorithm.verify(&call.public_key.0, &call.message.0, &call.signature.0).is_some()))
}

fn timed<Output>(cryptography: impl FnOnce() -> Result<Output>) -> Result<Reply<Output>> {
    let start_ns = clock::monotonic_ns();
    let result = cryptography()?;
    Ok(Reply { result, cryptography_ns: (clock::monotonic_ns() - start_ns) as u64 })
}

fn signer(algorithm: String, secret_key: Vec<u8>) -> Result<Sign> {
    let code = signature_named(&algorithm)?;
    let key = (algorithm, secret_key);
    let mut signers = SIGNERS.lock().expect("a panic ends the process");
    if let Some(known) = signers.get(&key) {
        return Ok(known.clone());
    }
    let (_, secret_key) = &key;
    let sign = code.signer(secret_key).context("the secret key is not valid")?;
    if signers.len() == MOST_SIGNERS {
        signers.clear();
    }
    signers.insert(key, sign.clone());
    Ok(sign)
}

fn kem_named(name: &str) -> Result<&'static dyn RawKem> {
    kem::raw(KeyExchange::named(name)?)?.with_context(|| format!("{name} is classical or a hybrid"))
}

fn signature_named(name: &str) -> Result<&'static dyn RawSignature> {
    signature::raw(Signature::named(name)?)?.with_context(|| format!("{name} is classical"))
}
