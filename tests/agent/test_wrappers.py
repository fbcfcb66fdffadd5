"""The two REST wrappers, and sidecars that call them."""

import base64
import contextlib
import http.client
import http.server
import json
import threading
from collections import Counter

import pytest
from support.agent import Agent
from support.commands import wait_until
from support.sidecars import PATIENCE_S, Sidecar, Upstream, echo, issue, round_trip

from pqlab.studies.sidecar.wrappers import calls_needed
from pqlab.tls.sidecars.credentials import Suite
from pqlab.toolchain.cargo import agent_binary

PAPERS = Suite("ML-KEM-768", "ML-DSA-65", "ML-DSA-87")


class Wrapper(Agent):
    def __init__(self, service, **fields):
        super().__init__("wrapper", service=service, listen="127.0.0.1:0", **fields)
        self.port = self.expect("ready")["port"]
        self.send("start")
        self.expect("started")

    def calls(self):
        self.send("stop")
        return Counter(self.expect("done")["lifetime_calls"])


class WrappedSidecar(Agent):
    """The AMF's client sidecar or the NRF's server sidecar. Without `ports` it does its own cryptography."""

    dial = Sidecar.dial

    def __init__(self, side, folder, suite, connect_port, ports, timeout_s=PATIENCE_S):
        name = "amf" if side == "client" else "nrf"
        tls = {
            "kem": suite.kem,
            "signature": suite.signature,
            "ca_signature": suite.ca,
            "ca_pem": (folder / "ca.pem").read_text(),
            "certificate_pem": (folder / f"{name}.pem").read_text(),
            "key_pem": (folder / f"{name}.key").read_text(),
        }
        route = {"side": side, "listen": "127.0.0.1:0", "connect": f"127.0.0.1:{connect_port}"}
        route |= {"peer": "nrf"} if side == "client" else {"allow": ["amf"]}
        settings = {"tls": tls, "routes": [route], "timeout_s": timeout_s, "most_connections": 100}
        addresses = {service: f"127.0.0.1:{port}" for service, port in ports.items()}
        super().__init__("sidecar", settings=settings, wrappers=addresses or None)
        (self.port,) = self.expect("ready")["ports"]
        self.send("start")
        self.expect("started")

    def report(self):
        self.send("stop")
        return self.expect("done")


class FaultyWrapper(http.server.ThreadingHTTPServer):
    """Passes each call to a real wrapper, and its reply through `alter(path, reply)`."""

    def __init__(self, real_port, alter):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                _, reply = post(real_port, self.path, self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps(alter(self.path, reply)).encode()
                with contextlib.suppress(OSError):
                    self.send_response(200)
                    self.end_headers()
                    self.wfile.write(body)

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def post(port, path, body, method="POST", headers=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, json.load(response)


def certify(folder, suite):
    options = ["--signature", suite.signature, "--ca-signature", suite.ca]
    return issue(agent_binary(), folder / "pki", "amf", "nrf", *options)


def assert_cut_off(client):
    with pytest.raises((ConnectionResetError, BrokenPipeError)), client.dial() as connection:
        connection.sendall(b"secret")
        connection.recv(1)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return certify(tmp_path_factory.mktemp("issued"), PAPERS)


@pytest.fixture
def ports():
    with Wrapper("kem") as kem, Wrapper("sign") as sign:
        yield {"kem": kem.port, "sign": sign.port}


@contextlib.contextmanager
def wrapped_pair(certificates, ports, serve=echo, timeout_s=PATIENCE_S):
    with (
        Upstream(serve) as upstream,
        WrappedSidecar("server", certificates, PAPERS, upstream.port, ports) as server,
        WrappedSidecar("client", certificates, PAPERS, server.port, ports, timeout_s) as client,
    ):
        yield client, server, upstream


@pytest.mark.parametrize("side", ["client", "server"])
@pytest.mark.parametrize(
    ("suite", "calls_of_both_sides"),
    [
        (PAPERS, 9),
        (Suite("X25519MLKEM768", "ECDSA-P-256", "ML-DSA-44"), 5),
        (Suite("X25519", "Falcon-512", "ECDSA-P-256"), 4),
    ],
)
def test_a_wrapped_sidecar_speaks_with_an_ordinary_one(tmp_path, suite, calls_of_both_sides, side):
    folder = certify(tmp_path, suite)
    kem_option = ["--kem", suite.kem]
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        kem = enter(Wrapper("kem", implementation="portable"))
        sign = enter(Wrapper("sign", implementation="portable"))
        ports = {"kem": kem.port, "sign": sign.port}
        upstream = enter(Upstream(echo))
        if side == "client":
            server = enter(Sidecar(agent_binary(), "server", folder, "nrf", upstream.port, *kem_option))
            client = enter(WrappedSidecar("client", folder, suite, server.port, ports))
        else:
            server = enter(WrappedSidecar("server", folder, suite, upstream.port, ports))
            options = ["--peer", "nrf", *kem_option]
            client = enter(Sidecar(agent_binary(), "client", folder, "amf", server.port, *options))
        for _ in range(3):
            assert round_trip(client) == b"hello"
        served = kem.calls() + sign.calls()
    assert served == calls_needed(suite, **{"as_client": 0, "as_server": 0, f"as_{side}": 3})
    assert calls_needed(suite, as_client=1, as_server=1).total() == calls_of_both_sides


@pytest.mark.parametrize("service", ["kem", "sign"])
def test_no_handshake_completes_while_a_wrapper_is_down(certificates, ports, service):
    with Wrapper(service) as doomed, wrapped_pair(certificates, ports | {service: doomed.port}) as running:
        client, _, upstream = running
        assert round_trip(client) == b"hello"
        doomed.send("end")
        doomed.process.wait(PATIENCE_S)
        for _ in range(2):  # On the connection that was kept, and on a new one.
            assert_cut_off(client)
        assert len(upstream.accepted) == 1


def with_a_bit_flipped(text):
    first, *rest = base64.b64decode(text)
    return base64.b64encode(bytes([first ^ 1, *rest])).decode()


@pytest.mark.parametrize(
    ("service", "path", "lie"),
    [
        ("kem", "/keygen", lambda keys: keys | {"public_key": ""}),
        ("kem", "/encapsulate", lambda made: made | {"ciphertext": with_a_bit_flipped(made["ciphertext"])}),
        ("kem", "/decapsulate", with_a_bit_flipped),
        ("sign", "/sign", with_a_bit_flipped),
        ("sign", "/verify", lambda _: False),
        ("sign", "/verify", lambda _: "true"),
    ],
)
def test_a_wrong_answer_fails_the_handshake(certificates, ports, service, path, lie):
    is_lying = threading.Event()

    def alter(asked, reply):
        if is_lying.is_set() and asked == path:
            return reply | {"result": lie(reply["result"])}
        return reply

    with (
        FaultyWrapper(ports[service], alter) as faulty,
        wrapped_pair(certificates, ports | {service: faulty.server_port}) as (client, _, upstream),
    ):
        assert round_trip(client) == b"hello"
        is_lying.set()
        assert_cut_off(client)
        assert len(upstream.accepted) == 1


def test_a_hung_wrapper_stalls_no_open_connection(certificates, ports):
    is_hung = threading.Event()
    released = threading.Event()
    waiting = []

    def hang(path, reply):
        if is_hung.is_set():
            waiting.append(path)
            released.wait(PATIENCE_S)
        return reply

    with (
        FaultyWrapper(ports["kem"], hang) as faulty,
        wrapped_pair(certificates, ports | {"kem": faulty.server_port}) as (client, _, _),
        contextlib.ExitStack() as stack,
    ):
        stack.callback(released.set)
        established = stack.enter_context(client.dial())
        established.sendall(b"1")
        assert established.recv(1) == b"1"
        is_hung.set()
        for count in range(1, 41):  # More than the sidecar has threads.
            stack.enter_context(client.dial())
            wait_until(lambda count=count: len(waiting) == count, "the call has reached the wrapper")
        established.sendall(b"2")
        assert established.recv(1) == b"2"
        assert client.report()["failures"] == 0


def test_a_call_to_a_hung_wrapper_times_out(certificates, ports):
    released = threading.Event()
    with (
        Upstream(lambda _: released.wait(2 * PATIENCE_S)) as silent,
        wrapped_pair(certificates, ports | {"kem": silent.port}, timeout_s=0.2) as (client, _, _),
    ):
        assert_cut_off(client)
        released.set()


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_clock_has_its_parts_and_leaves_out_the_functions_time(certificates, ports, is_wrapped):
    function_s = 1

    def answer_slowly(connection):
        threading.Event().wait(function_s)
        echo(connection)

    with wrapped_pair(certificates, ports if is_wrapped else {}, answer_slowly) as (client, server, _):
        assert round_trip(client) == b"hello"
        reports = [client.report(), server.report()]
    assert [report["wrapper_calls"] for report in reports] == ([5, 4] if is_wrapped else [0, 0])
    for report in reports:
        assert report["cryptography_ms"] > 0
        assert (report["wrapper_calls_ms"] > 0) == is_wrapped
        assert report["cryptography_ms"] + report["wrapper_calls_ms"] < report["clock_ms"] < 1000 * function_s


def test_a_wrapper_listens_on_loopback_only():
    # The address is reserved for documentation, so no host could listen at it if the check were missing.
    with Agent("wrapper", service="sign", listen="192.0.2.1:0") as wrapper:
        assert "sees private keys" in wrapper.expect("error")["message"]


def test_a_sidecar_refuses_a_wrapper_on_another_host():
    settings = {"tls": {"kem": "", "signature": ""}, "routes": [], "timeout_s": 1, "most_connections": 1}
    with Agent(
        "sidecar", settings=settings, wrappers={"kem": "127.0.0.1:1", "sign": "192.0.2.1:1"}
    ) as sidecar:
        assert "sees private keys" in sidecar.expect("error")["message"]


def test_a_wrapper_names_what_is_wrong_with_a_request_and_goes_on(ports):
    def ask(service, path, **fields):
        return post(ports[service], path, json.dumps(fields))

    assert ask("kem", "/sign")[0] == 404
    assert post(ports["kem"], "/keygen", None, method="GET")[0] == 405
    assert post(ports["kem"], "/keygen", None, headers={"Content-Length": str(2**20 + 1)})[0] == 413
    assert post(ports["kem"], "/keygen", "{")[0] == 400
    assert ask("kem", "/keygen", algorithm="X25519") == (400, {"error": "X25519 is classical or a hybrid"})
    assert ask("kem", "/encapsulate", algorithm="ML-KEM-768", public_key="not base64")[0] == 400
    assert ask("kem", "/decapsulate", algorithm="ML-KEM-768", secret_key="AAAA", ciphertext="")[0] == 400
    assert ask("sign", "/sign", algorithm="ML-DSA-65", secret_key="AAAA", message="")[0] == 400
    status, reply = ask("kem", "/keygen", algorithm="ML-KEM-768")
    assert status == 200
    assert len(base64.b64decode(reply["result"]["public_key"])) == 1184
