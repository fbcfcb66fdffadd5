"""Finding and opening results by the names that users give."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pqlab.errors import PqlabError, unknown_name, warn
from pqlab.registry import entries
from pqlab.results import twins
from pqlab.results.base import Results
from pqlab.results.imported import open_import
from pqlab.results.measured_run import MeasuredRun
from pqlab.store import reader
from pqlab.store.published import published_names, read_published
from pqlab.typed_input import user_path


@dataclass(frozen=True)
class _FoundRun:
    folder: Path
    manifest: dict[str, Any]
    is_finished: bool

    @property
    def started_utc(self) -> str:
        return str(self.manifest["started_utc"])


def load_results(
    place: str | Path, *, intervals: str = "t", calibrate: bool | None = None, traces: bool = True
) -> Results:
    folder, name = user_path(place), str(place).strip().casefold()
    if name in published_names() and not reader.is_run(folder):
        return open_published(name)
    if reader.is_run(folder) and "imported" in reader.read_manifest(folder)[0]:
        return open_import(reader.StoredRun(folder))
    return load_run(folder, intervals=intervals, calibrate=calibrate, traces=traces)


def open_published(name: str) -> Results:
    published = read_published(name)
    opened: Results = pkgutil.resolve_name(entries()[published.study].published)(published)
    return opened


def load_run(
    folder: Path, *, intervals: str = "t", calibrate: bool | None = None, traces: bool = True
) -> MeasuredRun:
    if not reader.is_run(folder):
        nearby = find_runs(folder) or find_runs(folder.parent)
        choices = [*map(str, nearby[-8:]), *published_names()]
        raise PqlabError(
            f"{unknown_name('run', folder, choices)} A run is a folder that holds manifest.json."
        )
    stored = reader.StoredRun(folder)
    if stored.manifest["study"] not in entries():
        raise PqlabError(
            f"{folder} is a run of '{stored.manifest['study']}', which this pqlab lacks. Update it."
        )
    run: MeasuredRun = pkgutil.resolve_name(entries()[stored.manifest["study"]].run)(
        stored, intervals, calibrate, traces
    )
    for warning in run.integrity_warnings():
        warn(warning)
    return run


def find_runs(folder: Path) -> list[Path]:
    """`folder` itself if it is a run, or else the runs directly in it."""
    return [folder] if reader.is_run(folder) else sorted(filter(reader.is_run, folder.glob("*/")))


def places_of(study: str, folders: Iterable[Path]) -> list[str]:
    """What `load_results` can open of one study: each folder's runs, the last first, then the published sets."""
    runs = [
        str(run.folder)
        for folder in folders
        for run in reversed(list(_readable_runs(folder)))
        if run.manifest["study"] == study
    ]
    return runs + [name for name in published_names() if read_published(name).study == study]


def newest_runs(folder: Path) -> dict[str, Path]:
    """For each study, the newest finished run in `folder`; failing that, the newest unfinished one.

    A twin gives way to the 5G run that it belongs to, whose analysis shows them both.
    """
    runs = [run for run in _readable_runs(folder) if run.manifest["study"] in entries()]
    if not runs:
        raise PqlabError(
            f"there is no run in {folder} that pqlab measured. "
            "Give a folder of runs, such as data/reference or data/runs."
        )
    ranked = sorted(runs, key=lambda run: (run.is_finished, run.started_utc, run.folder))
    newest = {run.manifest["study"]: run for run in ranked}
    if "handshakes" in newest:
        newest["handshakes"] = _main_run_of(newest["handshakes"], ranked)
    return {study: newest[study].folder for study in entries() if study in newest}


def lan_counterpart(manifest: Mapping[str, Any], folder: Path) -> Path | None:
    """The newest finished run in `folder` that the same hosts made on a 5G run's grid, without the tunnels."""
    return _newest_twin(manifest, folder, twins.is_lan_twin)


def bssl_counterpart(manifest: Mapping[str, Any], folder: Path) -> Path | None:
    """The newest finished run in `folder` that a 5G run's hosts made over 5G, with bssl at both ends."""
    return _newest_twin(manifest, folder, twins.is_bssl_twin)


def _newest_twin(
    manifest: Mapping[str, Any], folder: Path, is_twin: Callable[[twins.Manifest, twins.Manifest], bool]
) -> Path | None:
    if manifest["path"] != "5g":
        return None
    matches = [run for run in _readable_runs(folder) if run.is_finished and is_twin(run.manifest, manifest)]
    if not matches:
        return None
    return max(matches, key=lambda run: (run.started_utc, run.folder)).folder


def _main_run_of(run: _FoundRun, oldest_first: list[_FoundRun]) -> _FoundRun:
    """The 5G run that a LAN or bssl twin belongs to. Any other run is returned as it is."""
    newest_first = [other for other in reversed(oldest_first) if other.is_finished]
    # A bssl twin has a LAN twin of its own, so it can take both steps to reach the main run.
    for other in newest_first:
        if twins.is_lan_twin(run.manifest, of=other.manifest):
            run = other
            break
    for other in newest_first:
        if twins.is_bssl_twin(run.manifest, of=other.manifest) and not twins.is_hoques_set_up(other.manifest):
            return other
    return run


def _readable_runs(folder: Path) -> Iterator[_FoundRun]:
    for run in find_runs(user_path(folder)):
        try:
            manifest, _ = reader.read_manifest(run)
        except PqlabError as error:
            warn(str(error))
        else:
            yield _FoundRun(run, manifest, reader.count_saved_trials(run) >= manifest["planned_trials"])
