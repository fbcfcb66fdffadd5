//! SCTP sockets in the one-to-one style, which N2 uses. tokio treats them as it does TCP's.

use std::io::{self, ErrorKind, IoSlice};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd};

use socket2::{Domain, MsgHdr, Protocol, SockRef, Socket, Type};
use tokio::io::Interest;
use tokio::net::{TcpSocket, TcpStream};

use crate::packet_socket::checked;

/// Linux sends no message that is larger than a socket's buffer, which is 208 KB by default.
pub const MOST_MESSAGE_BYTES: usize = 128 * 1024;
const READ_BYTES: usize = 16 * 1024;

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
pub fn socket(address: SocketAddr, streams: Streams) -> io::Result<TcpSocket> {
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
    // An accepted socket inherits all three options from its listener.
    set_option(&socket, libc::SCTP_INITMSG, &wanted)?;
    set_option(&socket, libc::SCTP_NODELAY, &1)?;
    set_option(&socket, libc::SCTP_RECVRCVINFO, &1)?;
    Ok(TcpSocket::from_std_stream(socket.into()))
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
        match reading.await? {
            Part::Last => return Ok(Some(message)),
            Part::End => return Ok(None),
            Part::More => require_length(message.bytes.len() + 1)?,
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
        SockRef::from(association).sendmsg(&header, libc::MSG_NOSIGNAL)
    };
    association.async_io(Interest::WRITABLE, send_whole).await?;
    Ok(())
}

pub fn require_length(message_bytes: usize) -> io::Result<()> {
    if (1..=MOST_MESSAGE_BYTES).contains(&message_bytes) {
        return Ok(());
    }
    let trouble = format!("an SCTP message must have between 1 and {MOST_MESSAGE_BYTES} bytes");
    Err(io::Error::new(ErrorKind::InvalidData, trouble))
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
    let Ok(length) = usize::try_from(received) else {
        let error = io::Error::last_os_error();
        // Linux answers so once a shutdown that this end began is complete.
        return if error.kind() == ErrorKind::NotConnected { Ok(Part::End) } else { Err(error) };
    };
    if length == 0 {
        return Ok(Part::End);
    }
    message.stream = ancillary.info.rcv_sid;
    message.payload_protocol = ancillary.info.rcv_ppid.to_ne_bytes();
    message.bytes.extend(&buffer[..length]);
    Ok(if header.msg_flags & libc::MSG_EOR == 0 { Part::More } else { Part::Last })
}

fn set_option<Value>(socket: &impl AsFd, name: libc::c_int, value: &Value) -> io::Result<()> {
    let descriptor = socket.as_fd().as_raw_fd();
    let length = size_of::<Value>() as libc::socklen_t;
    // SAFETY: the pointer and length describe `value`.
    checked(unsafe {
        libc::setsockopt(descriptor, libc::IPPROTO_SCTP, name, std::ptr::from_ref(value).cast(), length)
    })
}
