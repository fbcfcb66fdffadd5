"""One client of the agent against `openssl s_time` and `s_server`, in alternating rounds."""

import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.engine import local_lab
from benchmarks.result import Result
from pqlab.testbed.lab import Lab
from pqlab.testbed.programs import find_program
from pqlab.tls.analysis.handshake_trials import duration_s
from pqlab.tls.handshake_trial import Credentials, Load, issue_credentials, measure_handshakes

ROUNDS, ROUND_S = 7, 2
SUITES = (("X25519", "ECDSA-P-256", "X25519", 2.2), ("ML-KEM-768", "ML-DSA-65", "MLKEM768", 4.5))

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
    with local_lab() as lab:
        for kem, signature, group, target in SUITES:
            credentials = issue_credentials(lab, signature)
            load = Load(
                kem, signature, 1, attempts=1, timeout_s=5, min_duration_s=ROUND_S, warmup_attempts=20
            )
            rounds = [
                (_agent_rate(lab, load, credentials), _openssl_rate(folder, group, credentials))
                for _ in range(ROUNDS)
            ]
            ratios = [ours / theirs for ours, theirs in rounds]
            ours, theirs = map(median, zip(*rounds, strict=True))
            detail = (
                f"{ours:,.0f}/s against {theirs:,.0f}/s; rounds gave {min(ratios):.2f} to {max(ratios):.2f}"
            )
            yield Result(
                f"Handshakes/s over OpenSSL's, {kem} + {signature}",
                median(ratios),
                "×",
                detail,
                at_least=target,
            )


def _agent_rate(lab: Lab, load: Load, credentials: Credentials) -> float:
    measurement = measure_handshakes(lab, load, credentials)
    completed = measurement.tables["attempts"]["outcome"].to_pylist().count("ok")
    return completed / duration_s(measurement.windows, ["client"])


def _openssl_rate(folder: Path, group: str, credentials: Credentials) -> float:
    """The same certificates and cipher, chain verification on, and no tickets."""
    files = {name: getattr(credentials, name) for name in ("ca_pem", "certificate_pem", "key_pem")}
    for name, text in (files | {"openssl.cnf": _CONFIG.format(group=group)}).items():
        (folder / name).write_text(text)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    openssl, address = find_program("openssl", "Run `make env`."), f"127.0.0.1:{port}"
    environment = os.environ | {"OPENSSL_CONF": str(folder / "openssl.cnf")}
    serve = ["-accept", address, "-cert", "certificate_pem", "-key", "key_pem", "-num_tickets", "0", "-quiet"]
    dial = ["-connect", address, "-new", "-time", str(ROUND_S), "-verify", "1", "-CAfile", "ca_pem"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [openssl, "s_server", *serve],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
    ) as server:
        try:
            time.sleep(0.3)
            started = time.perf_counter()
            client = subprocess.run(
                [openssl, "s_time", *dial],
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
                check=True,
            )
            elapsed_s = time.perf_counter() - started  # Its own rate is per CPU second.
        finally:
            server.kill()
    return int(re.findall(r"(\d+) connections in \d+ real", client.stdout)[0]) / elapsed_s
