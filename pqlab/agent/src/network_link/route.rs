//! The route that a socket would take, as `ip route get` shows it. Nothing is sent.

use std::ffi::CString;
use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::netlink::{Attributes, Request};

/// The size of `struct rtmsg`. It starts with the family, and the bits of the destination and of the source.
const HEADER_BYTES: usize = 12;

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
    let answer = request(destination)?.get().context("the kernel gives no route")?;
    let attributes = Attributes::after(HEADER_BYTES, &answer);
    Ok(Route {
        interface_index: attributes.number(libc::RTA_OIF).context("the route names no interface")?,
        source: destination.source.or(attributes.address(libc::RTA_PREFSRC)),
    })
}

fn request(destination: &Destination) -> Result<Request> {
    let (family, bits) =
        if destination.address.is_ipv4() { (libc::AF_INET, 32) } else { (libc::AF_INET6, 128) };
    let mut header = [0; HEADER_BYTES];
    header[0] = family as u8;
    header[1] = bits;
    if destination.source.is_some() {
        header[2] = bits;
    }
    let mut request = Request::new(libc::NETLINK_ROUTE, libc::RTM_GETROUTE, &header);
    request = request.with(libc::RTA_DST, &octets(destination.address));
    if let Some(source) = destination.source {
        request = request.with(libc::RTA_SRC, &octets(source));
    }
    if let Some(name) = &destination.interface {
        request = request.with(libc::RTA_OIF, &index_of(name)?.to_ne_bytes());
    }
    Ok(request)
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
