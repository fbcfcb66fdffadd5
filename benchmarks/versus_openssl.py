"""One client of the agent against `openssl s_time` and `s_server`, in alternating rounds."""

import contextlib
import os
import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.common import local_lab, one_client, paired_ratio, with_interval
from benchmarks.result import Result
from pqlab.testbed.lab import Lab
from pqlab.testbed.ports import reserved_port
from pqlab.testbed.programs import find_program
from pqlab.tls.analysis.handshake_trials import duration_s
from pqlab.tls.handshake_trial import Credentials, Load, issue_credentials, measure_handshakes

ROUNDS = 9
ROUND_S = 1
"""`s_time` looks at whole seconds, so it goes on for up to one more."""

_SERVER_START_S = 0.3


@dataclass(frozen=True)
class Suite:
    """A suite to compare, and how many times OpenSSL's rate the agent has to reach with it."""

    kem: str
    signature: str
    openssl_group: str
    target: float


SUITES = (
    Suite("X25519", "ECDSA-P-256", openssl_group="X25519", target=2.2),
    Suite("ML-KEM-512", "ML-DSA-44", openssl_group="MLKEM512", target=4.5),
    Suite("ML-KEM-768", "ML-DSA-65", openssl_group="MLKEM768", target=4.5),
    Suite("ML-KEM-1024", "ML-DSA-87", openssl_group="MLKEM1024", target=4.5),
)

# s_time has no option for the group.
_CONFIG = """openssl_conf = init
[init]
ssl_conf = ssl
[ssl]
system_default = tls
[tls]
Groups = {group}
Ciphersuites = TLS_AES_128_GCM_SHA256
MinProtocol = TLSv1.3
"""


def handshake_rates(folder: Path) -> Iterator[Result]:
    """Compare the agent's handshakes a second with OpenSSL's.

    Args:
        folder: An empty folder, for OpenSSL's files.
    """
    with local_lab() as lab:
        for suite in SUITES:
            yield _compare(lab, folder, suite)


def _compare(lab: Lab, folder: Path, suite: Suite) -> Result:
    credentials = issue_credentials(lab, suite.signature)
    _write_openssl_files(folder, suite, credentials)
    load = one_client(suite.kem, suite.signature, ROUND_S)
    agent_rates = []
    openssl_rates = []
    with _openssl_server(folder) as address:
        for _ in range(ROUNDS):
            agent_rates.append(_agent_rate(lab, load, credentials))
            openssl_rates.append(_openssl_rate(folder, address))
    ratio = paired_ratio(agent_rates, openssl_rates)
    detail = f"{with_interval(ratio)}; {median(agent_rates):,.0f}/s against {median(openssl_rates):,.0f}/s"
    measure = f"Handshakes/s over OpenSSL's, {suite.kem} + {suite.signature}"
    return Result(measure, ratio.value, "×", detail, at_least=suite.target)


def _agent_rate(lab: Lab, load: Load, credentials: Credentials) -> float:
    measurement = measure_handshakes(lab, load, credentials)
    completed: int = measurement.tables["attempts"]["outcome"].to_pylist().count("ok")
    return completed / duration_s(measurement.windows, ["client"])


def _write_openssl_files(folder: Path, suite: Suite, credentials: Credentials) -> None:
    (folder / "ca_pem").write_text(credentials.ca_pem)
    (folder / "certificate_pem").write_text(credentials.certificate_pem)
    (folder / "key_pem").write_text(credentials.key_pem)
    (folder / "openssl.cnf").write_text(_CONFIG.format(group=suite.openssl_group))


def _start_openssl(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [find_program("openssl", "Run `make env`."), *arguments],
        cwd=folder,
        env=os.environ | {"OPENSSL_CONF": str(folder / "openssl.cnf")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


@contextlib.contextmanager
def _openssl_server(folder: Path) -> Iterator[str]:
    """Run `s_server` with the agent's certificate and cipher, and without tickets. Yield its address."""
    address = f"127.0.0.1:{reserved_port()}"
    options = ["-cert", "certificate_pem", "-key", "key_pem", "-num_tickets", "0", "-quiet"]
    with _start_openssl(folder, "s_server", "-accept", address, *options) as server:
        try:
            time.sleep(_SERVER_START_S)
            yield address
        finally:
            server.kill()


def _openssl_rate(folder: Path, address: str) -> float:
    """Time `s_time`, which verifies the chain, from its first handshake on. Its own rate is per CPU second."""
    options = ["-new", "-time", str(ROUND_S), "-verify", "1", "-CAfile", "ca_pem"]
    with _start_openssl(folder, "s_time", "-connect", address, *options) as client:
        assert client.stdout is not None
        # It prints a star after each handshake. The rest wait in the pipe, since reading them would take a core.
        while client.stdout.read(1) not in (b"*", b""):
            pass
        started = time.perf_counter()
        status = client.wait()
        elapsed_s = time.perf_counter() - started
        report = client.stdout.read().decode()
    assert status == 0, f"`openssl s_time` failed: {report}"
    connections = int(re.findall(r"(\d+) connections in \d+ real", report)[0])
    return (connections - 1) / elapsed_s
