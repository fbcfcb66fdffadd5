//! The first bytes of every packet in this network stack, from a ring that the kernel fills (see packet(7)).

use std::io;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use rustix::mm::{MapFlags, ProtFlags, mmap};
use socket2::{Domain, Socket, Type};

use crate::{clock, packet_socket};

/// After the kernel's header this leaves 176 bytes, which reach past every tunnel's header to the start of TLS.
const FRAME_BYTES: usize = 256;
const BLOCK_BYTES: usize = 1 << 16;
const RING_BYTES: usize = 8 << 20;
const FRAMES: usize = RING_BYTES / FRAME_BYTES;
/// The kernel puts the link's address behind the frame's header.
const ADDRESS_OFFSET: usize = size_of::<libc::tpacket2_hdr>().next_multiple_of(libc::TPACKET_ALIGNMENT);

pub struct Frame<'a> {
    pub time_ns: i64,
    pub is_outgoing: bool,
    pub is_on_a_tun_device: bool,
    /// From the IP header on.
    pub bytes: &'a [u8],
}

pub struct Capture {
    socket: Socket,
    /// Mapped until the process ends.
    ring: NonNull<u8>,
    next_frame: usize,
}

// SAFETY: the ring belongs to this value alone, and is read only through `&mut self`.
unsafe impl Send for Capture {}

/// Whether this process has CAP_NET_RAW. Root has, and so have the hosts of `namespaces` and `5g`.
pub fn is_allowed() -> bool {
    Socket::new(Domain::PACKET, Type::DGRAM, None).is_ok()
}

impl Capture {
    /// Nothing is captured until `start`.
    pub fn prepare() -> io::Result<Self> {
        let socket = Socket::new(Domain::PACKET, Type::DGRAM, None)?;
        let version = libc::tpacket_versions::TPACKET_V2 as libc::c_int;
        packet_socket::set_option(&socket, libc::PACKET_VERSION, &version)?;
        let layout = libc::tpacket_req {
            tp_block_size: BLOCK_BYTES as u32,
            tp_block_nr: (RING_BYTES / BLOCK_BYTES) as u32,
            tp_frame_size: FRAME_BYTES as u32,
            tp_frame_nr: FRAMES as u32,
        };
        packet_socket::set_option(&socket, libc::PACKET_RX_RING, &layout)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: this makes a new mapping, at an address that the kernel chooses.
        let start = unsafe { mmap(ptr::null_mut(), RING_BYTES, access, MapFlags::SHARED, &socket, 0)? };
        let ring = NonNull::new(start.cast()).expect("the kernel maps nothing at address 0");
        Ok(Self { socket, ring, next_frame: 0 })
    }

    pub fn start(&self) -> io::Result<()> {
        // Only a socket for all protocols also sees the packets that leave.
        packet_socket::bind(&self.socket, libc::ETH_P_ALL, packet_socket::EVERY_INTERFACE)
    }

    /// Passes on each IPv4 packet that has come since the last call, in order.
    pub fn read_each(&mut self, mut take: impl FnMut(Frame)) {
        loop {
            // SAFETY: the frame lies in the ring and is aligned for its header, which starts with its status.
            // The rest is read only while that status says that the kernel has handed the frame over.
            unsafe {
                let start = self.ring.add(self.next_frame * FRAME_BYTES);
                let status = AtomicU32::from_ptr(start.cast().as_ptr());
                if status.load(Acquire) & libc::TP_STATUS_USER == 0 {
                    return;
                }
                let header = start.cast::<libc::tpacket2_hdr>().as_ref();
                let link = start.add(ADDRESS_OFFSET).cast::<libc::sockaddr_ll>().as_ref();
                let packet = start.add(header.tp_net.into()).as_ptr();
                if link.sll_protocol == (libc::ETH_P_IP as u16).to_be() {
                    take(Frame {
                        time_ns: i64::from(header.tp_sec) * clock::NS_PER_S + i64::from(header.tp_nsec),
                        is_outgoing: link.sll_pkttype == libc::PACKET_OUTGOING,
                        is_on_a_tun_device: link.sll_hatype == libc::ARPHRD_NONE,
                        bytes: std::slice::from_raw_parts(packet, header.tp_snaplen as usize),
                    });
                }
                status.store(libc::TP_STATUS_KERNEL, Release);
            }
            self.next_frame = (self.next_frame + 1) % FRAMES;
        }
    }

    /// How many packets found the ring full.
    pub fn missed_packets(&self) -> io::Result<u64> {
        packet_socket::take_overflows(&self.socket)
    }
}
