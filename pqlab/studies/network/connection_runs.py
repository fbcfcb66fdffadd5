"""Which network runs in a folder the paper uses. The sweep `connections` is slow, and so is often a run of its own."""

from collections.abc import Sequence
from pathlib import Path

from pqlab.results import catalogue
from pqlab.results.found_run import FoundRun
from pqlab.store.manifest import MeasuredManifest, read_manifest
from pqlab.studies.network.connection_sweeps import CONNECTION_SWEEPS


def main_run_of(newest: FoundRun, oldest_first: Sequence[FoundRun]) -> FoundRun:
    """Find the newest run that is more than a sweep of connections. An unfinished run displaces no finished one."""
    for run in reversed(oldest_first):
        is_ordinary = any(name not in CONNECTION_SWEEPS for name in run.manifest.parameters["sweeps"])
        if is_ordinary and run.is_finished == newest.is_finished:
            return run
    return newest


def find_run_with_replies(main_run: Path) -> Path | None:
    """Give the main run if it has replies, or else the newest finished network run beside it that has."""
    manifest = read_manifest(main_run).record
    assert isinstance(manifest, MeasuredManifest)
    if _has_replies(manifest):
        return main_run
    beside = [run for run in catalogue.measured_runs(main_run.parent) if run.manifest.study == manifest.study]
    candidates = [run for run in beside if run.is_finished and _has_replies(run.manifest)]
    if not candidates:
        return None
    return max(candidates, key=lambda run: (run.manifest.recency, run.folder)).folder


def _has_replies(manifest: MeasuredManifest) -> bool:
    # An older run lacks the parameter.
    reply_sizes = manifest.parameters.get("response_bytes") or []
    return any(name in CONNECTION_SWEEPS for name in manifest.parameters["sweeps"]) or any(reply_sizes)
