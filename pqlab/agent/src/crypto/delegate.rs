//! Lets other processes do this one's post-quantum operations. rustls cannot tell the difference.

use std::sync::OnceLock;

use anyhow::{Result, ensure};

use super::kem::RawKem;
use super::signature::RawSignature;

static DELEGATE: OnceLock<&'static dyn Delegate> = OnceLock::new();

/// Something that stands in for the agent's own code. `algorithm` is a name of the catalogue.
pub trait Delegate: Sync {
    fn kem(&'static self, algorithm: &'static str) -> &'static dyn RawKem;
    fn signature(
        &'static self,
        algorithm: &'static str,
        secret_key_bytes: usize,
    ) -> &'static dyn RawSignature;
}

/// Makes every TLS configuration that this process builds from now on use `delegate`.
pub fn install(delegate: &'static dyn Delegate) -> Result<()> {
    ensure!(DELEGATE.set(delegate).is_ok(), "this process already delegates its cryptography");
    Ok(())
}

pub fn installed() -> Option<&'static dyn Delegate> {
    DELEGATE.get().copied()
}
