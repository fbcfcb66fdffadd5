//! A UE's tunnel, and the kernel's counters. They come from /proc/net, which always shows this
//! process's own network stack; /sys/class/net may show another.

use std::ffi::CStr;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::AsRawFd;

use serde::{Deserialize, Serialize};
use socket2::{Domain, Socket, Type};

use crate::telemetry::system::{protocol_counter, read_text};

const UERANSIM_PREFIX: &str = "uesimtun";
/// That of pqlab's own UPF, and Open5GS's usual one.
const N6_DEVICES: [&str; 2] = ["pqlabtun", "ogstun"];

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Tunnel {
    name: String,
    /// A tunnel that is made again has a new index, even under the same name and address.
    index: u32,
    address: Ipv4Addr,
    prefix_length: u32,
    mtu: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counters {
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub drops: u64,
}

impl Tunnel {
    /// The interface of that name, or else the newest of UERANSIM's.
    pub fn find(name: Option<&str>) -> Option<Self> {
        let is_wanted = |tunnel: &Self| match name {
            Some(name) => tunnel.name == name,
            None => tunnel.name.starts_with(UERANSIM_PREFIX),
        };
        ipv4_interfaces().into_iter().filter(is_wanted).max_by_key(|tunnel| tunnel.index)
    }

    pub fn counters(&self) -> Option<Counters> {
        Counters::parse(&read_text("/proc/net/dev")?, &self.name)
    }
}

impl Counters {
    fn parse(table: &str, interface: &str) -> Option<Self> {
        let line = table.lines().find_map(|line| line.trim().strip_prefix(interface)?.strip_prefix(':'))?;
        let numbers: Vec<u64> = line.split_whitespace().map_while(|word| word.parse().ok()).collect();
        let &[bytes_received, _, _, dropped_in, _, _, _, _, bytes_sent, _, _, dropped_out] =
            numbers.first_chunk()?;
        Some(Self { bytes_sent, bytes_received, drops: dropped_in + dropped_out })
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            bytes_sent: self.bytes_sent.saturating_sub(earlier.bytes_sent),
            bytes_received: self.bytes_received.saturating_sub(earlier.bytes_received),
            drops: self.drops.saturating_sub(earlier.drops),
        }
    }
}

/// The source address of the route to `destination`. Connecting a UDP socket picks the route and sends nothing.
pub fn source_towards(destination: IpAddr) -> Option<IpAddr> {
    const ANY_PORT: u16 = 9;
    let peer = SocketAddr::new(destination, ANY_PORT);
    let socket = Socket::new(Domain::for_address(peer), Type::DGRAM, None).ok()?;
    socket.connect(&peer.into()).ok()?;
    Some(socket.local_addr().ok()?.as_socket()?.ip())
}

/// Packets that were dropped at the UPF's TUN device, on their way to or from a server behind it.
pub fn n6_drops() -> Option<u64> {
    let table = read_text("/proc/net/dev")?;
    let devices = N6_DEVICES.iter().filter_map(|name| Counters::parse(&table, name));
    devices.map(|counters| counters.drops).reduce(|sum, drops| sum + drops)
}

/// Datagrams that were lost on arrival, or that found no room to be sent.
pub fn udp_drops() -> Option<u64> {
    parse_udp_drops(&read_text("/proc/net/snmp")?)
}

fn parse_udp_drops(snmp: &str) -> Option<u64> {
    // InErrors already includes RcvbufErrors.
    let on_arrival = protocol_counter(snmp, "Udp:", "InErrors")?;
    let on_sending = protocol_counter(snmp, "Udp:", "SndbufErrors")?;
    Some(on_arrival + on_sending)
}

/// The interfaces that are up and have an IPv4 address.
///
/// A modem's may look like an Ethernet port, so no kind is ruled out.
fn ipv4_interfaces() -> Vec<Tunnel> {
    let mut found = Vec::new();
    let mut list = std::ptr::null_mut();
    // SAFETY: the list is read only between getifaddrs and freeifaddrs, each pointer is checked for
    // null, and an address is cast only after its family is. An IPv4 address always comes with a netmask.
    unsafe {
        if libc::getifaddrs(&mut list) != 0 {
            return found;
        }
        let ipv4 = |address: *mut libc::sockaddr| {
            u32::from_be((*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr)
        };
        for entry in std::iter::successors(list.as_ref(), |entry| entry.ifa_next.as_ref()) {
            let is_ipv4 =
                entry.ifa_addr.as_ref().is_some_and(|address| i32::from(address.sa_family) == libc::AF_INET);
            let is_up = entry.ifa_flags & libc::IFF_UP as u32 != 0;
            if is_ipv4 && is_up {
                let name = CStr::from_ptr(entry.ifa_name);
                found.push(Tunnel {
                    name: name.to_string_lossy().into_owned(),
                    index: libc::if_nametoindex(entry.ifa_name),
                    address: ipv4(entry.ifa_addr).into(),
                    prefix_length: ipv4(entry.ifa_netmask).count_ones(),
                    mtu: mtu_of(name),
                });
            }
        }
        libc::freeifaddrs(list);
    }
    found
}

fn mtu_of(interface: &CStr) -> Option<u32> {
    let any_socket = Socket::new(Domain::IPV4, Type::DGRAM, None).ok()?;
    // SAFETY: all zeroes is a valid `ifreq`, and the call fills in the field that is then read.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        for (place, &byte) in request.ifr_name.iter_mut().zip(interface.to_bytes()) {
            *place = byte as libc::c_char;
        }
        let status = libc::ioctl(any_socket.as_raw_fd(), libc::SIOCGIFMTU, &raw mut request);
        (status == 0).then_some(request.ifr_ifru.ifru_mtu.cast_unsigned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_are_those_of_the_named_interface_alone() {
        let table =
            "uesimtun10: 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9\n uesimtun1: 100 2 0 3 0 0 0 0 500 6 0 4 0 0 0 0";
        let expected = Counters { bytes_sent: 500, bytes_received: 100, drops: 7 };
        assert_eq!(Counters::parse(table, "uesimtun1"), Some(expected));
        assert_eq!(Counters::parse(table, "uesimtun"), None);
    }

    #[test]
    fn a_full_receive_buffer_counts_once() {
        let snmp = "Udp: InDatagrams InErrors RcvbufErrors SndbufErrors\nUdp: 90 5 4 2\nUdpLite: InErrors\nUdpLite: 8";
        assert_eq!(parse_udp_drops(snmp), Some(7));
    }
}
