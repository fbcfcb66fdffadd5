//! One connection's row at the server, whichever transport carried it, and the table that such rows go into.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::data::Payload;
use super::failure::{Failure, Outcome};
use super::phases::Phases;
use super::quic::Datagrams;
use super::tcp_info::TcpInfo;
use super::wire::Traffic;
use crate::clock;
use crate::spool::Spool;

const PAUSE_WHILE_BUSY: Duration = Duration::from_micros(200);

/// A row of the table `connections`, but for its outcome.
#[derive(Default)]
pub struct Row {
    pub connection: Connection,
    pub traffic: Traffic,
    pub tcp: TcpInfo,
    pub phases: Phases,
    pub payload: Payload,
    pub datagrams: Datagrams,
}

#[derive(Default, Serialize)]
pub struct Connection {
    pub start_ns: i64,
    /// From accept until the client's Finished is verified, or the handshake has failed.
    pub elapsed_ms: f64,
    pub negotiated_kem: Option<&'static str>,
    /// From the arrival of the ClientHello until the server's flight was ready. After a retry, of both hellos.
    pub answer_ms: Option<f64>,
    /// The congestion window before the server has sent anything.
    pub initial_window_packets: Option<u32>,
}

impl Row {
    /// Starts the clock.
    pub fn begin() -> Self {
        let connection = Connection { start_ns: clock::monotonic_ns(), ..Connection::default() };
        Self { connection, ..Self::default() }
    }
}

/// The table `connections`, and the count of the workers that may still add to it.
pub struct Ledger {
    pub rows: Spool,
    /// False during the warm-up.
    counting: AtomicBool,
    busy_workers: AtomicUsize,
}

impl Ledger {
    pub fn new(rows: Spool) -> Self {
        Self { rows, counting: false.into(), busy_workers: 0.into() }
    }

    pub fn start_counting(&self) {
        self.counting.store(true, SeqCst);
    }

    /// Waits for the connections that are under way, but no longer than `patience`.
    pub fn stop_counting(&self, patience: Duration) {
        let deadline = Instant::now() + patience;
        while self.busy_workers.load(SeqCst) > 0 && Instant::now() < deadline {
            thread::sleep(PAUSE_WHILE_BUSY);
        }
        self.counting.store(false, SeqCst);
    }

    pub fn is_counting(&self) -> bool {
        self.counting.load(SeqCst)
    }

    /// Notes that a worker has taken a connection, and returns how many are now busy.
    pub fn begin_work(&self) -> usize {
        self.busy_workers.fetch_add(1, SeqCst) + 1
    }

    pub fn end_work(&self) {
        self.busy_workers.fetch_sub(1, SeqCst);
    }

    pub fn keep(&self, row: Row, result: Result<(), Failure>) {
        let Row { connection, traffic, tcp, phases, payload, datagrams } = row;
        // The csv crate cannot write nested structs, but flattens a tuple of them.
        self.rows.push((connection, Outcome::from(result), traffic, tcp, phases, payload, datagrams));
    }
}
