//! What the sidecar counts.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use prometheus_client::metrics::histogram::Histogram;
use serde::Serialize;

use super::refusal::Reason;
use super::stopwatch;
use crate::clock;
use crate::crypto::timed;

const HANDSHAKE_BUCKETS_S: [f64; 11] = [0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1.0, 5.0];

/// The counters of one side.
#[derive(Debug)]
pub struct Counters {
    /// `client` or `server`.
    pub side: &'static str,
    pub open: AtomicU64,
    pub handshakes: AtomicU64,
    pub handshake_seconds: Histogram,
    pub bytes_sent: AtomicU64,
    pub bytes_received: AtomicU64,
    pub processing_ns: AtomicU64,
    /// The time that `stopwatch` defines.
    clock_ns: AtomicU64,
    /// The part of `clock_ns` that public-key operations took, with any calls to wrappers.
    public_key_ns: AtomicU64,
    handshakes_begun: AtomicU64,
    failures: [AtomicU64; Reason::ALL.len()],
}

impl Counters {
    pub fn new(side: &'static str) -> Self {
        Self {
            side,
            open: 0.into(),
            handshakes: 0.into(),
            handshake_seconds: Histogram::new(HANDSHAKE_BUCKETS_S),
            bytes_sent: 0.into(),
            bytes_received: 0.into(),
            processing_ns: 0.into(),
            clock_ns: 0.into(),
            public_key_ns: 0.into(),
            handshakes_begun: 0.into(),
            failures: Default::default(),
        }
    }

    pub fn begin_handshake(&self) -> Instant {
        self.handshakes_begun.fetch_add(1, Relaxed);
        Instant::now()
    }

    pub fn count_handshake(&self, took: Duration) {
        self.handshakes.fetch_add(1, Relaxed);
        self.handshake_seconds.observe(took.as_secs_f64());
    }

    pub fn count_failure(&self, reason: Reason) {
        self.failures[reason as usize].fetch_add(1, Relaxed);
    }

    pub fn failures(&self, reason: Reason) -> u64 {
        self.failures[reason as usize].load(Relaxed)
    }

    /// Runs `work`, and counts the time that it takes, on the CPU and by the clock.
    pub async fn processing<Output>(&self, work: impl Future<Output = Output>) -> Output {
        let mut work = pin!(work);
        poll_fn(|context| {
            let before_ns = clock::thread_cpu_ns();
            let progress = self.by_the_clock(|| work.as_mut().poll(context));
            self.processing_ns.fetch_add((clock::thread_cpu_ns() - before_ns) as u64, Relaxed);
            progress
        })
        .await
    }

    fn by_the_clock<Output>(&self, work: impl FnOnce() -> Output) -> Output {
        timed::reset();
        let before_ns = stopwatch::read_ns();
        let output = work();
        self.clock_ns.fetch_add((stopwatch::read_ns() - before_ns) as u64, Relaxed);
        self.public_key_ns.fetch_add(timed::so_far().elapsed_ns() as u64, Relaxed);
        output
    }
}

/// A sidecar's handshakes since its process began, by the role that it had in them.
#[derive(Serialize)]
pub struct LifetimeHandshakes {
    client: HandshakeCount,
    server: HandshakeCount,
}

#[derive(Serialize)]
struct HandshakeCount {
    completed: u64,
    begun: u64,
}

impl LifetimeHandshakes {
    pub fn of(client: &Counters, server: &Counters) -> Self {
        let count = |side: &Counters| HandshakeCount {
            completed: side.handshakes.load(Relaxed),
            begun: side.handshakes_begun.load(Relaxed),
        };
        Self { client: count(client), server: count(server) }
    }
}

/// The counters of both sides at one time, added up.
#[derive(Default)]
pub struct Totals {
    pub processing_ns: u64,
    pub clock_ns: u64,
    pub public_key_ns: u64,
    pub handshakes: u64,
    pub failures: u64,
    pub tls_bytes: u64,
}

impl Totals {
    pub fn of(sides: &[&Counters]) -> Self {
        let mut totals = Self::default();
        for counters in sides {
            totals.processing_ns += counters.processing_ns.load(Relaxed);
            totals.clock_ns += counters.clock_ns.load(Relaxed);
            totals.public_key_ns += counters.public_key_ns.load(Relaxed);
            totals.handshakes += counters.handshakes.load(Relaxed);
            for reason in Reason::ALL {
                totals.failures += counters.failures(reason);
            }
            totals.tls_bytes += counters.bytes_sent.load(Relaxed) + counters.bytes_received.load(Relaxed);
        }
        totals
    }
}
