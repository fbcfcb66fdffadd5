"""Stand-ins for the programs in the pods. Needs only the standard library.

A UE's request goes over the radio link to the gNB, and over TCP to the AMF, which calls the NRF. What each saw
comes back as JSON, and ends in the UE's log.
"""

import json
import socket
import sys
import time

REQUEST_BYTES = 1000
REPLY_BYTES = 70_000
READY = "listening"
FINISHED = "finished"

RADIO_PORT = 4997
NGAP_PORT = 38412
SBI_PORT = 7777
HEARTBEAT = 4
HEARTBEAT_ACK = 5
SIGNALLING = 6
# The channels of the radio link.
MIB = 0
SIB1 = 1
DEDICATED = 2
RADIO_HEADER_BYTES = 22


def radio_message(kind, channel=0, content=b""):
    return bytes([0, 0, 0, 0, kind]) + channel.to_bytes(RADIO_HEADER_BYTES - 5, "big") + content


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def serve(address, port, answer):
    with socket.create_server((address, port)) as listener:
        print(READY, flush=True)
        while True:
            connection, _ = listener.accept()
            with connection:
                read_to_end(connection)
                connection.sendall(answer())


def call(address, port, request):
    """Give the reply, and the seconds that connecting took."""
    started = time.monotonic()
    with socket.create_connection((address, port)) as connection:
        connect_s = time.monotonic() - started
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return read_to_end(connection), connect_s


def compute_for(duration_s):
    deadline = time.monotonic() + duration_s
    while time.monotonic() < deadline:
        pass


def nrf(address):
    serve(address, SBI_PORT, lambda: b"r" * REPLY_BYTES)


def amf(address, nrf_address):
    def call_the_nrf():
        try:
            reply, connect_s = call(nrf_address, SBI_PORT, b"q" * REQUEST_BYTES)
        except OSError as error:
            return json.dumps({"error": type(error).__name__}).encode()
        return json.dumps({"reply_bytes": len(reply), "sbi_connect_s": connect_s}).encode()

    serve(address, NGAP_PORT, call_the_nrf)


def gnb(address, amf_address, afterthought_s="0"):
    """After each answer to a UE it may compute for `afterthought_s`, and then call the AMF once more."""
    radio = socket.socket(type=socket.SOCK_DGRAM)
    radio.bind((address, RADIO_PORT))
    print(READY, flush=True)
    while True:
        message, ue = radio.recvfrom(1024)
        if message[4] == HEARTBEAT:
            radio.sendto(radio_message(HEARTBEAT_ACK), ue)
            radio.sendto(radio_message(SIGNALLING, MIB), ue)
            radio.sendto(radio_message(SIGNALLING, SIB1), ue)
            continue
        reply, connect_s = call(amf_address, NGAP_PORT, b"register")
        seen = json.loads(reply) | {"n2_connect_s": connect_s}
        radio.sendto(radio_message(SIGNALLING, DEDICATED, json.dumps(seen).encode()), ue)
        if float(afterthought_s):
            compute_for(float(afterthought_s))
            call(amf_address, NGAP_PORT, b"session is set up")


def ues(gnb_address, count):
    radios = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(int(count))]
    for radio in radios:
        time.sleep(0.02)
        last_arrival_ns = time.monotonic_ns()
        radio.connect((gnb_address, RADIO_PORT))
        radio.send(radio_message(HEARTBEAT))
    for radio in radios:
        for _ in (HEARTBEAT_ACK, MIB, SIB1):
            radio.recv(1024)
    times = {"last_arrival_ns": last_arrival_ns, "released_ns": time.monotonic_ns()}
    for imsi, radio in enumerate(radios):
        radio.send(radio_message(SIGNALLING, DEDICATED))
        seen = json.loads(radio.recv(1024)[RADIO_HEADER_BYTES:])
        print(f"[{imsi}|nas] {FINISHED} {json.dumps(seen | times)}", flush=True)
    time.sleep(3600)


if __name__ == "__main__":
    {"nrf": nrf, "amf": amf, "gnb": gnb, "ues": ues}[sys.argv[1]](*sys.argv[2:])
