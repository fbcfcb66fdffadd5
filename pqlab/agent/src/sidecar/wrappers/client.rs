//! A sidecar's calls to its wrappers, in the form of the algorithms that rustls is given.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use http::header::{CONTENT_TYPE, HOST};
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::api::{self, Base64, Call, JSON, MOST_BODY_BYTES, Reply, Service};
use super::require_loopback;
use crate::clock;
use crate::crypto::RawKeyPair;
use crate::crypto::delegate::{self, Delegate};
use crate::crypto::kem::{Encapsulated, RawKem};
use crate::crypto::signature::{RawSignature, Sign};
use crate::sidecar::sockets;

/// Each waiting call holds one of tokio's 512 spare threads. With none left, open connections would stall.
const MOST_WAITING_CALLS: usize = 256;

static CALLS: AtomicU64 = AtomicU64::new(0);
static OVERHEAD_NS: AtomicU64 = AtomicU64::new(0);

/// Where a sidecar's two wrappers listen.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addresses {
    kem: SocketAddr,
    sign: SocketAddr,
}

/// This process's calls so far.
pub struct Usage {
    pub calls: u64,
    /// Their time by the clock, less that of the cryptography inside the wrappers.
    pub overhead_ns: u64,
}

pub fn usage() -> Usage {
    Usage { calls: CALLS.load(Relaxed), overhead_ns: OVERHEAD_NS.load(Relaxed) }
}

/// Sends this process's post-quantum operations to the wrappers. A call fails if it takes longer than `patience`.
pub fn delegate_to(addresses: &Addresses, patience: Duration) -> Result<()> {
    delegate::install(Box::leak(Box::new(Wrappers {
        kem: Wrapper::at(addresses.kem)?,
        sign: Wrapper::at(addresses.sign)?,
        patience,
        turns: Semaphore::new(MOST_WAITING_CALLS),
    })))
}

struct Wrappers {
    kem: Wrapper,
    sign: Wrapper,
    patience: Duration,
    turns: Semaphore,
}

impl Wrappers {
    /// Makes one call. `None`, for any failure, ends the handshake.
    fn call<Asked: Call>(&self, call: Asked) -> Option<Asked::Output> {
        let start_ns = clock::monotonic_ns();
        let reply = self.exchange(&call);
        let elapsed_ns = (clock::monotonic_ns() - start_ns) as u64;
        let cryptography_ns = reply.as_ref().map_or(0, |reply| reply.cryptography_ns);
        CALLS.fetch_add(1, Relaxed);
        OVERHEAD_NS.fetch_add(elapsed_ns.saturating_sub(cryptography_ns), Relaxed);
        Some(reply?.result)
    }

    fn exchange<Asked: Call>(&self, call: &Asked) -> Option<Reply<Asked::Output>> {
        let _turn = self.turns.try_acquire().ok()?;
        let wrapper = match Asked::OPERATION.service() {
            Service::Kem => &self.kem,
            Service::Sign => &self.sign,
        };
        let posting = wrapper.post(Asked::OPERATION.path(), serde_json::to_vec(call).ok()?);
        // rustls cannot await an algorithm. So this thread waits, and another takes over its other connections.
        let in_time = block_in_place(|| Handle::current().block_on(timeout(self.patience, posting)));
        serde_json::from_slice(&in_time.ok()??).ok()
    }
}

// The algorithms are leaked, because rustls needs `'static`; a job makes only a few.
impl Delegate for Wrappers {
    fn kem(&'static self, algorithm: &'static str) -> &'static dyn RawKem {
        Box::leak(Box::new(WrappedKem { wrappers: self, algorithm }))
    }

    fn signature(
        &'static self,
        algorithm: &'static str,
        secret_key_bytes: usize,
    ) -> &'static dyn RawSignature {
        Box::leak(Box::new(WrappedSignature { wrappers: self, algorithm, secret_key_bytes }))
    }
}

/// One service, and the connections to it that are kept open between calls.
struct Wrapper {
    address: String,
    idle: Mutex<Vec<Connection>>,
}

struct Connection {
    sender: SendRequest<Full<Bytes>>,
    /// Moves the bytes. The waiting thread polls it, which saves waking another task for each message.
    transport: http1::Connection<TokioIo<TcpStream>, Full<Bytes>>,
}

impl Wrapper {
    fn at(address: SocketAddr) -> Result<Self> {
        require_loopback(address)?;
        Ok(Self { address: address.to_string(), idle: Mutex::default() })
    }

    /// Returns the body of a good reply. A connection that gave none is not used again.
    async fn post(&self, path: &str, body: Vec<u8>) -> Option<Bytes> {
        let request = Request::post(path).header(HOST, &self.address).header(CONTENT_TYPE, JSON);
        let request = request.body(Full::from(body)).ok()?;
        let kept = self.idle().pop();
        let connection = match kept {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let Connection { mut sender, mut transport } = connection;
        let reply = {
            let mut reading = pin!(read_reply(&mut sender, request));
            tokio::select! {
                biased;
                reply = &mut reading => reply?,
                // The wrapper has closed the connection, perhaps after a whole reply.
                _ = &mut transport => {
                    drop(transport);
                    return reading.await;
                }
            }
        };
        self.idle().push(Connection { sender, transport });
        Some(reply)
    }

    async fn connect(&self) -> Option<Connection> {
        let socket = sockets::dial(&self.address).await.ok()?;
        let (sender, transport) = http1::handshake(TokioIo::new(socket)).await.ok()?;
        Some(Connection { sender, transport })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().expect("a panic ends the process")
    }
}

async fn read_reply(sender: &mut SendRequest<Full<Bytes>>, request: Request<Full<Bytes>>) -> Option<Bytes> {
    sender.ready().await.ok()?;
    let response = sender.send_request(request).await.ok()?;
    if response.status() != StatusCode::OK {
        return None;
    }
    let body = Limited::new(response.into_body(), MOST_BODY_BYTES).collect().await.ok()?;
    Some(body.to_bytes())
}

struct WrappedKem {
    wrappers: &'static Wrappers,
    algorithm: &'static str,
}

impl RawKem for WrappedKem {
    fn keypair(&self) -> Option<RawKeyPair> {
        let keys = self.wrappers.call(api::Keygen { algorithm: self.algorithm.into() })?;
        Some(RawKeyPair { public: keys.public_key.0, secret: keys.secret_key.0 })
    }

    fn encapsulate(&self, public: &[u8]) -> Option<Encapsulated> {
        let call = api::Encapsulate { algorithm: self.algorithm.into(), public_key: Base64(public.into()) };
        let made = self.wrappers.call(call)?;
        Some(Encapsulated { ciphertext: made.ciphertext.0, shared_secret: made.shared_secret.0 })
    }

    fn decapsulate(&self, secret: &[u8], ciphertext: &[u8]) -> Option<Vec<u8>> {
        let call = api::Decapsulate {
            algorithm: self.algorithm.into(),
            secret_key: Base64(secret.into()),
            ciphertext: Base64(ciphertext.into()),
        };
        Some(self.wrappers.call(call)?.0)
    }
}

struct WrappedSignature {
    wrappers: &'static Wrappers,
    algorithm: &'static str,
    secret_key_bytes: usize,
}

impl RawSignature for WrappedSignature {
    fn secret_key_bytes(&self) -> usize {
        self.secret_key_bytes
    }

    /// A sidecar is given its key, so wrapper-sign makes none.
    fn keypair(&self) -> Option<RawKeyPair> {
        None
    }

    fn signer(&'static self, secret: &[u8]) -> Option<Sign> {
        let secret_key = Base64(secret.into());
        Some(Arc::new(move |message| {
            let call = api::Sign {
                algorithm: self.algorithm.into(),
                secret_key: secret_key.clone(),
                message: Base64(message.into()),
            };
            Some(self.wrappers.call(call)?.0)
        }))
    }

    fn verify(&self, public: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
        let call = api::Verify {
            algorithm: self.algorithm.into(),
            public_key: Base64(public.into()),
            message: Base64(message.into()),
            signature: Base64(signature.into()),
        };
        self.wrappers.call(call)?.then_some(())
    }
}
