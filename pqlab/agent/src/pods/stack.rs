//! A pod's network stack. Beside its loopback it has one TUN device, whose other end is the switch's.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::{io, thread};

use anyhow::{Context, Result};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, unshare_unsafe};
use serde::{Deserialize, Serialize};
use socket2::{Domain, SockAddr, Socket, Type};

use crate::network_link::netlink;
use crate::packet_socket::checked;
use crate::telemetry::system;

const DEVICE: &str = "pod";
const NETMASK: Ipv4Addr = Ipv4Addr::new(255, 255, 255, 0);
/// The default of 500 would lose packets in a burst, while the switch waits for a core.
const QUEUED_PACKETS: u32 = 16_384;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pod {
    pub name: String,
    /// All are in one /24.
    pub address: Ipv4Addr,
    /// False for the gNB and the UEs.
    pub is_in_core: bool,
}

pub struct Stack {
    pub pod: Pod,
    /// What the pod sends is read from this, and what is written to it arrives in the pod.
    /// Each packet follows a virtio header.
    pub wire: File,
    namespace: File,
}

/// What a stack has dropped because a program did not keep up. It is a row of the table `pods`.
#[derive(Serialize)]
pub struct Losses<'a> {
    pod: &'a str,
    /// Attempts to connect that found a listener's queue full. The caller tries again after a second or so.
    listen_overflows: Option<u64>,
    udp_drops: Option<u64>,
}

impl Losses<'_> {
    pub fn since(self, earlier: &Self) -> Self {
        Self {
            pod: self.pod,
            listen_overflows: system::rise(earlier.listen_overflows, self.listen_overflows),
            udp_drops: system::rise(earlier.udp_drops, self.udp_drops),
        }
    }
}

pub struct Pods(pub Vec<Arc<Stack>>);

impl Pods {
    pub fn create(pods: &[Pod]) -> Result<Self> {
        let stacks = pods.iter().map(|pod| on_own_thread(|| Stack::create(pod)).map(Arc::new));
        Ok(Self(stacks.collect::<Result<_>>()?))
    }

    pub fn named(&self, name: &str) -> Result<&Arc<Stack>> {
        self.0.iter().find(|stack| stack.pod.name == name).with_context(|| format!("there is no pod {name}"))
    }
}

impl Stack {
    /// Moves the calling thread into this stack.
    pub fn enter(&self) -> io::Result<()> {
        Ok(move_into_link_name_space(self.namespace.as_fd(), Some(LinkNameSpaceType::Network))?)
    }

    pub fn losses(&self) -> Losses<'_> {
        Losses {
            pod: &self.pod.name,
            listen_overflows: self.counter("netstat", "TcpExt:", "ListenOverflows"),
            udp_drops: self.counter("snmp", "Udp:", "RcvbufErrors"),
        }
    }

    fn counter(&self, file: &str, protocol: &str, name: &str) -> Option<u64> {
        let text = on_own_thread(|| {
            self.enter().ok()?;
            system::read_text(format!("/proc/thread-self/net/{file}"))
        });
        system::protocol_counter(&text?, protocol, name)
    }

    /// Moves the calling thread into a new stack, and sets that up.
    fn create(pod: &Pod) -> Result<Self> {
        // SAFETY: only unsharing the table of descriptors is unsafe.
        unsafe { unshare_unsafe(UnshareFlags::NEWNET) }?;
        let namespace = File::open("/proc/thread-self/ns/net")?;
        let wire = open_device().context("cannot use /dev/net/tun; give it its usual mode, 666")?;

        let socket = Socket::new(Domain::IPV4, Type::DGRAM, None)?;
        set_address(&socket, libc::SIOCSIFADDR, pod.address)?;
        set_address(&socket, libc::SIOCSIFNETMASK, NETMASK)?;
        lengthen_queue()?;
        for interface in ["lo", DEVICE] {
            let mut up = request_for(interface);
            up.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
            send(&socket, libc::SIOCSIFFLAGS, &mut up)?;
        }
        // No connection may learn its first timeout or window from an earlier one.
        std::fs::write("/proc/sys/net/ipv4/tcp_no_metrics_save", "1")?;
        Ok(Self { pod: pod.clone(), wire, namespace })
    }
}

/// Runs `work` on a thread that then ends, so that it may change its network stack.
pub fn on_own_thread<Output: Send>(work: impl FnOnce() -> Output + Send) -> Output {
    thread::scope(|scope| scope.spawn(work).join().expect("panics abort"))
}

fn open_device() -> io::Result<File> {
    let wire = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open("/dev/net/tun")?;
    let mut request = request_for(DEVICE);
    request.ifr_ifru.ifru_flags = (libc::IFF_TUN | libc::IFF_NO_PI | libc::IFF_VNET_HDR) as libc::c_short;
    send(&wire, libc::TUNSETIFF, &mut request)?;
    // A flight then crosses in one piece, as between containers. Cutting it up would charge the switch's
    // own time to the suites with long certificates.
    let offloads = libc::c_ulong::from(libc::TUN_F_CSUM | libc::TUN_F_TSO4);
    // SAFETY: this request takes a number.
    checked(unsafe { libc::ioctl(wire.as_raw_fd(), libc::TUNSETOFFLOAD, offloads) })?;
    Ok(wire)
}

/// The ioctl for this would need the rights of the host's own root.
fn lengthen_queue() -> io::Result<()> {
    let any_interface = [0; size_of::<libc::ifinfomsg>()];
    let request = netlink::Request::new(libc::NETLINK_ROUTE, libc::RTM_SETLINK, &any_interface)
        .with(libc::IFLA_IFNAME, &[DEVICE.as_bytes(), &[0]].concat())
        .with(libc::IFLA_TXQLEN, &QUEUED_PACKETS.to_ne_bytes());
    request.change(0)
}

fn set_address(socket: &Socket, kind: libc::Ioctl, address: Ipv4Addr) -> io::Result<()> {
    let address = SockAddr::from(SocketAddrV4::new(address, 0));
    let mut request = request_for(DEVICE);
    // SAFETY: an IPv4 address fills a `sockaddr`.
    request.ifr_ifru.ifru_addr = unsafe { *address.as_ptr().cast() };
    send(socket, kind, &mut request)
}

fn request_for(interface: &str) -> libc::ifreq {
    // SAFETY: all zeroes is a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (place, byte) in request.ifr_name.iter_mut().zip(interface.bytes()) {
        *place = byte as libc::c_char;
    }
    request
}

fn send(descriptor: &impl AsRawFd, kind: libc::Ioctl, request: &mut libc::ifreq) -> io::Result<()> {
    // SAFETY: every request of this file takes an `ifreq`.
    checked(unsafe { libc::ioctl(descriptor.as_raw_fd(), kind, std::ptr::from_mut(request)) })
}
