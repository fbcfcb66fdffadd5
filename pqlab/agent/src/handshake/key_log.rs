//! Keeps the secrets of a client's connections, with which Wireshark decrypts a capture of them.

use std::fmt::{self, Write};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::spool::Spool;

pub struct KeyLog {
    pub rows: Spool,
}

#[derive(Serialize)]
struct Row {
    /// In the NSS key log format: a label, the ClientHello's random and a secret.
    line: String,
}

impl KeyLog {
    pub fn create(folder: &Path) -> Result<Self> {
        Ok(Self { rows: Spool::create("key_log", folder)? })
    }
}

impl rustls::KeyLog for KeyLog {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        let mut line = label.to_owned();
        for field in [client_random, secret] {
            line.push(' ');
            for byte in field {
                _ = write!(line, "{byte:02x}");
            }
        }
        self.rows.push(Row { line });
    }
}

impl fmt::Debug for KeyLog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("KeyLog")
    }
}
