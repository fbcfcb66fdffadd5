//! What the sidecar counts.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use prometheus_client::metrics::histogram::Histogram;

use super::refusal::Reason;
use crate::clock;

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
            failures: Default::default(),
        }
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

    /// Runs `work`, and counts the CPU time that it takes. By the wall clock, a write on a busy
    /// machine would be charged with the work of the process that it wakes.
    pub async fn processing<Output>(&self, work: impl Future<Output = Output>) -> Output {
        let mut work = pin!(work);
        poll_fn(|context| {
            let before_ns = clock::thread_cpu_ns();
            let progress = work.as_mut().poll(context);
            self.processing_ns.fetch_add((clock::thread_cpu_ns() - before_ns) as u64, Relaxed);
            progress
        })
        .await
    }
}

/// The counters of both sides at one time, added up.
#[derive(Default)]
pub struct Totals {
    pub processing_ns: u64,
    pub handshakes: u64,
    pub failures: u64,
    pub tls_bytes: u64,
}

impl Totals {
    pub fn of(sides: &[&Counters]) -> Self {
        let mut totals = Self::default();
        for counters in sides {
            totals.processing_ns += counters.processing_ns.load(Relaxed);
            totals.handshakes += counters.handshakes.load(Relaxed);
            for reason in Reason::ALL {
                totals.failures += counters.failures(reason);
            }
            totals.tls_bytes += counters.bytes_sent.load(Relaxed) + counters.bytes_received.load(Relaxed);
        }
        totals
    }
}
