//! One request to the kernel over netlink, and the attributes of its answers. See netlink(7).

use std::io::{self, Read};
use std::time::Duration;

use socket2::{Domain, Protocol, Socket, Type};

const HEADER_BYTES: usize = 16;
const ATTRIBUTE_HEADER_BYTES: usize = 4;
const ALIGNMENT: usize = 4;
/// The kernel fills at most 32 KiB with the parts of a list.
const BUFFER_BYTES: usize = 64 * 1024;
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Request {
    protocol: libc::c_int,
    kind: u16,
    body: Vec<u8>,
}

impl Request {
    /// `header` is the struct that this `kind` of message has before its attributes.
    pub fn new(protocol: libc::c_int, kind: u16, header: &[u8]) -> Self {
        Self { protocol, kind, body: header.to_vec() }
    }

    pub fn with(mut self, attribute: u16, value: &[u8]) -> Self {
        append_attribute(&mut self.body, attribute, value);
        self
    }

    /// The body of the one answer.
    pub fn get(&self) -> io::Result<Vec<u8>> {
        self.ask(libc::NLM_F_ACK)?.pop().ok_or_else(malformed)
    }

    /// The body of each entry in the list that this asks for.
    pub fn list(&self) -> io::Result<Vec<Vec<u8>>> {
        self.ask(libc::NLM_F_DUMP)
    }

    /// Makes the change that this asks for. `flags` say how, as `NLM_F_CREATE` does.
    pub fn change(&self, flags: libc::c_int) -> io::Result<()> {
        self.ask(libc::NLM_F_ACK | flags).map(drop)
    }

    fn ask(&self, flags: libc::c_int) -> io::Result<Vec<Vec<u8>>> {
        let domain = Domain::from(libc::AF_NETLINK);
        let mut socket = Socket::new(domain, Type::RAW, Some(Protocol::from(self.protocol)))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.send(&self.message(flags))?;

        let mut bodies = Vec::new();
        let mut buffer = vec![0; BUFFER_BYTES];
        loop {
            let length = socket.read(&mut buffer)?;
            let is_complete = collect_bodies(&buffer[..length], &mut bodies)?;
            if is_complete {
                return Ok(bodies);
            }
        }
    }

    fn message(&self, flags: libc::c_int) -> Vec<u8> {
        let mut message = Vec::new();
        message.extend(((HEADER_BYTES + self.body.len()) as u32).to_ne_bytes());
        message.extend(self.kind.to_ne_bytes());
        message.extend(((libc::NLM_F_REQUEST | flags) as u16).to_ne_bytes());
        // The socket serves one request, which therefore needs no sequence number.
        message.resize(HEADER_BYTES, 0);
        message.extend(&self.body);
        message
    }
}

pub fn append_attribute(body: &mut Vec<u8>, attribute: u16, value: &[u8]) {
    let length = (ATTRIBUTE_HEADER_BYTES + value.len()) as u16;
    body.extend(length.to_ne_bytes());
    body.extend(attribute.to_ne_bytes());
    body.extend(value);
    body.resize(body.len().next_multiple_of(ALIGNMENT), 0);
}

/// Adds the body of each message in `datagram` to `bodies`, and says whether the answer has ended.
fn collect_bodies(mut datagram: &[u8], bodies: &mut Vec<Vec<u8>>) -> io::Result<bool> {
    while !datagram.is_empty() {
        let length = u32_at(datagram, 0).ok_or_else(malformed)? as usize;
        let kind = u16_at(datagram, 4).ok_or_else(malformed)?;
        let body = datagram.get(HEADER_BYTES..length).ok_or_else(malformed)?;
        if matches!(kind.into(), libc::NLMSG_DONE | libc::NLMSG_ERROR) {
            return match u32_at(body, 0).ok_or_else(malformed)?.cast_signed() {
                0 => Ok(true),
                status => Err(io::Error::from_raw_os_error(-status)),
            };
        }
        bodies.push(body.to_vec());
        datagram = datagram.get(length.next_multiple_of(ALIGNMENT)..).unwrap_or_default();
    }
    Ok(false)
}

fn malformed() -> io::Error {
    io::Error::other("the kernel's answer is not as expected")
}

/// The attributes of a message, or those nested in another attribute.
#[derive(Clone, Copy)]
pub struct Attributes<'a>(&'a [u8]);

impl<'a> Attributes<'a> {
    pub fn after(header_bytes: usize, body: &'a [u8]) -> Self {
        Self(body.get(header_bytes..).unwrap_or_default())
    }

    pub fn bytes(self, wanted: u16) -> Option<&'a [u8]> {
        let mut rest = self.0;
        loop {
            let length = usize::from(u16_at(rest, 0)?);
            let attribute = u16_at(rest, 2)? & libc::NLA_TYPE_MASK as u16;
            let value = rest.get(ATTRIBUTE_HEADER_BYTES..length)?;
            if attribute == wanted {
                return Some(value);
            }
            rest = rest.get(length.next_multiple_of(ALIGNMENT)..)?;
        }
    }

    pub fn nested(self, wanted: u16) -> Option<Self> {
        self.bytes(wanted).map(Self)
    }

    pub fn number(self, wanted: u16) -> Option<u32> {
        u32_at(self.bytes(wanted)?, 0)
    }

    pub fn text(self, wanted: u16) -> Option<String> {
        self.bytes(wanted).map(text_before_nul)
    }

    pub fn address(self, wanted: u16) -> Option<std::net::IpAddr> {
        let bytes = self.bytes(wanted)?;
        if let Ok(ipv4) = <[u8; 4]>::try_from(bytes) {
            return Some(ipv4.into());
        }
        Some(<[u8; 16]>::try_from(bytes).ok()?.into())
    }
}

pub fn text_before_nul(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

pub fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attribute_is_found_past_the_padding_of_another() {
        let request = Request::new(0, 0, &[0; 4]).with(3, b"wlan0\0").with(4, &1500u32.to_ne_bytes());
        let attributes = Attributes::after(4, &request.body);
        assert_eq!(attributes.text(3).as_deref(), Some("wlan0"));
        assert_eq!(attributes.number(4), Some(1500));
        assert_eq!(attributes.bytes(5), None);
    }

    #[test]
    fn an_attribute_of_no_length_ends_the_search() {
        assert_eq!(Attributes(&[0; 8]).bytes(1), None);
    }

    #[test]
    fn the_kernels_refusal_is_an_error() {
        let header = [0; 16];
        let request = Request::new(libc::NETLINK_ROUTE, libc::RTM_GETLINK, &header);
        let error = request.with(libc::IFLA_IFNAME, b"no-such-name\0").get().unwrap_err();
        assert_eq!(error.raw_os_error(), Some(libc::ENODEV));
    }
}
