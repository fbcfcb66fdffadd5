"""The libraries that the registration study preloads, each in a Python process of its own."""

import http.server
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.labs import closed_port

from pqlab.studies.registration.schema import TRACES
from pqlab.study.recording import parse_rows
from pqlab.toolchain import preloads

LIBCURL = Path(sys.prefix, "lib", "libcurl.so.4")
REPLY_DELAY_MS = 20

# Gets each URL in turn, through the calls that Open5GS makes.
GET_EACH = """
import ctypes, sys
CURLOPT_URL = 10002
curl = ctypes.CDLL(None)
curl.curl_multi_init.restype = curl.curl_easy_init.restype = ctypes.c_void_p
transfers = ctypes.c_void_p(curl.curl_multi_init())
for url in sys.argv[1:]:
    transfer = ctypes.c_void_p(curl.curl_easy_init())
    curl.curl_easy_setopt(transfer, CURLOPT_URL, url.encode())
    curl.curl_multi_add_handle(transfers, transfer)
    running = ctypes.c_int(1)
    while running.value:
        curl.curl_multi_wait(transfers, None, 0, 10, None)
        curl.curl_multi_perform(transfers, ctypes.byref(running))
    curl.curl_multi_remove_handle(transfers, transfer)
"""
# Sends a message on stream 3 from one socket to another, and reads the notice of the association and then that.
SEND_ONE_MESSAGE = """
import ctypes, socket
library = ctypes.CDLL(None)
listener = socket.socket(proto=socket.IPPROTO_SCTP)
listener.bind(("127.0.0.1", 0))
listener.listen()
gnb = socket.socket(proto=socket.IPPROTO_SCTP)
gnb.connect(listener.getsockname())
amf, _ = listener.accept()
library.sctp_sendmsg(gnb.fileno(), b"foobar", ctypes.c_size_t(6), None, 0, socket.htonl(60), 0, 3, 0, 0)
data, info, flags = (ctypes.create_string_buffer(100) for _ in range(3))
for _ in range(2):
    library.sctp_recvmsg(amf.fileno(), data, ctypes.c_size_t(100), None, None, info, flags)
"""
# Prints how often it slept while it read a clock in a loop, and the last time that it read.
SPIN = """
import collections, itertools, resource, sys, time
clock = getattr(time, sys.argv[1])
before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
(last,) = collections.deque(itertools.islice(iter(clock, None), 20_000), maxlen=1)
print(resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before, last)
"""


class Function(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.callers.add(self.client_address)
        time.sleep(REPLY_DELAY_MS / 1e3)
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def function():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Function) as server:
        server.callers = set()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def libcurl():
    if not LIBCURL.exists():
        pytest.skip("the environment has no libcurl")
    return LIBCURL


def run_with(libraries, script, *arguments, **variables):
    environment = {"LD_PRELOAD": os.pathsep.join(map(str, libraries)), **variables}
    command = [sys.executable, "-IS", "-c", script, *arguments]
    return subprocess.run(
        command, env=environment, check=True, stdout=subprocess.PIPE, text=True, timeout=60
    ).stdout


def traced(library, script, *arguments, **variables):
    """Run a script under `core_trace`, and give the rows of each trace."""
    for name, schema in TRACES.items():
        Path(name).write_text(",".join(schema.names) + "\n")
    Path("begun").touch()
    Path("finished").touch()
    run_with([preloads.library("core_trace"), library], script, *arguments, PQLAB_POD="amf", **variables)
    return {name: parse_rows(Path(name).read_bytes(), schema).to_pylist() for name, schema in TRACES.items()}


@pytest.mark.parametrize(("variables", "connections"), [({}, 1), ({"PQLAB_FRESH": "1"}, 3)])
def test_each_request_is_noted_and_is_fresh_only_if_asked(libcurl, function, variables, connections):
    url = f"http://127.0.0.1:{function.server_port}/nnrf-disc/v1/nf-instances"
    started_ns = time.monotonic_ns()
    rows = traced(libcurl, GET_EACH, *[f"{url}?service-names=a,b"] * 3, **variables)["requests"]
    assert [(row["caller"], row["method"], row["url"], row["status"]) for row in rows] == [
        ("amf", "GET", url, 204)
    ] * 3
    for row in rows:
        assert REPLY_DELAY_MS <= row["latency_ms"] < (row["end_ns"] - started_ns) / 1e6
        assert row["end_ns"] < time.monotonic_ns()
    assert len(function.callers) == connections
    assert Path("begun").stat().st_size == Path("finished").stat().st_size == 3


def test_a_request_without_a_reply_has_the_status_0(libcurl):
    (row,) = traced(libcurl, GET_EACH, f"http://127.0.0.1:{closed_port()}/")["requests"]
    assert row["status"] == 0


def test_an_n2_message_is_noted_alike_at_both_ends_and_a_notice_is_not():
    sent, received = traced(preloads.library("sctp_over_tcp"), SEND_ONE_MESSAGE)["n2_messages"]
    assert (sent.pop("event"), received.pop("event")) == ("sent", "received")
    assert sent.pop("time_ns") < received.pop("time_ns")
    fnv1a_of_foobar = 0xBF9CF968  # From the test vectors of the hash's specification.
    message = {
        "pod": "amf",
        "stream": 3,
        "payload_protocol": 60,
        "message_bytes": 6,
        "checksum": fnv1a_of_foobar,
    }
    assert sent == received == message
    assert Path("begun").stat().st_size == Path("finished").stat().st_size == 1


def test_a_loop_that_only_reads_the_time_of_day_pauses_and_reads_true_times():
    started_ns = time.time_ns()
    sleeps, last_ns = map(int, run_with([preloads.library("no_spinning")], SPIN, "time_ns").split())
    assert sleeps > 100
    assert started_ns < last_ns < time.time_ns()


def test_a_loop_over_another_clock_does_not_pause():
    sleeps, _ = map(int, run_with([preloads.library("no_spinning")], SPIN, "monotonic_ns").split())
    assert sleeps < 100
