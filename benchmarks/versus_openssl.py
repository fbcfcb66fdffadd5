"""One client of the agent against `openssl s_time` and `s_server`, in alternating rounds."""

import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.common import local_lab, one_client
from benchmarks.result import Result
from pqlab.testbed.lab import Lab
from pqlab.testbed.programs import find_program
from pqlab.tls.analysis.handshake_trials import duration_s
from pqlab.tls.handshake_trial import Credentials, Load, issue_credentials, measure_handshakes

ROUNDS = 7
ROUND_S = 2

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
    Suite("ML-KEM-768", "ML-DSA-65", openssl_group="MLKEM768", target=4.5),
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
    for _ in range(ROUNDS):
        agent_rates.append(_agent_rate(lab, load, credentials))
        openssl_rates.append(_openssl_rate(folder))
    ratios = [ours / theirs for ours, theirs in zip(agent_rates, openssl_rates, strict=True)]
    detail = (
        f"{median(agent_rates):,.0f}/s against {median(openssl_rates):,.0f}/s; "
        f"rounds gave {min(ratios):.2f} to {max(ratios):.2f}"
    )
    measure = f"Handshakes/s over OpenSSL's, {suite.kem} + {suite.signature}"
    return Result(measure, median(ratios), "×", detail, at_least=suite.target)


def _agent_rate(lab: Lab, load: Load, credentials: Credentials) -> float:
    measurement = measure_handshakes(lab, load, credentials)
    completed: int = measurement.tables["attempts"]["outcome"].to_pylist().count("ok")
    return completed / duration_s(measurement.windows, ["client"])


def _write_openssl_files(folder: Path, suite: Suite, credentials: Credentials) -> None:
    (folder / "ca_pem").write_text(credentials.ca_pem)
    (folder / "certificate_pem").write_text(credentials.certificate_pem)
    (folder / "key_pem").write_text(credentials.key_pem)
    (folder / "openssl.cnf").write_text(_CONFIG.format(group=suite.openssl_group))


def _openssl_rate(folder: Path) -> float:
    """Measure OpenSSL with the agent's certificates and cipher, with chain verification, and without tickets."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    openssl = find_program("openssl", "Run `make env`.")
    environment = os.environ | {"OPENSSL_CONF": str(folder / "openssl.cnf")}
    serve = ["-accept", address, "-cert", "certificate_pem", "-key", "key_pem", "-num_tickets", "0", "-quiet"]
    dial = ["-connect", address, "-new", "-time", str(ROUND_S), "-verify", "1", "-CAfile", "ca_pem"]
    with subprocess.Popen(
        [openssl, "s_server", *serve],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            time.sleep(_SERVER_START_S)
            started = time.perf_counter()
            client = subprocess.run(
                [openssl, "s_time", *dial],
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
                check=True,
            )
            elapsed_s = time.perf_counter() - started  # The rate that s_time prints is per CPU second.
        finally:
            server.kill()
    connections = int(re.findall(r"(\d+) connections in \d+ real", client.stdout)[0])
    return connections / elapsed_s
