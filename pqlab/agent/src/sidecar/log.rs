//! The sidecar's messages, on standard error.
//!
//! A thread of their own writes them, so a pipe that nobody reads holds up neither traffic nor a signal.
//! A message that finds the queue full, or whose write fails, is dropped and counted.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

const MOST_WAITING: usize = 32;
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(1);
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(1);

/// The messages in the queue, with the one that is being written.
static WAITING: AtomicUsize = AtomicUsize::new(0);
/// The dropped messages that the log has not yet been told of.
static DROPPED: AtomicUsize = AtomicUsize::new(0);
static QUEUE: LazyLock<Sender<String>> = LazyLock::new(|| {
    let (sender, messages) = channel();
    thread::spawn(move || write_each(messages));
    sender
});

/// Queues a message, or drops it. It never waits.
pub fn say(message: impl Display) {
    if WAITING.load(SeqCst) >= MOST_WAITING {
        DROPPED.fetch_add(1, SeqCst);
        return;
    }
    WAITING.fetch_add(1, SeqCst);
    _ = QUEUE.send(message.to_string());
}

/// Waits until every message is written, but not for long. Call it before the process ends.
pub fn flush() {
    let deadline = Instant::now() + PATIENCE_AT_EXIT;
    while WAITING.load(SeqCst) > 0 && Instant::now() < deadline {
        thread::sleep(PAUSE_BETWEEN_LOOKS);
    }
}

fn write_each(messages: Receiver<String>) {
    for message in messages {
        if write_line(&message).is_err() {
            DROPPED.fetch_add(1, SeqCst);
        } else if WAITING.load(SeqCst) == 1 {
            // The log has caught up, so the count stands where the dropped messages would have stood.
            report_dropped();
        }
        WAITING.fetch_sub(1, SeqCst);
    }
}

fn report_dropped() {
    let dropped = DROPPED.load(SeqCst);
    if dropped == 0 {
        return;
    }
    if write_line(&format!("messages dropped while this log was not read, or was full: {dropped}")).is_ok() {
        DROPPED.fetch_sub(dropped, SeqCst);
    }
}

/// Uses one write for the line, so that sidecars which share a log do not mix their words.
fn write_line(message: &str) -> io::Result<()> {
    io::stderr().write_all(format!("pqlab sidecar: {message}\n").as_bytes())
}
