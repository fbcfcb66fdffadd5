"""Finding and opening results by the names that users give."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pqlab.errors import PqlabError, unknown_name, warn
from pqlab.registry import entries
from pqlab.results.base import Results
from pqlab.results.harness_words import harness_of
from pqlab.results.imported import open_import
from pqlab.results.measured_run import MeasuredRun
from pqlab.store import reader
from pqlab.store.published import published_names, read_published
from pqlab.typed_input import user_path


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
        str(run)
        for folder in folders
        for run, it, _ in reversed(list(_readable_runs(folder)))
        if it["study"] == study
    ]
    return runs + [name for name in published_names() if read_published(name).study == study]


def newest_runs(folder: Path) -> dict[str, Path]:
    """For each study, the newest finished run in `folder`; failing that, the newest unfinished one."""
    ranked = [
        (done, it["started_utc"], it["study"], run)
        for run, it, done in _readable_runs(folder)
        if it["study"] in entries()
    ]
    if not ranked:
        raise PqlabError(
            f"there is no run in {folder} that pqlab measured. "
            "Give a folder of runs, such as data/reference or data/runs."
        )
    newest = {study: run for _, _, study, run in sorted(ranked)}
    return {study: newest[study] for study in entries() if study in newest}


def lan_counterpart(manifest: Mapping[str, Any], folder: Path) -> Path | None:
    """The newest finished run in `folder` that the same hosts made on a 5G run's grid, without the tunnels."""

    def is_twin(other: Mapping[str, Any]) -> bool:
        return bool(other["path"] != "5g" and other["requested"] == manifest["requested"])

    return _newest_beside(manifest, folder, is_twin)


def bssl_counterpart(manifest: Mapping[str, Any], folder: Path) -> Path | None:
    """The newest finished run in `folder` that a 5G run's hosts made over 5G, with bssl at both ends."""

    def is_twin(other: Mapping[str, Any]) -> bool:
        harness = harness_of(other)
        return bool(other["path"] == "5g" and harness["client_stack"] == harness["server_stack"] == "bssl")

    return _newest_beside(manifest, folder, is_twin)


def _newest_beside(
    manifest: Mapping[str, Any], folder: Path, is_twin: Callable[[Mapping[str, Any]], bool]
) -> Path | None:
    if manifest["path"] != "5g":
        return None
    matches = []
    for run, other, is_finished in _readable_runs(folder):
        is_comparable = is_finished and "imported" not in other and other["study"] == manifest["study"]
        if is_comparable and _machines(other) == _machines(manifest) and is_twin(other):
            matches.append((other["started_utc"], run))
    return max(matches)[1] if matches else None


def _machines(manifest: Mapping[str, Any]) -> dict[str, list[str | None]]:
    """By host, what must be the same for two runs to differ only in their path or their stack."""
    same = ("machine_id", "agent_sha256", "governor")
    return {name: [host[key] for key in same] for name, host in manifest["hosts"].items()}


def _readable_runs(folder: Path) -> Iterator[tuple[Path, dict[str, Any], bool]]:
    """Each run with its manifest, and whether it is finished."""
    for run in find_runs(user_path(folder)):
        try:
            manifest, _ = reader.read_manifest(run)
        except PqlabError as error:
            warn(str(error))
        else:
            yield run, manifest, reader.count_saved_trials(run) >= manifest["planned_trials"]
