//! The `primitives` job: one algorithm's operations, through the code that the handshakes use.

mod counters;
mod cross_check;
mod kems;
mod loops;
mod memory;
mod rsa_encryption;
mod signatures;

use anyhow::{Context, Result, bail};
use aws_lc_rs::rsa::KeySize;
use serde::{Deserialize, Serialize};

use crate::algorithms::{KEY_EXCHANGES, KemEngine, Signature};
use crate::clock;
use crate::control::Control;
use crate::crypto::rsa_encryption::RsaKeyPair;
use crate::events::{Event, Ready};
use crate::recorder::{Recorder, Recording};
use crate::spool::Spool;
use loops::{Loop, Rows};

#[derive(Deserialize)]
#[serde(tag = "task", rename_all = "snake_case", deny_unknown_fields)]
pub enum Job {
    /// Runs the steps in order, within one window.
    Measure { algorithm: String, steps: Vec<Step>, recording: Recording },
    /// Times one checked round of each algorithm, from which the controller plans.
    Rehearse { algorithms: Vec<String> },
    /// Swaps keys, ciphertexts and signatures with other implementations, by way of the controller.
    CrossCheck { algorithms: Vec<String>, recording: Recording },
}

#[derive(Deserialize)]
pub struct Step {
    operation: OperationName,
    /// It gets every other key, and refuses those that it does not know.
    #[serde(flatten)]
    how: Loop,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum OperationName {
    Keygen,
    Encaps,
    Decaps,
    Sign,
    Verify,
}

#[derive(Serialize)]
struct Rehearsed {
    round_ms: f64,
}

impl Event for Rehearsed {
    const NAME: &str = "rehearsed";
}

/// An operation in three parts, of which only `perform` is ever timed.
trait Operation: Sync {
    type Input: Send;
    type Output: Send;

    fn prepare(&self) -> Result<Self::Input>;
    fn perform(&self, input: &mut Self::Input) -> Result<Self::Output>;
    /// Fails if the result is wrong. Returns the length of the key, ciphertext or signature that it holds.
    fn check(&self, input: Self::Input, output: Self::Output) -> Result<Option<usize>>;
}

#[derive(Serialize)]
struct Sizes {
    public_key_bytes: usize,
    /// `None` where the library keeps the key to itself.
    secret_key_bytes: Option<usize>,
    ciphertext_or_signature_bytes: usize,
}

/// An algorithm that has been through one checked round of all its operations.
enum Subject {
    Kem(kems::Kem),
    RsaEncryption(KeySize, RsaKeyPair),
    Signature(signatures::Keys),
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    memory::keep_freed_pages();
    match job {
        Job::Measure { algorithm, steps, recording } => {
            measure(&algorithm, &steps, &recording, control).context(algorithm)
        }
        Job::Rehearse { algorithms } => rehearse(algorithms),
        Job::CrossCheck { algorithms, recording } => cross_check::run(&algorithms, &recording, control),
    }
}

fn rehearse(algorithms: Vec<String>) -> Result<()> {
    for algorithm in algorithms {
        let start_ns = clock::monotonic_ns();
        Subject::try_out(&algorithm).context(algorithm)?;
        Rehearsed { round_ms: clock::ms_since(start_ns) }.emit();
    }
    Ok(())
}

fn measure(algorithm: &str, steps: &[Step], recording: &Recording, control: &Control) -> Result<()> {
    let spool = |name| Spool::create(name, &recording.folder);
    let footprints = spool("footprints")?;
    let rows = Rows { timings: spool("timings")?, loops: spool("loops")?, counts: spool("counts")? };
    Ready {}.emit();
    control.wait_for("start")?;

    // Memory is measured first, while the process is fresh and no sampler runs. That also warms the code up.
    let (tried, memory) = memory::used_by(|| Subject::try_out(algorithm));
    let (subject, sizes) = tried?;
    footprints.push((sizes, memory));
    let recorder = Recorder::begin(recording)?;
    // This comes after the start of a power command, whose fork makes every page fault again.
    memory::touch_heap();
    let window = recorder.open_window();
    for (number, step) in steps.iter().enumerate() {
        let operation_name = || format!("{:?}", step.operation).to_lowercase();
        subject.run_step(number, step, &rows).with_context(operation_name)?;
    }
    recorder.finish(window, &[&footprints, &rows.timings, &rows.loops, &rows.counts], control)
}

impl Subject {
    fn try_out(algorithm: &str) -> Result<(Self, Sizes)> {
        // `KeyExchange::named` fails for a signature. Under RUST_BACKTRACE that error takes memory,
        // which would be counted as the signature's.
        if let Some(entry) = KEY_EXCHANGES.iter().find(|entry| entry.name == algorithm) {
            if let KemEngine::Rsa(size) = entry.engine {
                let (pair, sizes) = rsa_encryption::try_out(size)?;
                return Ok((Self::RsaEncryption(size, pair), sizes));
            }
            let (kem, sizes) = kems::Kem::try_out(entry)?;
            return Ok((Self::Kem(kem), sizes));
        }
        let (keys, sizes) = signatures::Keys::try_out(Signature::named(algorithm)?)?;
        Ok((Self::Signature(keys), sizes))
    }

    fn run_step(&self, number: usize, step: &Step, rows: &Rows) -> Result<()> {
        use OperationName::*;
        let runner = loops::Runner { step: number, operation: step.operation, how: step.how, rows };
        match (self, step.operation) {
            (Self::Kem(kem), Keygen) => runner.run(&kems::Keygen(kem)),
            (Self::Kem(kem), Encaps) => runner.run(&kems::Encaps(kem)),
            (Self::Kem(kem), Decaps) if matches!(step.how, Loop::Sustained { .. }) => {
                runner.run(&kems::DecapsAgain::of(kem)?)
            }
            (Self::Kem(kem), Decaps) => runner.run(&kems::Decaps(kem)),
            (Self::RsaEncryption(size, _), Keygen) => runner.run(&rsa_encryption::Keygen(*size)),
            (Self::RsaEncryption(_, pair), Encaps) => runner.run(&rsa_encryption::Encaps(pair)),
            (Self::RsaEncryption(_, pair), Decaps) => runner.run(&rsa_encryption::Decaps(pair)),
            (Self::Signature(keys), Keygen) => runner.run(&signatures::Keygen::of(keys)?),
            (Self::Signature(keys), Sign) => runner.run(&signatures::Sign(keys)),
            (Self::Signature(keys), Verify) => runner.run(&signatures::Verify::of(keys)?),
            _ => bail!("the algorithm has no such operation"),
        }
    }
}
