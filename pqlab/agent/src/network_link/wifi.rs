//! What `iw` shows of an interface. The kernel's `net/wireless/nl80211.c` allows both queries to anyone.

use anyhow::{Context, Result, bail};

use super::driver_error;
use super::netlink::{Attributes, Request, u16_at};

/// The size of `struct genlmsghdr`.
const HEADER_BYTES: usize = 4;

// From linux/nl80211.h.
const CMD_GET_STATION: u8 = 17;
const CMD_GET_POWER_SAVE: u8 = 62;
const ATTR_IFINDEX: u16 = 3;
const ATTR_STA_INFO: u16 = 21;
const ATTR_PS_STATE: u16 = 93;
const STA_INFO_TX_BITRATE: u16 = 8;
/// In units of 100 kbit/s.
const RATE_INFO_BITRATE32: u16 = 5;

pub fn saves_power(interface_index: u32) -> Result<bool> {
    let answer = request(CMD_GET_POWER_SAVE, interface_index)?.get().map_err(driver_error)?;
    let state = Attributes::after(HEADER_BYTES, &answer).number(ATTR_PS_STATE);
    Ok(state.context("the driver does not report it")? != 0)
}

/// The rate at which the interface last sent to its access point.
pub fn speed_mbit_per_s(interface_index: u32) -> Result<f64> {
    let stations = request(CMD_GET_STATION, interface_index)?.list().map_err(driver_error)?;
    let [station] = stations.as_slice() else { bail!("the interface has {} peers", stations.len()) };
    bitrate_mbit_per_s(station).context("the driver does not report it")
}

fn bitrate_mbit_per_s(station: &[u8]) -> Option<f64> {
    let details = Attributes::after(HEADER_BYTES, station).nested(ATTR_STA_INFO)?;
    let rate = details.nested(STA_INFO_TX_BITRATE)?.number(RATE_INFO_BITRATE32)?;
    Some(f64::from(rate) / 10.0)
}

fn request(command: u8, interface_index: u32) -> Result<Request> {
    let request = Request::new(libc::NETLINK_GENERIC, family()?, &[command, 0, 0, 0]);
    Ok(request.with(ATTR_IFINDEX, &interface_index.to_ne_bytes()))
}

/// The number that this kernel gave to nl80211.
fn family() -> Result<u16> {
    let header = [libc::CTRL_CMD_GETFAMILY as u8, 0, 0, 0];
    let request = Request::new(libc::NETLINK_GENERIC, libc::GENL_ID_CTRL as u16, &header);
    let request = request.with(libc::CTRL_ATTR_FAMILY_NAME as u16, b"nl80211\0");
    let answer = request.get().context("the kernel does not offer nl80211")?;
    let id = Attributes::after(HEADER_BYTES, &answer).bytes(libc::CTRL_ATTR_FAMILY_ID as u16);
    id.and_then(|bytes| u16_at(bytes, 0)).context("the kernel does not offer nl80211")
}
