"""The sidecars' SCTP side, between a stand-in gNB and a stand-in AMF.

These need a kernel with SCTP, so tests/agent/test_sidecar_sctp.py runs them in User-Mode Linux.
"""

import contextlib
import ctypes
import os
import random
import signal
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import pytest
from support.sidecars import Sidecar, Upstream, issue, read_to_end

AGENT = os.environ["PQLAB_TEST_AGENT"]
CORE_TRACE = os.environ["PQLAB_TEST_CORE_TRACE"]
SCTP_OVER_TCP = os.environ["PQLAB_TEST_SCTP_OVER_TCP"]

PATIENCE_S = 60
LONGEST_MESSAGE_BYTES = 128 * 1024
STREAMS = 30
NGAP = 60
HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
HTTP2_SETTINGS = b"\0\0\0\x04\0\0\0\0\0"
REMEDY = "give --sctp to both sidecars"

# From <linux/sctp.h>.
SCTP_INITMSG = 2
SCTP_NODELAY = 3
SCTP_STATUS = 14
SCTP_RECVRCVINFO = 32
SCTP_SNDINFO = 2
MSG_NOTIFICATION = 0x8000


class Message(NamedTuple):
    data: bytes
    stream: int = 0
    payload_protocol: int = NGAP


@dataclass
class Association:
    gnb: socket.socket
    amf: socket.socket
    client: Sidecar
    server: Sidecar

    def ends_from(self, name):
        """Give the end with that name, and then the other."""
        return (self.gnb, self.amf) if name == "gnb" else (self.amf, self.gnb)


class Network:
    """Makes sockets and sidecars, which the ExitStack `opened` ends."""

    def __init__(self, certificates, opened):
        self.certificates = certificates
        self.opened = opened

    def sctp_socket(self, outbound=STREAMS, inbound=STREAMS):
        made = self.opened.enter_context(
            socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP)
        )
        made.setsockopt(socket.IPPROTO_SCTP, SCTP_INITMSG, struct.pack("4H", outbound, inbound, 0, 0))
        made.setsockopt(socket.IPPROTO_SCTP, SCTP_NODELAY, 1)
        made.setsockopt(socket.IPPROTO_SCTP, SCTP_RECVRCVINFO, 1)
        made.settimeout(PATIENCE_S)
        return made

    def amf_listener(self, **streams):
        listener = self.sctp_socket(**streams)
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        return listener

    def sidecars(self, amf_port, client_options=("--sctp",), server_options=("--sctp",)):
        server = Sidecar(AGENT, "server", self.certificates, "amf", amf_port, *server_options)
        self.opened.enter_context(server)
        client = Sidecar(
            AGENT, "client", self.certificates, "gnb", server.port, "--peer", "amf", *client_options
        )
        self.opened.enter_context(client)
        return client, server

    def gnb(self, client, **streams):
        gnb = self.sctp_socket(**streams)
        gnb.connect(("127.0.0.1", client.port))
        return gnb

    def accept(self, listener):
        amf, _ = listener.accept()
        amf.settimeout(PATIENCE_S)
        return self.opened.enter_context(amf)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return issue(AGENT, tmp_path_factory.mktemp("n2") / "certificates", "amf", "gnb")


@pytest.fixture
def network(certificates):
    with contextlib.ExitStack() as opened:
        yield Network(certificates, opened)


@pytest.fixture
def association(network):
    listener = network.amf_listener()
    client, server = network.sidecars(port_of(listener))
    gnb = network.gnb(client)
    amf = network.accept(listener)
    for sender, receiver in ((gnb, amf), (amf, gnb)):
        send(sender, Message(b"NG Setup"))
        assert receive(receiver) == Message(b"NG Setup")
    return Association(gnb, amf, client, server)


def port_of(listener):
    return listener.getsockname()[1]


def send(end, message):
    # struct sctp_sndinfo: stream, flags, protocol, context, association.
    info = struct.pack("HHIIi", message.stream, 0, socket.htonl(message.payload_protocol), 0, 0)
    end.sendmsg([message.data], [(socket.IPPROTO_SCTP, SCTP_SNDINFO, info)])


def send_all(end, messages):
    for message in messages:
        send(end, message)


def receive(end):
    """Read one whole message. `None` after a shutdown."""
    data = b""
    while True:
        part, ancillary, flags, _ = end.recvmsg(65536, 256)
        if not part:
            return None
        data += part
        if flags & socket.MSG_EOR:
            ((_, _, info),) = ancillary
            # struct sctp_rcvinfo begins: stream, sequence number, flags, protocol.
            stream, _, _, protocol = struct.unpack_from("HHHI", info)
            return Message(data, stream, socket.ntohl(protocol))


def receive_many(end, count):
    return [receive(end) for _ in range(count)]


def streams_of(end):
    inbound, outbound = struct.unpack_from("2H", end.getsockopt(socket.IPPROTO_SCTP, SCTP_STATUS, 256), 16)
    return {"outbound": outbound, "inbound": inbound}


def burst(seed, count=600):
    chance = random.Random(seed)
    sizes = [1, 16_384, 16_385, 65_536, 70_000, LONGEST_MESSAGE_BYTES]
    sizes += [round(2 ** chance.uniform(0, 16.5)) for _ in range(count - len(sizes))]
    chance.shuffle(sizes)
    return [
        Message(chance.randbytes(size), chance.randrange(STREAMS), chance.getrandbits(32)) for size in sizes
    ]


def by_stream(messages):
    """Keep the order within each stream, which is the only one that SCTP promises."""
    return sorted(messages, key=lambda message: message.stream)


def assert_aborted(end):
    with pytest.raises(ConnectionResetError):
        receive(end)


def complaint_of(sidecar):
    assert sum(sidecar.failures().values()) == 1
    return sidecar.process.stderr.readline()


def test_bursts_both_ways_at_once_arrive_whole_on_their_streams_and_in_order(association):
    uplink = burst(seed=1)
    downlink = burst(seed=2)
    with ThreadPoolExecutor(4) as threads:
        threads.submit(send_all, association.gnb, uplink)
        threads.submit(send_all, association.amf, downlink)
        at_the_amf = threads.submit(receive_many, association.amf, len(uplink))
        at_the_gnb = threads.submit(receive_many, association.gnb, len(downlink))
        assert by_stream(at_the_amf.result()) == by_stream(uplink)
        assert by_stream(at_the_gnb.result()) == by_stream(downlink)
    assert association.server.metrics()["handshakes_total"] == 1


@pytest.mark.parametrize("stopped", ["client", "server"])
@pytest.mark.parametrize("name", ["gnb", "amf"])
def test_messages_that_queue_behind_a_stopped_sidecar_stay_apart(association, name, stopped):
    sender, receiver = association.ends_from(name)
    messages = [Message(bytes([number]) * number, number % STREAMS, number) for number in range(1, 101)]
    process = getattr(association, stopped).process
    process.send_signal(signal.SIGSTOP)
    try:
        send_all(sender, messages)
    finally:
        process.send_signal(signal.SIGCONT)
    assert by_stream(receive_many(receiver, len(messages))) == by_stream(messages)


@pytest.mark.parametrize("way", ["close", "shutdown"])
@pytest.mark.parametrize("name", ["gnb", "amf"])
def test_a_shutdown_follows_the_last_message_and_is_no_failure(association, name, way):
    sender, receiver = association.ends_from(name)
    messages = burst(seed=3, count=100)
    with ThreadPoolExecutor(1) as threads:
        arrived = threads.submit(receive_many, receiver, len(messages) + 1)
        send_all(sender, messages)
        if way == "close":
            sender.close()
        else:
            sender.shutdown(socket.SHUT_WR)
        *before_the_end, end = arrived.result()
    assert (by_stream(before_the_end), end) == (by_stream(messages), None)
    assert association.client.failures() == {}
    assert association.server.failures() == {}


@pytest.mark.parametrize("name", ["gnb", "amf"])
def test_an_abort_is_passed_on(association, name):
    aborting, other = association.ends_from(name)
    aborting.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    aborting.close()
    assert_aborted(other)
    assert association.client.failures() == {"broken": 1}
    assert association.server.failures() == {"broken": 1}


@pytest.mark.parametrize("killed", ["client", "server"])
def test_a_killed_sidecar_aborts_both_ends(association, killed):
    getattr(association, killed).process.kill()
    assert_aborted(association.gnb)
    assert_aborted(association.amf)


def test_a_message_that_is_too_long_aborts_and_no_part_of_it_arrives(association):
    send(association.gnb, Message(bytes(LONGEST_MESSAGE_BYTES + 1)))
    assert_aborted(association.amf)
    assert "an SCTP message of over 131072 bytes" in complaint_of(association.client)


def test_the_amf_is_offered_the_streams_of_the_gnb(network):
    listener = network.amf_listener(outbound=100, inbound=100)
    client, _ = network.sidecars(port_of(listener))
    gnb = network.gnb(client, outbound=4, inbound=8)
    assert streams_of(gnb) == {"outbound": 4, "inbound": 8}
    assert streams_of(network.accept(listener)) == {"outbound": 8, "inbound": 4}


def test_an_amf_with_fewer_streams_gives_a_remedy_that_works(network):
    listener = network.amf_listener(inbound=5)
    client, server = network.sidecars(port_of(listener))
    assert_aborted(network.gnb(client))
    assert "takes 5 streams, and the caller has 30; give the client sidecar --streams 5" in complaint_of(
        server
    )

    listener = network.amf_listener(inbound=5)
    client, _ = network.sidecars(port_of(listener), client_options=["--sctp", "--streams", "5"])
    gnb = network.gnb(client)
    assert streams_of(gnb)["outbound"] == 5
    send(gnb, Message(b"last stream", stream=4))
    assert receive(network.accept(listener)) == Message(b"last stream", stream=4)


def test_without_an_amf_the_gnb_is_aborted(network):
    with network.amf_listener() as listener:
        port = port_of(listener)
    client, server = network.sidecars(port)
    assert_aborted(network.gnb(client))
    assert server.failures() == {"unreachable": 1}


@pytest.mark.parametrize("request_bytes", [HTTP2_PREFACE, b"\0\x02\0\x02 and any other bytes"])
def test_tcp_sent_to_an_sctp_server_sidecar_brings_the_amf_no_message(network, request_bytes):
    listener = network.amf_listener()
    client, server = network.sidecars(port_of(listener), client_options=[])
    with client.dial() as caller:
        caller.sendall(request_bytes)
        with pytest.raises(ConnectionResetError):
            read_to_end(caller)
    assert REMEDY in complaint_of(server)
    listener.setblocking(False)
    with contextlib.suppress(BlockingIOError, ConnectionResetError):
        assert receive(network.accept(listener)) is None


def test_a_gnb_whose_server_sidecar_lacks_the_option_is_aborted(network):
    def serve_http2(connection):
        connection.sendall(HTTP2_SETTINGS)
        read_to_end(connection)

    with Upstream(serve_http2) as function:
        client, _ = network.sidecars(function.port, server_options=[])
        assert_aborted(network.gnb(client))
        assert REMEDY in complaint_of(client)


def test_a_gnb_with_sctp_over_tcp_needs_only_a_tcp_route(network):
    library = ctypes.CDLL(SCTP_OVER_TCP, os.RTLD_DEEPBIND)
    listener = network.amf_listener()
    client, server = network.sidecars(port_of(listener), client_options=[])
    gnb = library.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP)
    address = struct.pack("HH4s8x", socket.AF_INET, socket.htons(client.port), socket.inet_aton("127.0.0.1"))
    assert library.connect(gnb, address, len(address)) == 0
    amf = network.accept(listener)

    def receive_at_the_gnb():
        data = ctypes.create_string_buffer(LONGEST_MESSAGE_BYTES)
        info = ctypes.create_string_buffer(32)
        flags = ctypes.c_int()
        length = library.sctp_recvmsg(
            gnb, data, ctypes.c_size_t(len(data)), None, None, info, ctypes.byref(flags)
        )
        stream, protocol = struct.unpack_from("H6xI", info)
        return Message(data.raw[:length], stream, socket.ntohl(protocol)), flags.value

    _, flags = receive_at_the_gnb()
    assert flags & MSG_NOTIFICATION
    for message in (Message(b"x", stream=9), Message(random.Random(4).randbytes(70_000), 3, 0x01020304)):
        length = ctypes.c_size_t(len(message.data))
        protocol = ctypes.c_uint32(socket.htonl(message.payload_protocol))
        library.sctp_sendmsg(gnb, message.data, length, None, 0, protocol, 0, message.stream, 0, 0)
        assert receive(amf) == message
        send(amf, message)
        assert receive_at_the_gnb() == (message, socket.MSG_EOR)

    os.close(gnb)
    assert receive(amf) is None
    assert server.failures() == {}


def test_a_message_that_meets_a_shutdown_is_a_failure(association):
    association.client.process.send_signal(signal.SIGSTOP)
    try:
        association.gnb.close()
        send(association.amf, Message(b"too late"))
        time.sleep(0.5)  # For both to reach the stopped sidecar.
    finally:
        association.client.process.send_signal(signal.SIGCONT)
    assert association.client.failures() == {"broken": 1}


def test_the_tracing_library_switches_nodelay_on_for_a_sender(tmp_path):
    with socket.socket(proto=socket.IPPROTO_SCTP) as gnb:
        assert not gnb.getsockopt(socket.IPPROTO_SCTP, SCTP_NODELAY)
        script = (
            f"import ctypes; ctypes.CDLL(None).sctp_sendmsg({gnb.fileno()}, b'x', 1, None, 0, 0, 0, 0, 0, 0)"
        )
        # The second library stands in for libsctp, and leaves the options of an inherited socket to the kernel.
        environment = {"LD_PRELOAD": f"{CORE_TRACE}:{SCTP_OVER_TCP}"}
        command = [sys.executable, "-IS", "-c", script]
        subprocess.run(
            command, env=environment, cwd=tmp_path, pass_fds=[gnb.fileno()], check=True, timeout=60
        )
        assert gnb.getsockopt(socket.IPPROTO_SCTP, SCTP_NODELAY)
