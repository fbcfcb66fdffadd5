//! SCTP sockets in the one-to-one style, which N2 uses. tokio treats them as it does TCP's.

use std::io::{self, ErrorKind, IoSlice};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd};

use socket2::{Domain, MsgHdr, Protocol, SockRef, Socket, Type};
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::stopwatch;
use crate::packet_socket::checked;

/// Linux sends no message that is larger than a socket's buffer, which is 208 KB by default.
pub const MOST_MESSAGE_BYTES: usize = 128 * 1024;
const READ_BYTES: usize = 16 * 1024;

// From <linux/sctp.h>.
const SCTP_EVENTS: libc::c_int = 11;
/// The start of `struct sctp_event_subscribe`, with only `sctp_association_event` set.
const ASSOCIATION_CHANGES: [u8; 2] = [0, 1];
/// Of `sac_state` in `struct sctp_assoc_change`.
const STATE_OFFSET: usize = 8;
const SCTP_COMM_UP: u16 = 0;
const SCTP_SHUTDOWN_COMP: u16 = 3;

/// The streams of an association, as one of its ends counts them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Streams {
    pub outbound: u16,
    pub inbound: u16,
}

#[derive(Debug, PartialEq)]
pub struct Message {
    pub stream: u16,
    /// As it is on the wire. SCTP does not interpret it.
    pub payload_protocol: [u8; 4],
    pub bytes: Vec<u8>,
}

/// `struct sctp_status` of <linux/sctp.h>.
#[repr(C)]
struct Status {
    earlier_fields: [u32; 4],
    inbound_streams: u16,
    outbound_streams: u16,
    later_fields: [u32; 39],
}

/// One control message of `sendmsg` or `recvmsg`.
#[repr(C)]
struct Ancillary<Info> {
    header: libc::cmsghdr,
    info: Info,
}

impl Streams {
    /// The same streams, as the other end counts them.
    pub fn reversed(self) -> Self {
        Self { outbound: self.inbound, inbound: self.outbound }
    }
}

/// A new socket for `address`, which will ask for that many streams.
pub fn socket(address: SocketAddr, streams: Streams) -> io::Result<Socket> {
    let kind = Type::STREAM.nonblocking();
    let socket = Socket::new(Domain::for_address(address), kind, Some(Protocol::SCTP)).map_err(|error| {
        io::Error::new(error.kind(), format!("this kernel has no SCTP ({error}); run `sudo modprobe sctp`"))
    })?;
    let wanted = libc::sctp_initmsg {
        sinit_num_ostreams: streams.outbound,
        sinit_max_instreams: streams.inbound,
        sinit_max_attempts: 0,
        sinit_max_init_timeo: 0,
    };
    // An accepted socket inherits these options from its listener.
    set_option(&socket, libc::SCTP_INITMSG, &wanted)?;
    set_option(&socket, libc::SCTP_NODELAY, &1)?;
    set_option(&socket, libc::SCTP_RECVRCVINFO, &1)?;
    // Without these notices, neither an abort nor the end of a shutdown that this end began makes a socket readable.
    set_option(&socket, SCTP_EVENTS, &ASSOCIATION_CHANGES)?;
    Ok(socket)
}

/// Opens an association. tokio's own `connect` would not notice a refusal, which makes no SCTP socket writable.
pub async fn connect(address: SocketAddr, streams: Streams) -> io::Result<TcpStream> {
    let socket = socket(address, streams)?;
    match socket.connect(&address.into()) {
        Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => {}
        begun => begun?,
    }
    let association = TcpStream::from_std(socket.into())?;
    association.ready(Interest::WRITABLE | Interest::ERROR).await?;
    match association.take_error()? {
        Some(error) => Err(error),
        None => Ok(association),
    }
}

/// The streams that the two ends have agreed on.
pub fn streams_of(association: &TcpStream) -> io::Result<Streams> {
    let mut status =
        Status { earlier_fields: [0; _], inbound_streams: 0, outbound_streams: 0, later_fields: [0; _] };
    let mut length = size_of::<Status>() as libc::socklen_t;
    // SAFETY: `status` is valid for `length` bytes.
    checked(unsafe {
        let value = (&raw mut status).cast();
        libc::getsockopt(association.as_raw_fd(), libc::IPPROTO_SCTP, libc::SCTP_STATUS, value, &mut length)
    })?;
    Ok(Streams { outbound: status.outbound_streams, inbound: status.inbound_streams })
}

/// The next whole message, or `None` once the association has been shut down.
pub async fn receive(association: &TcpStream) -> io::Result<Option<Message>> {
    let mut message = Message { stream: 0, payload_protocol: [0; 4], bytes: Vec::new() };
    loop {
        let reading = association.async_io(Interest::READABLE, || receive_part(association, &mut message));
        let part = reading.await?;
        if message.bytes.len() > MOST_MESSAGE_BYTES {
            let trouble = format!("the function sent an SCTP message of over {MOST_MESSAGE_BYTES} bytes");
            return Err(io::Error::new(ErrorKind::InvalidData, trouble));
        }
        match part {
            Part::More => {}
            Part::Last => return Ok(Some(message)),
            Part::End => return Ok(None),
        }
    }
}

pub async fn send(association: &TcpStream, message: &Message) -> io::Result<()> {
    // SAFETY: all zeroes is valid for these C structs.
    let mut ancillary: Ancillary<libc::sctp_sndinfo> = unsafe { std::mem::zeroed() };
    ancillary.header.cmsg_len = size_of_val(&ancillary);
    ancillary.header.cmsg_level = libc::IPPROTO_SCTP;
    ancillary.header.cmsg_type = libc::SCTP_SNDINFO;
    ancillary.info.snd_sid = message.stream;
    ancillary.info.snd_ppid = u32::from_ne_bytes(message.payload_protocol);
    let send_whole = || {
        // SAFETY: the struct has no padding, and outlives the slice.
        let control =
            unsafe { std::slice::from_raw_parts((&raw const ancillary).cast(), size_of_val(&ancillary)) };
        let parts = [IoSlice::new(&message.bytes)];
        let header = MsgHdr::new().with_buffers(&parts).with_control(control);
        stopwatch::stopped(|| SockRef::from(association).sendmsg(&header, libc::MSG_NOSIGNAL))
    };
    association.async_io(Interest::WRITABLE | Interest::ERROR, send_whole).await?;
    Ok(())
}

/// What one read has brought.
enum Part {
    More,
    Last,
    End,
}

/// Adds to `message` as much of it as one read brings.
fn receive_part(association: &TcpStream, message: &mut Message) -> io::Result<Part> {
    let mut buffer = [0u8; READ_BYTES];
    let mut part = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    // SAFETY: all zeroes is valid for these C structs.
    let mut ancillary: Ancillary<libc::sctp_rcvinfo> = unsafe { std::mem::zeroed() };
    // SAFETY: as above.
    let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
    header.msg_iov = &raw mut part;
    header.msg_iovlen = 1;
    header.msg_control = (&raw mut ancillary).cast();
    header.msg_controllen = size_of_val(&ancillary);
    // SAFETY: every pointer in `header` is valid for the length beside it.
    let received = unsafe { libc::recvmsg(association.as_raw_fd(), &raw mut header, 0) };
    let length = usize::try_from(received).map_err(|_| io::Error::last_os_error())?;
    if length == 0 {
        return Ok(Part::End);
    }
    if header.msg_flags & libc::MSG_NOTIFICATION != 0 {
        return after_change_to(u16::from_ne_bytes([buffer[STATE_OFFSET], buffer[STATE_OFFSET + 1]]));
    }
    message.stream = ancillary.info.rcv_sid;
    message.payload_protocol = ancillary.info.rcv_ppid.to_ne_bytes();
    message.bytes.extend(&buffer[..length]);
    Ok(if header.msg_flags & libc::MSG_EOR == 0 { Part::More } else { Part::Last })
}

/// What it means for a reader that the association has changed to that state.
fn after_change_to(state: u16) -> io::Result<Part> {
    match state {
        SCTP_COMM_UP => Ok(Part::More),
        SCTP_SHUTDOWN_COMP => Ok(Part::End),
        _ => {
            Err(io::Error::new(ErrorKind::ConnectionReset, "the association was aborted, lost or restarted"))
        }
    }
}

fn set_option<Value>(socket: &impl AsFd, name: libc::c_int, value: &Value) -> io::Result<()> {
    let descriptor = socket.as_fd().as_raw_fd();
    let length = size_of::<Value>() as libc::socklen_t;
    // SAFETY: the pointer and length describe `value`.
    checked(unsafe {
        libc::setsockopt(descriptor, libc::IPPROTO_SCTP, name, std::ptr::from_ref(value).cast(), length)
    })
}
