//! One exchange with another implementation for each algorithm: the agent sends an `offer`, reads the
//! peer's reply as a line of JSON, and sends an `answer`. The controller judges the outcome.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::signatures::{Keys, fresh_message};
use crate::algorithms::{KeyExchange, Signature};
use crate::control::Control;
use crate::crypto::{kem, signature};
use crate::events::Event;
use crate::recorder::{Recorder, Recording};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    public_key: Vec<u8>,
    /// A ciphertext for the offered key, or a signature on the offered message.
    made: Vec<u8>,
}

#[derive(Serialize)]
struct KemOffer<'a> {
    public_key: &'a [u8],
}

impl Event for KemOffer<'_> {
    const NAME: &'static str = "offer";
}

/// A field is `None` if the peer's key or ciphertext was refused.
#[derive(Serialize)]
struct KemAnswer<'a> {
    decapsulated: Option<&'a [u8]>,
    ciphertext: Option<&'a [u8]>,
    encapsulated: Option<&'a [u8]>,
}

impl Event for KemAnswer<'_> {
    const NAME: &'static str = "answer";
}

#[derive(Serialize)]
struct SignatureOffer<'a> {
    public_key: &'a [u8],
    message: &'a [u8],
    signature: &'a [u8],
}

impl Event for SignatureOffer<'_> {
    const NAME: &'static str = "offer";
}

/// Whether the peer's signature verifies on the offered message, and on another.
#[derive(Serialize)]
struct SignatureAnswer {
    accepts: bool,
    accepts_altered: bool,
}

impl Event for SignatureAnswer {
    const NAME: &str = "answer";
}

pub fn run(algorithms: &[String], recording: &Recording, control: &Control) -> Result<()> {
    let recorder = Recorder::begin(recording)?;
    let window = recorder.open_window();
    for algorithm in algorithms {
        let swapped = match KeyExchange::named(algorithm) {
            Ok(entry) => swap_secrets(entry, control),
            Err(_) => swap_signatures(Signature::named(algorithm)?, control),
        };
        swapped.context(algorithm.clone())?;
    }
    recorder.finish(window, &[], control)
}

fn swap_secrets(entry: &KeyExchange, control: &Control) -> Result<()> {
    let group = kem::group(entry)?;
    let key = group.start()?;
    KemOffer { public_key: key.pub_key() }.emit();

    let reply = receive_reply(control)?;
    let decapsulated = key.complete(&reply.made).ok();
    let encapsulated = group.start_and_complete(&reply.public_key).ok();
    let answer = KemAnswer {
        decapsulated: decapsulated.as_ref().map(|secret| secret.secret_bytes()),
        ciphertext: encapsulated.as_ref().map(|exchange| exchange.pub_key.as_slice()),
        encapsulated: encapsulated.as_ref().map(|exchange| exchange.secret.secret_bytes()),
    };
    answer.emit();
    Ok(())
}

fn swap_signatures(entry: &'static Signature, control: &Control) -> Result<()> {
    let keys = Keys::load(entry, &signature::generate(entry)?)?;
    let message = fresh_message();
    let signature = keys.signer.sign(&message)?;
    SignatureOffer { public_key: &keys.public_key, message: &message, signature: &signature }.emit();

    let reply = receive_reply(control)?;
    let accepts =
        |message: &[u8]| keys.verifier.verify_signature(&reply.public_key, message, &reply.made).is_ok();
    SignatureAnswer { accepts: accepts(&message), accepts_altered: accepts(&message[1..]) }.emit();
    Ok(())
}

fn receive_reply(control: &Control) -> Result<Reply> {
    Ok(serde_json::from_str(&control.receive()?)?)
}
