//! A server that is another program. It tells nothing of its connections, so it leaves no rows.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::net::{SocketAddr, TcpListener};
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use x509_cert::Certificate;
use x509_cert::der::asn1::OctetStringRef;
use x509_cert::der::pem::{self, LineEnding};
use x509_cert::der::{Decode, Encode};

use crate::process::program::{Program, Recipe};
use crate::recorder::Recording;
use crate::{events, process};

const PATIENCE: Duration = Duration::from_secs(20);
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(2);
/// A listener's state in /proc/net/tcp.
const LISTENING: &str = "0A";
const LONGEST_COMPLAINT_BYTES: u64 = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerProgram {
    recipe: Recipe,
    /// OQS-BoringSSL reads an ML-DSA key only with the public key behind it.
    append_public_key: bool,
}

pub struct SpawnedServer {
    child: Child,
    program: Program,
    complaints: File,
    pub port: u16,
}

impl SpawnedServer {
    pub fn start(described: ServerProgram, address: SocketAddr, recording: &Recording) -> Result<Self> {
        let ServerProgram { mut recipe, append_public_key } = described;
        if append_public_key {
            let key = with_public_key(&recipe.files["key"], &recipe.files["certificate"])?;
            recipe.files.insert("key".into(), key);
        }
        let port = free_port(address)?;
        let program = Program::prepare(recipe, port)?;
        let complaints = tempfile::tempfile_in(&recording.folder)?;
        let mut command = program.command();
        // Both servers pass their input on to the client, and stop when it ends.
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(complaints.try_clone()?);
        let child = command.spawn().with_context(|| format!("cannot start {}", program.path()))?;
        process::count_throughout(&child);
        let mut server = Self { child, program, complaints, port };
        server.await_listening()?;
        Ok(server)
    }

    fn await_listening(&mut self) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_listening(self.port) {
            if let Some(complaint) = self.last_words()? {
                bail!("{complaint}. Check that it has this suite's algorithms.");
            }
            ensure!(
                Instant::now() < deadline,
                "{} did not listen. Check the host's load.",
                self.program.path()
            );
            thread::sleep(PAUSE_BETWEEN_LOOKS);
        }
        Ok(())
    }

    /// A trial in which the server died says nothing about the suite, and is repeated.
    pub fn require_alive(&mut self) -> Result<()> {
        if let Some(complaint) = self.last_words()? {
            events::exit_disturbed(format!("{complaint}."));
        }
        Ok(())
    }

    /// How the program ended, or `None` if it still runs.
    fn last_words(&mut self) -> Result<Option<String>> {
        let Some(status) = self.child.try_wait()? else { return Ok(None) };
        let kept_bytes = self.complaints.stream_position()?.min(LONGEST_COMPLAINT_BYTES);
        self.complaints.seek_relative(-kept_bytes.cast_signed())?;
        let mut said = Vec::new();
        self.complaints.read_to_end(&mut said)?;
        let said = String::from_utf8_lossy(&said).split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Some(format!("{} ended ({status}), and last said: {said}", self.program.path())))
    }
}

/// The port of `address`, or one that the kernel chooses if that is 0.
///
/// A port in use is refused, because something else would answer there in the program's place.
fn free_port(address: SocketAddr) -> Result<u16> {
    let listener = TcpListener::bind(address).with_context(|| super::cannot_listen(address))?;
    Ok(listener.local_addr()?.port())
}

/// Whether anything listens on `port`, by /proc. Dialling it would be a connection that no client made.
fn is_listening(port: u16) -> bool {
    lists_listener("/proc/net/tcp", port) || lists_listener("/proc/net/tcp6", port)
}

fn lists_listener(table: &str, port: u16) -> bool {
    let Ok(file) = File::open(table) else { return false };
    let wanted = format!(":{port:04X}");
    for line in BufReader::new(file).lines().skip(1).map_while(Result::ok) {
        let columns: Vec<&str> = line.split_whitespace().collect();
        // The kernel lists the listeners first.
        let [_, local_address, _, LISTENING, ..] = columns[..] else { return false };
        if local_address.ends_with(&wanted) {
            return true;
        }
    }
    false
}

/// The private key, with the leaf certificate's public key appended to its secret.
fn with_public_key(key_pem: &str, chain_pem: &str) -> Result<String> {
    let (label, der) = pem::decode_vec(key_pem.as_bytes()).map_err(x509_cert::der::Error::from)?;
    let info = pkcs8::PrivateKeyInfo::from_der(&der)?;
    let leaf = Certificate::load_pem_chain(chain_pem.as_bytes())?.swap_remove(0).tbs_certificate;
    let secret = OctetStringRef::from_der(info.private_key)?.as_bytes();
    let both = [secret, leaf.subject_public_key_info.subject_public_key.raw_bytes()].concat();
    let wrapped = OctetStringRef::new(&both)?.to_der()?;
    let der = pkcs8::PrivateKeyInfo::new(info.algorithm, &wrapped).to_der()?;
    Ok(pem::encode_string(label, LineEnding::LF, &der).map_err(x509_cert::der::Error::from)?)
}
