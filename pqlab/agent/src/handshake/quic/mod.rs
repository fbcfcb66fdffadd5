//! The same connections over QUIC, with quinn's state machine and the rustls configurations that TCP uses.
//!
//! As over TCP, a connection has a thread to itself. So the thread's stopwatch, and its notes of what was
//! negotiated, are that connection's.

pub mod client;
mod link;
pub mod server;
mod session;
mod window;

use std::sync::Arc;

use quinn_proto::TransportConfig;
use quinn_proto::congestion::CubicConfig;

pub use link::Datagrams;

/// QUIC insists on naming an application protocol.
const ALPN: &[u8] = b"pqlab";
/// The UDP payload that every QUIC path must carry. No datagram is larger, so results do not depend on probing.
const DATAGRAM_BYTES: u64 = 1200;
/// Larger than any datagram that quinn allows its peer.
const READ_BUFFER_BYTES: usize = 2048;
/// Linux grants no more than its `net.core.rmem_max`.
const SOCKET_BUFFER_BYTES: usize = 8 << 20;
/// How much of a flight may arrive beyond a lost packet. quinn's 16 KiB would fail large flights under loss.
const FLIGHT_BUFFER_BYTES: usize = 256 << 10;

/// The settings of both ends. Whatever is not set here has quinn's default.
fn transport_config(initial_window_packets: Option<u32>) -> Arc<TransportConfig> {
    let mut cubic = CubicConfig::default();
    if let Some(packets) = initial_window_packets {
        cubic.initial_window(u64::from(packets) * DATAGRAM_BYTES);
    }
    let mut config = TransportConfig::default();
    config.congestion_controller_factory(Arc::new(window::Liftable(Arc::new(cubic))));
    config.crypto_buffer_size(FLIGHT_BUFFER_BYTES);
    config.mtu_discovery_config(None);
    // The attempt's own timeout decides when to give up.
    config.max_idle_timeout(None);
    Arc::new(config)
}
