//! The calls on a packet socket (see packet(7)) that socket2 and rustix lack.

use std::io;
use std::os::fd::AsRawFd;

use socket2::Socket;

pub const EVERY_INTERFACE: u32 = 0;

/// From now on the socket receives the packets of that Ethernet protocol on that interface.
pub fn bind(socket: &Socket, protocol: libc::c_int, interface_index: u32) -> io::Result<()> {
    // SAFETY: all zeroes is a valid `sockaddr_ll`, and the pointer and length describe it.
    checked(unsafe {
        let mut address: libc::sockaddr_ll = std::mem::zeroed();
        address.sll_family = libc::AF_PACKET as u16;
        address.sll_protocol = (protocol as u16).to_be();
        address.sll_ifindex = interface_index.cast_signed();
        libc::bind(socket.as_raw_fd(), (&raw const address).cast(), size_of_val(&address) as u32)
    })
}

pub fn set_option<Value>(socket: &Socket, name: libc::c_int, value: &Value) -> io::Result<()> {
    let length = size_of::<Value>() as libc::socklen_t;
    // SAFETY: the pointer and length describe `value`.
    checked(unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_PACKET, name, std::ptr::from_ref(value).cast(), length)
    })
}

/// How many packets the kernel has dropped since the last call, because the reader fell behind.
pub fn take_overflows(socket: &Socket) -> io::Result<u64> {
    let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
    let mut length = size_of_val(&counts) as libc::socklen_t;
    // SAFETY: `counts` is valid for `length` bytes.
    checked(unsafe {
        let value = (&raw mut counts).cast();
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_PACKET, libc::PACKET_STATISTICS, value, &mut length)
    })?;
    Ok(counts.tp_drops.into())
}

/// Turns a C function's status into a `Result`.
pub fn checked(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
