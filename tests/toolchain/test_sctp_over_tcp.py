"""The library that carries N2 over TCP, by itself and over loopback."""

import concurrent.futures
import contextlib
import ctypes
import errno
import os
import random
import select
import socket
import struct
import subprocess
import sys
import time
from typing import NamedTuple

import pytest

from pqlab.toolchain import preloads

# From linux/sctp.h.
MSG_NOTIFICATION = 0x8000
SCTP_INITMSG = 2
SCTP_STATUS = 14
SCTP_ASSOC_CHANGE = 0x8001
SCTP_SHUTDOWN_EVENT = 0x8005
SCTP_COMM_UP = 0
NGAP = socket.htonl(60)


class Received(NamedTuple):
    data: bytes
    stream: int
    payload_protocol: int
    flags: int

    @property
    def event(self):
        assert self.flags & MSG_NOTIFICATION
        return struct.unpack_from("H", self.data)[0]


class Endpoint:
    """A socket, used through the calls that Open5GS and UERANSIM make."""

    def __init__(self, library, descriptor):
        self.library = library
        self.socket = socket.socket(fileno=checked(descriptor))

    def ask_for_streams(self, outbound, inbound):
        wanted = struct.pack("4H", outbound, inbound, 0, 0)
        checked(
            self.library.setsockopt(
                self.socket.fileno(), socket.IPPROTO_SCTP, SCTP_INITMSG, wanted, len(wanted)
            )
        )

    def streams(self):
        """Get the numbers of outbound and inbound streams that were agreed."""
        status = ctypes.create_string_buffer(256)
        length = ctypes.c_uint32(256)
        checked(
            self.library.getsockopt(
                self.socket.fileno(), socket.IPPROTO_SCTP, SCTP_STATUS, status, ctypes.byref(length)
            )
        )
        inbound, outbound = struct.unpack_from("2H", status, 16)
        return outbound, inbound

    def send(self, data, stream=0, payload_protocol=NGAP):
        length = ctypes.c_size_t(len(data))
        protocol = ctypes.c_uint32(payload_protocol)
        sent = self.library.sctp_sendmsg(
            self.socket.fileno(), data, length, None, 0, protocol, 0, stream, 0, 0
        )
        assert checked(sent) == len(data)

    def receive(self, capacity=70_000):
        data = ctypes.create_string_buffer(capacity)
        info = ctypes.create_string_buffer(32)
        flags = ctypes.c_int()
        length = self.library.sctp_recvmsg(
            self.socket.fileno(), data, ctypes.c_size_t(capacity), None, None, info, ctypes.byref(flags)
        )
        stream, payload_protocol = struct.unpack_from("H6xI", info)
        return Received(data.raw[: checked(length)], stream, payload_protocol, flags.value)


def checked(status):
    if status < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return status


@pytest.fixture(scope="module")
def library():
    # Its calls to its own functions must reach them, as they do when it is preloaded.
    return ctypes.CDLL(preloads.library("sctp_over_tcp"), os.RTLD_DEEPBIND, use_errno=True)


@pytest.fixture
def connected(library):
    """An AMF's end that offers 30 streams each way, and a gNB's that wants 4 out and 8 in."""
    with contextlib.ExitStack() as opened:

        def endpoint(descriptor):
            made = Endpoint(library, descriptor)
            opened.enter_context(made.socket)
            return made

        listener = endpoint(library.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP))
        gnb = endpoint(library.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP))
        listener.ask_for_streams(30, 30)
        gnb.ask_for_streams(4, 8)
        listener.socket.bind(("127.0.0.1", 0))
        listener.socket.listen()
        port = socket.htons(listener.socket.getsockname()[1])
        address = struct.pack("HH4s8x", socket.AF_INET, port, socket.inet_aton("127.0.0.1"))
        checked(library.connect(gnb.socket.fileno(), address, len(address)))
        yield endpoint(library.accept(listener.socket.fileno(), None, None)), gnb


@pytest.fixture
def association(connected):
    for end in connected:
        assert end.receive().event == SCTP_ASSOC_CHANGE
    return connected


def test_each_end_is_woken_and_told_of_the_association_and_its_streams(connected):
    for end, streams in zip(connected, [(8, 4), (4, 8)], strict=True):
        assert select.select([end.socket], [], [], 10)[0]
        change = end.receive()
        state, _, outbound, inbound = struct.unpack_from("4H", change.data, 8)
        assert (change.event, state, (outbound, inbound)) == (SCTP_ASSOC_CHANGE, SCTP_COMM_UP, streams)
        assert end.streams() == streams


def test_a_burst_keeps_each_messages_boundaries_stream_and_payload_protocol(association):
    amf, gnb = association
    chance = random.Random(13)
    burst = [
        Received(
            chance.randbytes(chance.choice([1, 60, 1500, 65_000])),
            chance.randrange(4),
            chance.getrandbits(32),
            socket.MSG_EOR,
        )
        for _ in range(500)
    ]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        received = pool.submit(lambda: [amf.receive() for _ in burst])
        for message in burst:
            gnb.send(message.data, message.stream, message.payload_protocol)
        assert received.result(30) == burst


def test_messages_from_several_threads_do_not_interleave(association):
    amf, gnb = association

    def send_on(stream):
        for _ in range(100):
            gnb.send(bytes([stream]) * 50_000, stream)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(send_on, stream) for stream in range(4)]
        received = [amf.receive() for _ in range(400)]
    assert [sender.exception() for sender in senders] == [None] * 4
    assert all(message.data == bytes([message.stream]) * 50_000 for message in received)


def test_a_message_longer_than_the_buffer_comes_in_parts_and_only_the_last_ends_it(association):
    amf, gnb = association
    amf.send(b"abcdefghij", stream=3)
    amf.send(b"next")
    parts = [gnb.receive(capacity=4) for _ in range(4)]
    assert [(part.data, part.stream, part.flags) for part in parts] == [
        (b"abcd", 3, 0),
        (b"efgh", 3, 0),
        (b"ij", 3, socket.MSG_EOR),
        (b"next", 0, socket.MSG_EOR),
    ]


def test_a_socket_that_does_not_block_declines_and_loses_nothing(association):
    amf, gnb = association
    amf.socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        amf.receive()
    gnb.send(b"setup")
    select.select([amf.socket], [], [], 10)
    assert amf.receive().data == b"setup"


def test_a_stream_that_was_not_agreed_is_refused(association):
    _, gnb = association
    with pytest.raises(OSError, match=os.strerror(errno.EINVAL)):
        gnb.send(b"message", stream=4)


def test_the_end_is_reported_once_and_a_reader_that_goes_on_does_not_spin(association):
    amf, gnb = association
    amf.send(b"last")
    amf.socket.close()
    assert gnb.receive().data == b"last"
    assert gnb.receive().event == SCTP_SHUTDOWN_EVENT
    began = time.monotonic()
    assert [gnb.receive().data for _ in range(3)] == [b""] * 3
    assert time.monotonic() - began > 0.1


def test_preloaded_it_gives_a_program_sctp_sockets_and_leaves_its_tcp_alone():
    program = """
import socket
for protocol in (socket.IPPROTO_SCTP, socket.IPPROTO_TCP):
    with socket.socket(proto=protocol) as listener, socket.socket(proto=protocol) as caller:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        caller.connect(listener.getsockname())
        caller.shutdown(socket.SHUT_WR)
        print(caller.getsockopt(socket.SOL_SOCKET, socket.SO_PROTOCOL), len(listener.accept()[0].recv(99)))
"""
    preloaded = os.environ | {"LD_PRELOAD": str(preloads.library("sctp_over_tcp"))}
    printed = subprocess.check_output([sys.executable, "-c", program], env=preloaded, text=True, timeout=60)
    over_tcp_with_a_greeting = "6 4"
    plain_tcp = "6 0"
    assert printed.splitlines() == [over_tcp_with_a_greeting, plain_tcp]
