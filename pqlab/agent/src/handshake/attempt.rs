//! One attempt's row, whichever client made it.

use std::borrow::Cow;
use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::data::{Delivery, Payload, Transfer};
use super::failure::{Failure, Outcome};
use super::phases::Phases;
use super::quic::Datagrams;
use super::tcp_info::TcpInfo;
use super::wire::Traffic;
use crate::clock;
use crate::crypto::messages::{self, Messages};
use crate::crypto::tls;
use crate::events::Event;

/// A row of the table `attempts`. A column that the client cannot fill stays empty.
#[derive(Default, Deserialize, Serialize)]
pub struct Row {
    pub attempt: Attempt,
    pub outcome: Outcome,
    pub traffic: Traffic,
    pub tcp: TcpInfo,
    pub phases: Phases,
    pub payload: Payload,
    pub datagrams: Datagrams,
    pub delivery: Delivery,
    /// These are no columns. They are added up in the table `messages`.
    pub messages: Option<Messages>,
}

/// An agent that was started for one attempt reports its row to the agent that started it.
impl Event for Row {
    const NAME: &str = "attempt";
}

#[derive(Default, Deserialize, Serialize)]
pub struct Attempt {
    pub client: usize,
    /// Just before the TCP connect, the first QUIC packet, or the start of the client's process.
    /// Under open-loop load, it is when that was due.
    pub start_ns: i64,
    pub connect_ms: Option<f64>,
    /// From `start_ns` until the server is verified and the client's Finished is ready.
    pub latency_ms: Option<f64>,
    /// Until the client is free for its next attempt: the time that one loop takes.
    pub elapsed_ms: f64,
    /// Whether the server showed that it completed the handshake too. Over TCP it closes in good order.
    /// Over QUIC it sends HANDSHAKE_DONE, or the reply.
    pub confirmed: Option<bool>,
    pub negotiated_kem: Option<Cow<'static, str>>,
    pub negotiated_signature: Option<Cow<'static, str>>,
    pub negotiated_compression: Option<tls::Compression>,
    pub resumed: Option<bool>,
    /// How much later than it was due the attempt began.
    pub lag_ms: Option<f64>,
    /// From the start of the client's process until its TCP connect.
    pub startup_ms: Option<f64>,
    /// How long the client had nothing to do but wait for the server's bytes.
    pub awaited_ms: Option<f64>,
    /// From the SYN to the SYN-ACK by the kernel's clock. Unlike `connect_ms`, it holds no wait for a core.
    pub connect_rtt_ms: Option<f64>,
    /// Whether the server declined the first key share with a HelloRetryRequest, and accepted the second.
    pub hello_retried: Option<bool>,
}

/// When an attempt really began, and when it must be over.
#[derive(Clone, Copy)]
pub struct Begun {
    pub at_ns: i64,
    pub deadline_ns: i64,
}

impl Begun {
    pub fn require_time_left(self) -> io::Result<()> {
        if clock::monotonic_ns() <= self.deadline_ns { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) }
    }
}

impl Row {
    /// Starts the clock. An attempt that begins late is timed from `due_ns`.
    pub fn begin(client: usize, due_ns: Option<i64>, timeout: Duration) -> (Self, Begun) {
        let at_ns = clock::monotonic_ns();
        let start_ns = due_ns.unwrap_or(at_ns).min(at_ns);
        let lag_ms = due_ns.map(|_| clock::in_ms(at_ns - start_ns));
        let attempt = Attempt { client, start_ns, lag_ms, ..Attempt::default() };
        let row = Self { attempt, ..Self::default() };
        (row, Begun { at_ns, deadline_ns: clock::ns_after(start_ns, timeout) })
    }

    /// Takes over what this thread has noted of its handshake, and returns that handshake's messages.
    pub fn note_negotiated(&mut self) -> Messages {
        let messages = messages::take();
        self.attempt.negotiated_signature = tls::take_verified_signature().map(Into::into);
        self.attempt.negotiated_compression = tls::take_compression();
        self.attempt.hello_retried = Some(messages.had_retry());
        self.messages = Some(messages);
        messages
    }

    pub fn note_transfer(&mut self, transfer: &Transfer) {
        self.payload = transfer.payload();
        self.delivery = transfer.delivery(self.attempt.start_ns);
    }

    /// Fills in the outcome. A failed attempt has no latency, and no time to its last byte.
    pub fn ended(mut self, result: Result<(), Failure>) -> Self {
        if result.is_err() {
            self.attempt.latency_ms = None;
            self.delivery = Delivery::default();
        }
        self.outcome = result.into();
        self
    }

    /// The csv crate cannot write nested structs, but flattens a tuple of them.
    pub fn columns(&self) -> impl Serialize {
        let Self { attempt, outcome, traffic, tcp, phases, payload, datagrams, delivery, .. } = self;
        (attempt, outcome, traffic, tcp, phases, payload, datagrams, delivery)
    }
}

/// One client. It hands each row to `keep`, perhaps only during its next attempt.
pub trait Dialler {
    /// Returns whether the server was verified.
    fn attempt(&mut self, due_ns: Option<i64>, keep: &dyn Fn(Row)) -> bool;

    /// Ends whatever the last attempt left open.
    fn settle(&mut self, _keep: &dyn Fn(Row)) {}
}
