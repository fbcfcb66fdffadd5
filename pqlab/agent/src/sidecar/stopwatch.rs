//! A sidecar's time by the clock: from taking up a connection's bytes until handing them to the kernel.
//!
//! It runs only while a connection's task does, so it leaves out every wait for the other sidecar or for the
//! function. It also stops for each send and connect. Those wake the receiver, which the kernel may run first
//! on the same core, so the receiver's work would count twice. Reading the clock is no system call.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use tokio::io::AsyncWrite;

use crate::clock;

thread_local! {
    static STOPPED_NS: Cell<i64> = const { Cell::new(0) };
}

/// Reads this thread's stopwatch. Only the difference of two readings within one poll means anything.
pub fn read_ns() -> i64 {
    clock::monotonic_ns() - STOPPED_NS.get()
}

/// Makes a system call with the stopwatch stopped.
pub fn stopped<Output>(call: impl FnOnce() -> Output) -> Output {
    let before_ns = read_ns();
    let output = call();
    STOPPED_NS.set(clock::monotonic_ns() - before_ns);
    output
}

/// Awaits `work`, with the stopwatch stopped whenever that runs.
pub async fn stopped_for<Output>(work: impl Future<Output = Output>) -> Output {
    let mut work = pin!(work);
    poll_fn(|context| stopped(|| work.as_mut().poll(context))).await
}

/// A plain socket whose sends stop the stopwatch.
pub struct Egress<Socket>(pub Socket);

impl<Socket: AsyncWrite + Unpin> AsyncWrite for Egress<Socket> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        stopped(|| Pin::new(&mut self.0).poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        stopped(|| Pin::new(&mut self.0).poll_shutdown(context))
    }
}
