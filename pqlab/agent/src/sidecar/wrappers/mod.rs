//! Faval et al.'s wrappers: two REST services that do a sidecar's post-quantum operations.
//!
//! `api` has the messages, `service` and `operations` answer them, and `client` calls them from beneath rustls.

mod api;
pub mod client;
mod operations;
pub mod service;

use std::net::SocketAddr;

use anyhow::{Result, ensure};

/// Private keys and shared secrets cross these connections in the clear.
fn require_loopback(address: SocketAddr) -> Result<()> {
    ensure!(
        address.ip().is_loopback(),
        "a wrapper sees private keys, so it cannot be at {address}; give a loopback address such as 127.0.0.1"
    );
    Ok(())
}
