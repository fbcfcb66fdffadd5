//! What `ethtool` shows of an interface. The kernel's `net/ethtool/ioctl.c` allows these three queries to anyone.

use std::io;
use std::os::fd::AsRawFd;

use anyhow::{Result, bail};
use serde::Serialize;
use socket2::{Domain, Socket, Type};

use super::driver_error;
use super::netlink::{text_before_nul, u16_at, u32_at};

// Commands, and byte offsets in their structs (linux/ethtool.h).
const GET_SETTINGS: u32 = 0x01;
const SPEED_LOW: usize = 12;
const DUPLEX: usize = 14;
const SPEED_HIGH: usize = 28;
const GET_DRIVER: u32 = 0x03;
const DRIVER_NAME: usize = 4;
const GET_EEE: u32 = 0x44;
const EEE_ACTIVE: usize = 16;
const EEE_ENABLED: usize = 20;

/// Room for the largest of the three structs.
type Answer = [u8; 196];

/// Energy-Efficient Ethernet.
#[derive(Debug, PartialEq, Serialize)]
pub struct Eee {
    enabled: bool,
    /// Whether both ends of the cable have agreed to use it.
    active: bool,
}

pub fn driver(interface: &str) -> Result<String> {
    Ok(text_before_nul(&ask(interface, GET_DRIVER)?[DRIVER_NAME..]))
}

pub fn speed_mbit_per_s(interface: &str) -> Result<f64> {
    parse_speed(&ask(interface, GET_SETTINGS)?)
}

pub fn duplex(interface: &str) -> Result<&'static str> {
    parse_duplex(&ask(interface, GET_SETTINGS)?)
}

pub fn eee(interface: &str) -> Result<Eee> {
    Ok(parse_eee(&ask(interface, GET_EEE)?))
}

fn parse_speed(settings: &Answer) -> Result<f64> {
    let half = |offset| u32::from(u16_at(settings, offset).unwrap_or_default());
    match half(SPEED_HIGH) << 16 | half(SPEED_LOW) {
        // Drivers write "unknown" in all three ways.
        0 | 0xffff | u32::MAX => bail!("the driver does not know it"),
        speed => Ok(speed.into()),
    }
}

fn parse_duplex(settings: &Answer) -> Result<&'static str> {
    // A driver that knows no speed may leave the duplex at zero, which would read as half.
    parse_speed(settings)?;
    match settings[DUPLEX] {
        0 => Ok("half"),
        1 => Ok("full"),
        _ => bail!("the driver does not know it"),
    }
}

fn parse_eee(answer: &Answer) -> Eee {
    let is_set = |offset| u32_at(answer, offset) != Some(0);
    Eee { enabled: is_set(EEE_ENABLED), active: is_set(EEE_ACTIVE) }
}

fn ask(interface: &str, command: u32) -> Result<Answer> {
    let any_socket = Socket::new(Domain::IPV4, Type::DGRAM, None)?;
    let mut answer: Answer = [0; _];
    answer[..4].copy_from_slice(&command.to_ne_bytes());
    // SAFETY: all zeroes is a valid `ifreq`, and `answer` outlives the call and holds any of the three structs.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        for (place, byte) in request.ifr_name.iter_mut().zip(interface.bytes()) {
            *place = byte as libc::c_char;
        }
        request.ifr_ifru.ifru_data = answer.as_mut_ptr().cast();
        libc::ioctl(any_socket.as_raw_fd(), libc::SIOCETHTOOL, &raw mut request)
    };
    if status != 0 {
        return Err(driver_error(io::Error::last_os_error()));
    }
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(speed: u32, duplex: u8) -> Answer {
        let mut answer: Answer = [0; _];
        answer[12..14].copy_from_slice(&(speed as u16).to_ne_bytes());
        answer[28..30].copy_from_slice(&((speed >> 16) as u16).to_ne_bytes());
        answer[14] = duplex;
        answer
    }

    #[test]
    fn a_speed_has_two_halves() {
        assert_eq!(parse_speed(&settings(100_000, 1)).unwrap(), 100_000.0);
        assert_eq!(parse_duplex(&settings(100, 0)).unwrap(), "half");
    }

    #[test]
    fn an_unknown_speed_is_no_number_and_no_half_duplex() {
        for unknown in [0, 0xffff, u32::MAX] {
            assert!(parse_speed(&settings(unknown, 0)).is_err());
            assert!(parse_duplex(&settings(unknown, 0)).is_err());
        }
    }

    #[test]
    fn eee_may_be_enabled_without_being_active() {
        let mut answer: Answer = [0; _];
        answer[20..24].copy_from_slice(&1u32.to_ne_bytes());
        assert_eq!(parse_eee(&answer), Eee { enabled: true, active: false });
    }

    #[test]
    fn a_driver_without_eee_is_not_taken_for_one_that_has_it_off() {
        assert_eq!(eee("lo").unwrap_err().to_string(), "the driver does not report it");
    }
}
