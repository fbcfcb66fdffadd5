"""Measure the reference runs, one replicate of every run in turn. docs/method/reference-runs.md explains them.

    .conda/bin/python scripts/measure_reference.py FOLDER [--up-to REPLICATE]

The same command again goes on where it stopped, so the replicates can lie hours or days apart.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from pqlab.campaign.runner import PAUSE_AFTER_REPLICATE
from pqlab.store.manifest import is_run
from pqlab.store.reader import is_finished

REPLICATES = 5


@dataclass(frozen=True)
class ReferenceRun:
    """A run's folder, and the arguments of `pqlab run` that measure it."""

    name: str
    study: str
    settings: str
    options: tuple[str, ...] = ()
    blocks: int = 1
    """In each replicate. The runs must stay small, and a replicate tells more than a block does."""


_OVER_5G = ("--testbed", "5g")
_WITHOUT_TUNNELS = (*_OVER_5G, "--path", "lan")
_HOQUES_GRID = "concurrency=[1,4,10,20,40] attempts=3 warmup_attempts=2 min_duration_s=0.03"
_HOQUES_PROGRAMS = (
    "stack=bssl kems=P-256 signatures=ECDSA-P-256 concurrency=[1,40] "
    "attempts=50 min_duration_s=0 warmup_attempts=0"
)
_LOOPBACK = "kems=[P-256,X25519,ML-KEM-512,HQC-128] attempts=3 warmup_attempts=2 min_duration_s=0.1"
_NETWORK = "sweeps=[delay,round_trips,mtu,loss,options,abbasi] attempts=8 min_duration_s=0.03 telemetry=false"
_PRIMITIVES = (
    "implementation=both time_cap_s=2.5 loop_s=0.1 "
    "kems=[X25519,RSA-OAEP-3072,ML-KEM-512,ML-KEM-768,ML-KEM-1024,Kyber512,Kyber768,Kyber1024,HQC-1,HQC-128,"
    "BIKE-L1,BIKE-L3,BIKE-L5,NTRU-HPS-2048-509,NTRU-HPS-2048-677,NTRU-HPS-4096-821,X25519MLKEM768] "
    "signatures=[ECDSA-P-256,ECDSA-P-384,RSA-3072,ML-DSA-44,ML-DSA-65,ML-DSA-87,Dilithium2,Dilithium3,Dilithium5,"
    "Falcon-512,Falcon-1024,SLH-DSA-SHA2-128f]"
)
_SIDECAR = "implementation=both wrapper_cas=[ML-DSA-44,ML-DSA-65,ML-DSA-87]"
_HARNESS = (
    "kems=[X25519MLKEM768,ML-KEM-512,HQC-128] signatures=[ML-DSA-44,SPHINCS+-SHA2-128f-simple] "
    "concurrency=[1,4,20] attempts=4 min_duration_s=0.02"
)
_LOAD = "kems=[X25519,ML-KEM-768,X25519MLKEM768] step_s=0.05 refinements=1"

RUNS = (
    ReferenceRun("handshakes", "handshakes", _LOOPBACK, ("--testbed", "loopback")),
    ReferenceRun("handshakes-lan-bssl", "handshakes", _HOQUES_PROGRAMS, _WITHOUT_TUNNELS),
    ReferenceRun("handshakes-5g-bssl", "handshakes", _HOQUES_PROGRAMS, _OVER_5G),
    ReferenceRun("handshakes-lan", "handshakes", _HOQUES_GRID, _WITHOUT_TUNNELS),
    ReferenceRun("handshakes-5g", "handshakes", _HOQUES_GRID, _OVER_5G),
    ReferenceRun("network", "network", _NETWORK),
    ReferenceRun("network-connections", "network", "sweeps=connections_subset"),
    ReferenceRun("primitives", "primitives", _PRIMITIVES, ("--testbed", "loopback")),
    ReferenceRun("sidecar", "sidecar", _SIDECAR, blocks=2),
    ReferenceRun("registration", "registration", "delay_ms=[0,2] bursts=[1,40]"),
    ReferenceRun("harness", "harness", _HARNESS),
    ReferenceRun("load", "load", _LOAD),
)


def measure(run: ReferenceRun, folder: Path, replicate: int) -> None:
    """Measure a run up to the end of one replicate. A finished run is left as it is."""
    out = folder / run.name
    if is_run(out) and is_finished(out):
        return
    design = f"replicates={REPLICATES} repetitions={run.blocks} replacement_blocks=0"
    command = [str(Path(sys.executable).with_name("pqlab")), "run", run.study, *run.options]
    command += ["--set", f"{design} {run.settings}", "--out", str(out)]
    subprocess.run(command, env=os.environ | {PAUSE_AFTER_REPLICATE: str(replicate)}, check=True)


def main(
    folder: Annotated[Path, typer.Argument(help="Where the runs go.")],
    up_to: Annotated[
        int, typer.Option(min=1, max=REPLICATES, help="The last replicate for now.")
    ] = REPLICATES,
) -> None:
    """Measure the reference runs into a folder."""
    for replicate in range(1, up_to + 1):
        for run in RUNS:
            measure(run, folder, replicate)


if __name__ == "__main__":
    typer.run(main)
