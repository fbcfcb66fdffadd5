//! The network interfaces of this process's own network stack, and their counters.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use super::ethtool::{self, Eee};
use super::netlink::{Attributes, Request, u16_at, u32_at, u64_at};
use super::{Reading, wifi};
use crate::telemetry::system::{read_text, sysfs};

// The size of `struct ifinfomsg`, and byte offsets in it.
const LINK_HEADER_BYTES: usize = 16;
const HARDWARE_TYPE: usize = 2;
const INDEX: usize = 4;
const FLAGS: usize = 8;
// The same for `struct ifaddrmsg`, whose index is also at `INDEX`.
const ADDRESS_HEADER_BYTES: usize = 8;
const PREFIX_LENGTH: usize = 1;
// Byte offsets in `struct rtnl_link_stats64`.
const RX_BYTES: usize = 16;
const TX_BYTES: usize = 24;

#[derive(Serialize)]
pub struct Interface {
    index: u32,
    name: String,
    /// An `ARPHRD_` number of linux/if_arp.h. Wi-Fi has that of Ethernet.
    hardware_type: u16,
    /// What `ip link add` calls this type of interface, such as `bridge`. Hardware has none.
    software_type: Option<String>,
    /// The `DEVTYPE` in sysfs, such as `wwan`.
    device_type: Option<String>,
    driver: Option<String>,
    is_wireless: bool,
    /// Whether it is switched on and has a carrier.
    up: bool,
    mtu: Option<u32>,
    /// Each with the length of its prefix, as in `192.0.2.1/24`.
    addresses: Vec<String>,
    /// The bridge or bond that it is a member of.
    master_index: Option<u32>,
    /// The interface that a VLAN or the like is on, or a veth's peer, if that is in this network stack.
    parent_index: Option<u32>,
    speed_mbit_per_s: Reading<f64>,
    duplex: Reading<&'static str>,
    eee: Reading<Eee>,
    power_saving: Reading<bool>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Traffic {
    bytes_sent: u64,
    bytes_received: u64,
}

/// The counters of every interface at one moment, by index. Empty if the kernel does not give them.
pub struct Counters(BTreeMap<u32, Traffic>);

impl Counters {
    pub fn read() -> Self {
        Self(links().unwrap_or_default().iter().filter_map(|link| parse_counters(link)).collect())
    }

    /// What each interface has carried since these were read.
    pub fn traffic_since(&self) -> BTreeMap<u32, Traffic> {
        let mut traffic = BTreeMap::new();
        for (index, now) in Self::read().0 {
            let Some(earlier) = self.0.get(&index) else { continue };
            let bytes_sent = now.bytes_sent.saturating_sub(earlier.bytes_sent);
            let bytes_received = now.bytes_received.saturating_sub(earlier.bytes_received);
            traffic.insert(index, Traffic { bytes_sent, bytes_received });
        }
        traffic
    }
}

pub fn describe_all() -> Result<Vec<Interface>> {
    let request = Request::new(libc::NETLINK_ROUTE, libc::RTM_GETADDR, &[0; ADDRESS_HEADER_BYTES]);
    let addresses = request.list().context("the kernel does not list its addresses")?;
    let mut addresses_by_index: BTreeMap<u32, Vec<String>> = BTreeMap::new();
    for (index, address) in addresses.iter().filter_map(|entry| parse_address(entry)) {
        addresses_by_index.entry(index).or_default().push(address);
    }
    Ok(links()?.iter().filter_map(|link| describe(link, &addresses_by_index)).collect())
}

fn links() -> Result<Vec<Vec<u8>>> {
    let request = Request::new(libc::NETLINK_ROUTE, libc::RTM_GETLINK, &[0; LINK_HEADER_BYTES]);
    request.list().context("the kernel does not list its interfaces")
}

fn describe(link: &[u8], addresses_by_index: &BTreeMap<u32, Vec<String>>) -> Option<Interface> {
    let attributes = Attributes::after(LINK_HEADER_BYTES, link);
    let index = u32_at(link, INDEX)?;
    let name = attributes.text(libc::IFLA_IFNAME)?;
    let hardware_type = u16_at(link, HARDWARE_TYPE)?;
    let software_type =
        attributes.nested(libc::IFLA_LINKINFO).and_then(|info| info.text(libc::IFLA_INFO_KIND));
    let has_parent_elsewhere = attributes.bytes(libc::IFLA_LINK_NETNSID).is_some();

    let folder = sysfs_folder(&name, index, attributes.bytes(libc::IFLA_ADDRESS).unwrap_or_default());
    let device_type =
        folder.as_ref().and_then(|folder| parse_device_type(&read_text(folder.join("uevent"))?));
    let has_wireless_folder = folder.as_ref().is_some_and(|folder| folder.join("wireless").exists());
    let looks_wireless = has_wireless_folder || device_type.as_deref() == Some("wlan");
    // Asking for nl80211 may make the kernel load it, so that is done only where sysfs leaves a doubt.
    let is_unknown_hardware =
        folder.is_none() && software_type.is_none() && hardware_type == libc::ARPHRD_ETHER;
    let power_saving = if looks_wireless || is_unknown_hardware {
        wifi::saves_power(index)
    } else {
        Err(anyhow!("the interface is not wireless"))
    };
    let is_wireless = looks_wireless || power_saving.is_ok();
    let speed = if is_wireless { wifi::speed_mbit_per_s(index) } else { ethtool::speed_mbit_per_s(&name) };

    Some(Interface {
        index,
        hardware_type,
        software_type,
        device_type,
        driver: ethtool::driver(&name).ok(),
        is_wireless,
        up: u32_at(link, FLAGS)? & libc::IFF_RUNNING as u32 != 0,
        mtu: attributes.number(libc::IFLA_MTU),
        addresses: addresses_by_index.get(&index).cloned().unwrap_or_default(),
        master_index: attributes.number(libc::IFLA_MASTER),
        parent_index: attributes.number(libc::IFLA_LINK).filter(|_| !has_parent_elsewhere),
        speed_mbit_per_s: speed.into(),
        duplex: ethtool::duplex(&name).into(),
        eee: ethtool::eee(&name).into(),
        power_saving: power_saving.into(),
        name,
    })
}

/// The interface's folder in sysfs. That may show another network stack, where the name means another interface.
fn sysfs_folder(name: &str, index: u32, hardware_address: &[u8]) -> Option<PathBuf> {
    let folder = sysfs().join("class/net").join(name);
    let octets: Vec<String> = hardware_address.iter().map(|byte| format!("{byte:02x}")).collect();
    let has_same_index = read_text(folder.join("ifindex"))? == index.to_string();
    let has_same_address = read_text(folder.join("address")).unwrap_or_default() == octets.join(":");
    (has_same_index && has_same_address).then_some(folder)
}

fn parse_device_type(uevent: &str) -> Option<String> {
    uevent.lines().find_map(|line| line.strip_prefix("DEVTYPE=")).map(String::from)
}

fn parse_address(entry: &[u8]) -> Option<(u32, String)> {
    let attributes = Attributes::after(ADDRESS_HEADER_BYTES, entry);
    // On a point-to-point link, `IFA_ADDRESS` is the peer's.
    let address = attributes.address(libc::IFA_LOCAL).or(attributes.address(libc::IFA_ADDRESS))?;
    Some((u32_at(entry, INDEX)?, format!("{address}/{}", entry.get(PREFIX_LENGTH)?)))
}

fn parse_counters(link: &[u8]) -> Option<(u32, Traffic)> {
    let counters = Attributes::after(LINK_HEADER_BYTES, link).bytes(libc::IFLA_STATS64)?;
    let traffic =
        Traffic { bytes_sent: u64_at(counters, TX_BYTES)?, bytes_received: u64_at(counters, RX_BYTES)? };
    Some((u32_at(link, INDEX)?, traffic))
}
