//! Timed TLS handshakes. By default each connection has a thread, so none waits behind another's signature.

mod arrivals;
mod attempt;
pub mod client;
mod connection;
mod data;
mod failure;
mod key_log;
mod message_totals;
mod phases;
mod quic;
pub mod server;
mod spawned_client;
mod spawned_server;
mod stamped;
mod tcp_client;
mod tcp_info;
mod tcp_server;
mod transcript;
mod wire;

use std::io;
use std::net::SocketAddr;

use rustix::process::{Resource, getrlimit, setrlimit};
use serde::Deserialize;
use socket2::Socket;

pub use tcp_info::TcpInfo;
pub use wire::connection_id;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Transport {
    #[default]
    Tcp,
    Quic,
}

/// Sets the socket's TCP congestion control. With no `name`, the host's own choice stands.
fn choose_congestion_control(socket: &Socket, name: Option<&str>) -> io::Result<()> {
    let Some(name) = name else { return Ok(()) };
    socket.set_tcp_congestion(name.as_bytes()).map_err(|_| {
        io::Error::other(format!(
            "cannot use the congestion control '{name}'; see `sysctl net.ipv4.tcp_allowed_congestion_control`, \
             or leave `congestion_control` unset"
        ))
    })
}

/// With an `interface`, the socket's packets leave through it whatever the host's routes say.
pub fn choose_interface(socket: &Socket, interface: Option<&str>) -> io::Result<()> {
    let Some(interface) = interface else { return Ok(()) };
    socket.bind_device(Some(interface.as_bytes())).map_err(|error| {
        io::Error::other(format!("cannot bind to {interface} ({error}); it takes Linux 5.7 or later"))
    })
}

fn cannot_listen(address: SocketAddr) -> String {
    format!("cannot listen on {address}; check the server's `address` and `port` in the testbed file")
}

/// Raises the limit on open files as far as allowed; the usual 1,024 is too few for a large trial.
pub fn allow_many_sockets() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    // If this fails, attempts fail and say why.
    _ = setrlimit(Resource::Nofile, limit);
}
