//! Where one end of a handshake spent its time. Every difference is taken on that end's own clock.

use serde::{Deserialize, Serialize};

use super::stamped::Received;
use crate::clock;
use crate::crypto::timed;

#[derive(Default, Deserialize, Serialize)]
pub struct Phases {
    /// These three are CPU time.
    key_exchange_ms: Option<f64>,
    sign_ms: Option<f64>,
    verify_ms: Option<f64>,
    /// Bytes had arrived and were not yet read, or one of the three operations had no core.
    stalled_ms: Option<f64>,
    /// Those of certificates and of timestamps, and the handshake's own.
    signatures_verified: Option<u32>,
}

/// Adds up one end's waiting: a client's until it has verified the server, a server's until it has answered.
#[derive(Default)]
pub struct Timeline {
    /// A client's first step is to send, and a server's to read.
    is_client: bool,
    lacks_a_stamp: bool,
    idle_since_ns: i64,
    /// Nothing has been read since this end last sent.
    awaits_answer: bool,
    /// This end had nothing to do, and the peer's bytes had not arrived.
    awaited_ns: i64,
    /// They had arrived, and were not yet read.
    unread_ns: i64,
    /// The last bytes that a server has read, which may complete a ClientHello.
    last_read: Option<Hello>,
    answer: Option<Answer>,
}

#[derive(Clone, Copy)]
struct Hello {
    /// `None` if the kernel did not say.
    arrived_ns: Option<i64>,
    read_ns: i64,
}

/// A server's time from the arrival of each ClientHello until its answer was ready. A retry makes two of them.
#[derive(Clone, Copy, Default)]
struct Answer {
    total_ns: i64,
    stalled_ns: i64,
}

impl Timeline {
    /// Notes that this end has processed all that it has read, and is about to send any output.
    pub fn note_idle(&mut self, has_output: bool) {
        if has_output {
            self.note_flight_ready();
            return;
        }
        // The wait began when this end sent, even if it has since processed a record that it had read before.
        if !self.awaits_answer {
            self.note_busy_until_now();
        }
    }

    /// Notes that this end is about to send a flight, and will then wait for the peer's answer.
    pub fn note_flight_ready(&mut self) {
        self.note_busy_until_now();
        self.awaits_answer = true;
        match self.last_read.take() {
            Some(hello) => self.note_answer(hello),
            None => self.is_client |= self.answer.is_none(),
        }
    }

    /// Notes that this end has processed what it last read, and goes on to read more.
    pub fn note_busy_until_now(&mut self) {
        self.idle_since_ns = clock::monotonic_ns();
    }

    /// Splits the time since this end fell idle into waiting for the peer's bytes, and leaving them unread.
    pub fn note_read(&mut self, read: &Received) {
        self.awaits_answer = false;
        if !self.is_client {
            self.last_read = Some(Hello { arrived_ns: read.arrived_ns, read_ns: read.read_ns });
            return;
        }
        let Some(arrived_ns) = read.arrived_ns else {
            self.lacks_a_stamp = true;
            return;
        };
        self.awaited_ns += (arrived_ns - self.idle_since_ns).max(0);
        self.unread_ns += read.read_ns - arrived_ns.max(self.idle_since_ns);
        self.idle_since_ns = read.read_ns;
    }

    fn note_answer(&mut self, hello: Hello) {
        let mut answer = self.answer.unwrap_or_default();
        match hello.arrived_ns {
            Some(arrived_ns) => {
                // A ClientHello may have arrived long before its connection was accepted.
                self.unread_ns += hello.read_ns - arrived_ns;
                answer.total_ns += self.idle_since_ns - arrived_ns;
            }
            None => self.lacks_a_stamp = true,
        }
        answer.stalled_ns = self.stalled_ns();
        self.answer = Some(answer);
    }

    pub fn awaited_ms(&self) -> Option<f64> {
        self.if_stamped(self.awaited_ns)
    }

    pub fn answer_ms(&self) -> Option<f64> {
        self.if_stamped(self.answer?.total_ns)
    }

    pub fn phases(&self) -> Phases {
        let spent = timed::so_far();
        let stalled_ns = match self.answer {
            Some(answer) => answer.stalled_ns,
            None => self.stalled_ns(),
        };
        Phases {
            key_exchange_ms: Some(clock::in_ms(spent.key_exchange_ns)),
            sign_ms: Some(clock::in_ms(spent.sign_ns)),
            verify_ms: Some(clock::in_ms(spent.verify_ns)),
            stalled_ms: self.if_stamped(stalled_ns),
            signatures_verified: Some(spent.signatures_verified),
        }
    }

    fn stalled_ns(&self) -> i64 {
        self.unread_ns + timed::so_far().preempted_ns
    }

    /// The duration in ms, or `None` if the kernel left out an arrival time that it depends on.
    fn if_stamped(&self, duration_ns: i64) -> Option<f64> {
        (!self.lacks_a_stamp).then(|| clock::in_ms(duration_ns))
    }
}
