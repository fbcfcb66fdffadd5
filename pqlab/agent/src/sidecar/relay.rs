//! Copies bytes both ways between a function and a peer sidecar, without looking at them.

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;

use super::stopwatch::{self, Egress};

/// One TLS record. Nothing more is read until it has been passed on, so a slow reader costs no more memory.
const CHUNK_BYTES: usize = 16 * 1024;

/// Copies both ways until both have ended. The end of one direction is passed on, and the other stays open.
pub async fn relay(
    mut function: TcpStream,
    peer: &mut (impl AsyncRead + AsyncWrite + Unpin),
) -> io::Result<()> {
    // From the start, so that it also holds if the sidecar is killed.
    reset_on_close(&function);
    let (from_function, to_function) = function.split();
    let (from_peer, to_peer) = tokio::io::split(peer);
    tokio::try_join!(pass(from_function, to_peer), pass(from_peer, Egress(to_function)))?;
    // Both directions ended in good order, so the close may be orderly too.
    SockRef::from(&function).set_linger(None)
}

/// Copies one direction until it ends. Unlike tokio's `copy`, this holds no buffer while it waits.
async fn pass(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    loop {
        let reading = poll_fn(|context| {
            let mut space = [MaybeUninit::uninit(); CHUNK_BYTES];
            let mut buffer = ReadBuf::uninit(&mut space);
            Pin::new(&mut from).poll_read(context, &mut buffer).map_ok(|()| buffer.filled().to_vec())
        });
        let chunk = reading.await?;
        if chunk.is_empty() {
            return match to.shutdown().await {
                // The receiver has closed both ways already. If it broke off, the other direction reports that.
                Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
                ended => ended,
            };
        }
        to.write_all(&chunk).await?;
        to.flush().await?;
    }
}

/// Makes closing send a reset, so that the function cannot take a stream that was cut short for a whole one.
pub fn reset_on_close(function: &TcpStream) {
    _ = SockRef::from(function).set_linger(Some(Duration::ZERO));
}

/// A socket that adds what crosses it to two counters.
pub struct Counted {
    pub socket: TcpStream,
    pub sent: &'static AtomicU64,
    pub received: &'static AtomicU64,
}

impl AsyncRead for Counted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(context, buffer))?;
        self.received.fetch_add((buffer.filled().len() - before) as u64, Relaxed);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Counted {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let count =
            ready!(stopwatch::stopped(|| Pin::new(&mut self.socket).poll_write_vectored(context, parts)))?;
        self.sent.fetch_add(count as u64, Relaxed);
        Poll::Ready(Ok(count))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        stopwatch::stopped(|| Pin::new(&mut self.socket).poll_shutdown(context))
    }
}
