//! SCTP's messages inside the byte stream between two sidecars.
//!
//! Each sidecar first sends its function's numbers of outbound and inbound streams. Each message then has a
//! header with its length, its payload protocol and its stream. `toolchain/preloads/sctp_over_tcp.c` writes the
//! same bytes, so a function that has that library needs only a TCP route.

use std::io::{self, ErrorKind};
use std::net::Shutdown;

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use super::relay::reset_on_close;
use super::sctp::{self, MOST_MESSAGE_BYTES, Message, Streams};
use super::stopwatch;

const HEADER_BYTES: usize = 12;
/// What a route without `--sctp` is likely to bring first. Any other bytes fail at the first header.
const STARTS_OF_HTTP: [&[u8; 4]; 5] = [b"PRI ", b"HTTP", b"GET ", b"POST", b"PUT "];

pub async fn send_streams(peer: &mut (impl AsyncWrite + Unpin), streams: Streams) -> io::Result<()> {
    peer.write_all(&[streams.outbound.to_be_bytes(), streams.inbound.to_be_bytes()].concat()).await?;
    peer.flush().await
}

pub async fn receive_streams(peer: &mut (impl AsyncRead + Unpin)) -> io::Result<Streams> {
    let mut greeting = [0; 4];
    peer.read_exact(&mut greeting).await?;
    let outbound = u16::from_be_bytes([greeting[0], greeting[1]]);
    let inbound = u16::from_be_bytes([greeting[2], greeting[3]]);
    // An HTTP/2 server begins with two zeroes, and an association has a stream each way.
    if outbound == 0 || inbound == 0 || STARTS_OF_HTTP.contains(&&greeting) {
        return Err(not_framed());
    }
    Ok(Streams { outbound, inbound })
}

/// Passes messages both ways until the association has been shut down. If anything breaks, it is aborted.
pub async fn relay(function: TcpStream, peer: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<()> {
    reset_on_close(&function);
    let (from_peer, to_peer) = tokio::io::split(peer);
    tokio::try_join!(pass_out(&function, to_peer), pass_in(from_peer, &function))?;
    SockRef::from(&function).set_linger(None)
}

async fn pass_out(function: &TcpStream, mut peer: impl AsyncWrite + Unpin) -> io::Result<()> {
    while let Some(message) = sctp::receive(function).await? {
        peer.write_all(&frame_of(&message)).await?;
        peer.flush().await?;
    }
    unless_closed_already(peer.shutdown().await)
}

async fn pass_in(mut peer: impl AsyncRead + Unpin, function: &TcpStream) -> io::Result<()> {
    while let Some(message) = read_frame(&mut peer).await? {
        sctp::send(function, &message).await?;
    }
    unless_closed_already(stopwatch::stopped(|| SockRef::from(function).shutdown(Shutdown::Write)))
}

fn unless_closed_already(closed: io::Result<()>) -> io::Result<()> {
    match closed {
        Err(error) if error.kind() == ErrorKind::NotConnected => Ok(()),
        closed => closed,
    }
}

fn frame_of(message: &Message) -> Vec<u8> {
    let mut frame = Vec::with_capacity(HEADER_BYTES + message.bytes.len());
    frame.extend((message.bytes.len() as u32).to_be_bytes());
    frame.extend(message.payload_protocol);
    frame.extend(message.stream.to_be_bytes());
    frame.resize(HEADER_BYTES, 0);
    frame.extend(&message.bytes);
    frame
}

/// `None` if the stream ends between two frames.
async fn read_frame(peer: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<Message>> {
    let mut header = [0; HEADER_BYTES];
    let first_bytes = peer.read(&mut header).await?;
    if first_bytes == 0 {
        return Ok(None);
    }
    peer.read_exact(&mut header[first_bytes..]).await?;

    let mut fields = header.as_slice();
    let length = fields.read_u32().await? as usize;
    let payload_protocol = fields.read_u32().await?.to_be_bytes();
    let stream = fields.read_u16().await?;
    let padding = fields.read_u16().await?;
    if !(1..=MOST_MESSAGE_BYTES).contains(&length) || padding != 0 {
        return Err(not_framed());
    }
    let mut bytes = vec![0; length];
    peer.read_exact(&mut bytes).await?;
    Ok(Some(Message { stream, payload_protocol, bytes }))
}

fn not_framed() -> io::Error {
    let trouble = format!(
        "the peer sent something other than SCTP messages of up to {MOST_MESSAGE_BYTES} bytes; give --sctp to both sidecars"
    );
    io::Error::new(ErrorKind::InvalidData, trouble)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NGAP: [u8; 4] = [0, 0, 0, 60];

    #[tokio::test]
    async fn messages_that_queue_together_come_apart_again() {
        let first = Message { stream: 3, payload_protocol: NGAP, bytes: b"one".into() };
        let second = Message { stream: 258, payload_protocol: [1, 2, 3, 4], bytes: vec![7; 70_000] };
        let queued = [frame_of(&first), frame_of(&second)].concat();
        assert_eq!(queued[..15], *b"\0\0\0\x03\0\0\0\x3c\0\x03\0\0one");

        let mut stream = queued.as_slice();
        assert_eq!(read_frame(&mut stream).await.unwrap(), Some(first));
        assert_eq!(read_frame(&mut stream).await.unwrap(), Some(second));
        assert_eq!(read_frame(&mut stream).await.unwrap(), None);
    }

    #[tokio::test]
    async fn a_frame_that_is_cut_short_or_too_long_is_an_error() {
        let frame = frame_of(&Message { stream: 0, payload_protocol: NGAP, bytes: b"one".into() });
        for length in 1..frame.len() {
            assert!(read_frame(&mut &frame[..length]).await.is_err());
        }
        let refusal = read_frame(&mut [0xff; HEADER_BYTES].as_slice()).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidData);
    }
}
