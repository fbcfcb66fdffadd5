//! Reading from a socket together with the time at which the kernel received the bytes.
//!
//! That time does not depend on when the reader gets a core, which is what makes waiting measurable.

use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::{io, mem};

use socket2::{SockAddr, SockAddrStorage};

use crate::clock;

/// Has the kernel stamp what arrives. Accepted sockets inherit this from their listener.
pub fn enable(socket: &impl AsRawFd) -> io::Result<()> {
    let on: libc::c_int = 1;
    let length = size_of_val(&on) as libc::socklen_t;
    // SAFETY: the pointer and length describe `on`. rustix lacks this option and its message.
    let status = unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_TIMESTAMPNS,
            (&raw const on).cast(),
            length,
        )
    };
    let error = io::Error::last_os_error();
    // qemu lacks the option. Arrival times are then unknown, and the rest can still be measured.
    if status == 0 || error.raw_os_error() == Some(libc::ENOPROTOOPT) { Ok(()) } else { Err(error) }
}

pub struct Received {
    pub count: usize,
    /// When the last of the bytes arrived, on the monotonic clock. The kernel may not say.
    pub arrived_ns: Option<i64>,
    pub read_ns: i64,
}

pub fn receive(socket: &impl AsRawFd, buffer: &mut [u8]) -> io::Result<Received> {
    receive_with_sender(socket, buffer, None)
}

/// As `receive`, on a UDP socket that anyone may send to. It also returns the sender.
pub fn receive_from(socket: &impl AsRawFd, buffer: &mut [u8]) -> io::Result<(Received, SocketAddr)> {
    let mut storage = SockAddrStorage::zeroed();
    let read = receive_with_sender(socket, buffer, Some(&mut storage))?;
    let length = storage.size_of();
    // SAFETY: the kernel has written an address with its family, and the rest of the storage is zeros.
    let sender = unsafe { SockAddr::new(storage, length) };
    Ok((read, sender.as_socket().ok_or(io::ErrorKind::InvalidData)?))
}

fn receive_with_sender(
    socket: &impl AsRawFd,
    buffer: &mut [u8],
    sender: Option<&mut SockAddrStorage>,
) -> io::Result<Received> {
    let (count, stamp) = receive_with_stamp(socket, buffer, sender)?;
    let now_utc_ns = clock::utc_ns();
    let read_ns = clock::monotonic_ns();
    // The stamp is in UTC, so only its age is used. A clock that was set back leaves it unknown.
    let age_ns = stamp.map(|stamp| now_utc_ns - clock::timespec_ns(stamp)).filter(|&age_ns| age_ns >= 0);
    Ok(Received { count, arrived_ns: age_ns.map(|age_ns| read_ns - age_ns), read_ns })
}

fn receive_with_stamp(
    socket: &impl AsRawFd,
    buffer: &mut [u8],
    sender: Option<&mut SockAddrStorage>,
) -> io::Result<(usize, Option<libc::timespec>)> {
    let mut part = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let mut control = [0u64; 8];
    // SAFETY: all zeros is a valid `msghdr`. Its pointers describe `buffer`, `sender` and `control`, which is aligned
    // for a `cmsghdr`, and the stamp is read only from a message of the type that holds a `timespec`.
    unsafe {
        let mut message: libc::msghdr = mem::zeroed();
        message.msg_iov = &raw mut part;
        message.msg_iovlen = 1;
        if let Some(storage) = sender {
            message.msg_namelen = storage.size_of();
            message.msg_name = std::ptr::from_mut(storage).cast();
        }
        message.msg_control = control.as_mut_ptr().cast();
        message.msg_controllen = size_of_val(&control);
        let count = libc::recvmsg(socket.as_raw_fd(), &raw mut message, libc::MSG_DONTWAIT);
        let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
        let mut stamp = None;
        if let Some(header) = libc::CMSG_FIRSTHDR(&raw const message).as_ref()
            && header.cmsg_level == libc::SOL_SOCKET
            && header.cmsg_type == libc::SCM_TIMESTAMPNS
        {
            stamp = Some(libc::CMSG_DATA(header).cast::<libc::timespec>().read_unaligned());
        }
        Ok((count, stamp))
    }
}
