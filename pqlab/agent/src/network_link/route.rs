//! The route that a socket would take, as `ip route get` shows it. Nothing is sent.

use std::ffi::CString;
use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::netlink::{Attributes, Request};

/// The size of `struct rtmsg`.
pub const HEADER_BYTES: usize = 12;
/// Has the answer name the routing table in which the route was found.
const RTM_F_LOOKUP_TABLE: u32 = 0x1000;

/// The fields of `struct rtmsg` that do not follow from the destination.
#[derive(Default)]
pub struct Header {
    pub source_bits: u8,
    pub protocol: u8,
    pub scope: u8,
    pub kind: u8,
    pub flags: u32,
}

impl Header {
    /// Begins a request of some `kind`, such as `RTM_GETROUTE`, about the route to one address.
    pub fn request(&self, kind: u16, destination: IpAddr) -> Request {
        let family = if destination.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
        let type_of_service = 0;
        let mut header = vec![family as u8, bits_of(destination), self.source_bits, type_of_service];
        header.extend([libc::RT_TABLE_UNSPEC, self.protocol, self.scope, self.kind]);
        header.extend(self.flags.to_ne_bytes());
        Request::new(libc::NETLINK_ROUTE, kind, &header).with(libc::RTA_DST, &octets(destination))
    }
}

/// A peer, and what the socket that talks to it is bound to.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    pub address: IpAddr,
    pub source: Option<IpAddr>,
    pub interface: Option<String>,
}

#[derive(Serialize)]
pub struct Route {
    interface_index: u32,
    source: Option<IpAddr>,
}

pub fn towards(destination: &Destination) -> Result<Route> {
    let answer = look_up(destination)?;
    let attributes = Attributes::after(HEADER_BYTES, &answer);
    Ok(Route {
        interface_index: attributes.number(libc::RTA_OIF).context("the route names no interface")?,
        source: destination.source.or(attributes.address(libc::RTA_PREFSRC)),
    })
}

/// The body of the kernel's answer: a `struct rtmsg`, and the route's attributes.
pub fn look_up(destination: &Destination) -> Result<Vec<u8>> {
    let mut header = Header { source_bits: destination.source.map_or(0, bits_of), ..Header::default() };
    // IPv6 always names the table, and may refuse the flag.
    if destination.address.is_ipv4() {
        header.flags = RTM_F_LOOKUP_TABLE;
    }
    let mut request = header.request(libc::RTM_GETROUTE, destination.address);
    if let Some(source) = destination.source {
        request = request.with(libc::RTA_SRC, &octets(source));
    }
    if let Some(name) = &destination.interface {
        request = request.with(libc::RTA_OIF, &index_of(name)?.to_ne_bytes());
    }
    request.get().context("the kernel gives no route")
}

fn bits_of(address: IpAddr) -> u8 {
    if address.is_ipv4() { 32 } else { 128 }
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

fn index_of(interface: &str) -> Result<u32> {
    let name = CString::new(interface)?;
    // SAFETY: `name` is a C string that outlives the call.
    let index = unsafe { libc::if_nametoindex(name.as_ptr()) };
    ensure!(index != 0, "there is no interface {interface}");
    Ok(index)
}
