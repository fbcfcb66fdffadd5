"""Send messages from a stand-in gNB, over the bridges and the sidecars, to a stand-in AMF and back.

It needs a kernel with SCTP, so a test runs it in User-Mode Linux. What arrived goes into `report.json`.
"""

import contextlib
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from sidecars import PATIENCE_S, pair

GNB_BRIDGE_PORT = 38412
AMF_BRIDGE_PORT = 38413
AMF_PORT = 38414
NGAP_PROTOCOL = 60
POLL_S = 0.1

# From <linux/sctp.h>.
SOL_SCTP = 132
SCTP_SNDINFO = 2
SCTP_RCVINFO = 3
SCTP_RECVRCVINFO = 32


def main(agent, certificates, script, socat, *messages):
    with contextlib.ExitStack() as running:

        def start_bridge(end, listen_port, connect_port):
            command = ["sh", script, end, f"127.0.0.1:{listen_port}", f"127.0.0.1:{connect_port}"]
            bridge = subprocess.Popen(command, env=os.environ | {"SOCAT": socat})
            running.callback(bridge.terminate)

        listener = running.enter_context(sctp_socket())
        listener.bind(("127.0.0.1", AMF_PORT))
        listener.listen()
        sidecars = pair(agent, certificates, AMF_BRIDGE_PORT, "--timeout-s", PATIENCE_S)
        client, server = running.enter_context(sidecars)
        start_bridge("amf", AMF_BRIDGE_PORT, AMF_PORT)
        await_tcp_listener(AMF_BRIDGE_PORT)
        start_bridge("gnb", GNB_BRIDGE_PORT, client.port)

        gnb = running.enter_context(dial_sctp(GNB_BRIDGE_PORT))
        amf, _ = listener.accept()
        running.enter_context(amf)
        amf.settimeout(PATIENCE_S)

        report = {}
        report["seen"] = send_there_and_back(gnb, amf, messages)
        report["queued"] = send_two_while_stopped(gnb, amf, server.process)
        gnb.close()
        report["ended"] = amf.recv(1) == b""
        report["handshakes"] = server.metrics()["handshakes_total"]
        Path("report.json").write_text(json.dumps(report))


def send_there_and_back(gnb, amf, messages):
    """Send each message, given in hex, in both directions on stream 1, and list what arrives."""
    seen = []
    for message in messages:
        for sender, receiver in ((gnb, amf), (amf, gnb)):
            send(sender, bytes.fromhex(message), stream=1)
            seen.append(receive(receiver))
    return seen


def send_two_while_stopped(gnb, amf, sidecar_process):
    """Let two messages queue in TCP, which has no boundaries, and give the first message that then arrives."""
    sidecar_process.send_signal(signal.SIGSTOP)
    for message in (b"one", b"two"):
        send(gnb, message, stream=0)
        time.sleep(0.5)
    sidecar_process.send_signal(signal.SIGCONT)
    return receive(amf)["message"]


def sctp_socket():
    made = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP)
    made.setsockopt(SOL_SCTP, SCTP_RECVRCVINFO, 1)
    made.settimeout(PATIENCE_S)
    return made


def send(end, message, stream):
    # struct sctp_sndinfo: stream, flags, protocol, context, association.
    info = struct.pack("HHIIi", stream, 0, socket.htonl(NGAP_PROTOCOL), 0, 0)
    end.sendmsg([message], [(SOL_SCTP, SCTP_SNDINFO, info)])


def receive(end):
    message, ancillary, _, _ = end.recvmsg(65536, 256)
    ((_, kind, info),) = ancillary
    assert kind == SCTP_RCVINFO
    # struct sctp_rcvinfo begins: stream, sequence number, flags, protocol.
    stream, _, _, protocol = struct.unpack_from("HHHI", info)
    return {"message": message.hex(), "stream": stream, "protocol": socket.ntohl(protocol)}


def await_tcp_listener(port):
    """Watch the kernel's list of sockets, since a trial connection would reach the AMF as an association."""
    deadline = time.monotonic() + PATIENCE_S
    while f":{port:04X} " not in Path("/proc/net/tcp").read_text():
        assert time.monotonic() < deadline, f"nothing listens on TCP port {port}"
        time.sleep(POLL_S)


def dial_sctp(port):
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        end = sctp_socket()
        if end.connect_ex(("127.0.0.1", port)) == 0:
            return end
        end.close()
        time.sleep(POLL_S)
    raise TimeoutError(f"nothing listens on SCTP port {port}")


if __name__ == "__main__":
    main(*sys.argv[1:])
