//! What the kernel knows about a connection.

use std::os::fd::AsRawFd;
use std::time::Duration;

use serde::{Deserialize, Serialize};

// Byte offsets in `struct tcp_info` (linux/tcp.h). The C library's copy of it ends too early.
const SND_MSS: usize = 16;
const RTT_US: usize = 68;
const SND_CWND: usize = 80;
const TOTAL_RETRANS: usize = 100;
const SEGS_OUT: usize = 136;
const SEGS_IN: usize = 140;
const MIN_RTT_US: usize = 148;
const DATA_SEGS_IN: usize = 152;
const DATA_SEGS_OUT: usize = 156;

/// A field that the kernel did not give is missing, not zero.
#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct TcpInfo {
    rtt_ms: Option<f64>,
    pub min_rtt_ms: Option<f64>,
    pub retransmissions: Option<u32>,
    segments_sent: Option<u32>,
    segments_received: Option<u32>,
    data_segments_sent: Option<u32>,
    data_segments_received: Option<u32>,
    /// The most TLS bytes that one segment carries.
    mss_bytes: Option<u32>,
}

/// A connection's congestion window, in segments.
pub fn congestion_window(socket: &impl AsRawFd) -> Option<u32> {
    field_at(ask_kernel(socket, &mut [0; SND_CWND + 4]), SND_CWND)
}

/// Fills `raw` with the start of `struct tcp_info`, and returns as much as the kernel gave.
fn ask_kernel<'a>(socket: &impl AsRawFd, raw: &'a mut [u8]) -> &'a [u8] {
    let mut length = raw.len() as libc::socklen_t;
    // SAFETY: `raw` is valid for `length` bytes, and the kernel writes no more. rustix lacks this option.
    let status = unsafe {
        let value = raw.as_mut_ptr().cast();
        libc::getsockopt(socket.as_raw_fd(), libc::IPPROTO_TCP, libc::TCP_INFO, value, &mut length)
    };
    if status == 0 { &raw[..length as usize] } else { &[] }
}

fn field_at(raw: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*raw.get(offset..)?.first_chunk()?))
}

impl TcpInfo {
    pub fn read(socket: &impl AsRawFd) -> Self {
        Self::parse(ask_kernel(socket, &mut [0; DATA_SEGS_OUT + 4]))
    }

    /// The two columns that QUIC has too.
    pub fn of_round_trips(smoothed: Duration, shortest: Duration) -> Self {
        let in_ms = |rtt: Duration| Some(rtt.as_secs_f64() * 1e3);
        Self { rtt_ms: in_ms(smoothed), min_rtt_ms: in_ms(shortest), ..Self::default() }
    }

    fn parse(raw: &[u8]) -> Self {
        let field = |offset| field_at(raw, offset);
        let in_ms = |us: u32| f64::from(us) / 1e3;
        // Before the first round trip the smoothed RTT is 0 and the minimum is all ones.
        Self {
            rtt_ms: field(RTT_US).filter(|&us| us != 0).map(in_ms),
            min_rtt_ms: field(MIN_RTT_US).filter(|&us| us != u32::MAX).map(in_ms),
            retransmissions: field(TOTAL_RETRANS),
            segments_sent: field(SEGS_OUT),
            segments_received: field(SEGS_IN),
            data_segments_sent: field(DATA_SEGS_OUT),
            data_segments_received: field(DATA_SEGS_IN),
            mss_bytes: field(SND_MSS),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_short_answer_leaves_fields_missing() {
        assert_eq!(TcpInfo::parse(&[1; 4]), TcpInfo::default());
    }

    #[test]
    fn segments_are_counted_in_the_right_direction() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut server, _) = listener.accept().unwrap();
        client.write_all(b"x").unwrap();
        server.read_exact(&mut [0]).unwrap();
        let info = TcpInfo::read(&client);
        assert_eq!(info.segments_sent, Some(3), "SYN, ACK and the byte");
        assert!(matches!(info.segments_received, Some(1 | 2)), "SYN-ACK, and perhaps an ACK");
        assert_eq!((info.data_segments_sent, info.data_segments_received), (Some(1), Some(0)));
        assert_eq!(info.retransmissions, Some(0));
        assert!(info.min_rtt_ms.unwrap() <= info.rtt_ms.unwrap());
    }
}
