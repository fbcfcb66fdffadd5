"""Stands in for nr-ue and the whole network behind it: a real TUN device whose packets go, through a
Unix socket, to the other UE's. It crosses no UPF, so nothing measured through it may be kept as 5G.

Arguments: its address, its socket, the other UE's socket. With INTERFACE set, it stands in for a modem.
"""

import contextlib
import fcntl
import os
import select
import socket
import struct
import sys
from pathlib import Path

import pyroute2

TUNSETIFF = 0x400454CA
IFF_TUN_WITHOUT_HEADER = 0x1001
READ_BYTES = 2000

address, own_socket, other_socket = sys.argv[1:]
interface = os.environ.get("INTERFACE", "uesimtun0")
path_mtu = int(os.environ.get("PATH_MTU", "1400"))
if "INTERFACE" not in os.environ:
    Path("/proc/self/comm").write_text("nr-ue")
radio = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
Path(own_socket).unlink(missing_ok=True)
radio.bind(own_socket)
tunnel = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(tunnel, TUNSETIFF, struct.pack("16sH22x", interface.encode(), IFF_TUN_WITHOUT_HEADER))
with pyroute2.IPRoute() as route:
    (index,) = route.link_lookup(ifname=interface)
    route.addr("add", index=index, address=address, prefixlen=int(os.environ.get("PREFIX_LENGTH", "24")))
    route.link("set", index=index, state="up", mtu=1400)
print("up", flush=True)

while True:
    ready, _, _ = select.select([tunnel, radio, sys.stdin], [], [])
    if sys.stdin in ready:  # Its input has closed.
        break
    with contextlib.suppress(OSError):
        if tunnel in ready:
            packet = os.read(tunnel, READ_BYTES)
            if len(packet) <= path_mtu:
                radio.sendto(packet, socket.MSG_DONTWAIT, other_socket)
        if radio in ready:
            os.write(tunnel, radio.recv(READ_BYTES))
