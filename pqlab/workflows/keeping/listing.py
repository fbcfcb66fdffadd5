"""`pqlab list`: a row for each stored run. No raw rows are read, so hundreds of runs take a moment."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import pandas as pd

from pqlab.display import text_table
from pqlab.errors import PqlabError
from pqlab.printable import one_line
from pqlab.results.link_words import describe_wifi
from pqlab.store.archive.places import archive_of, on_disk
from pqlab.store.manifest import ImportedManifest, find_runs, read_manifest, runs_of_archive
from pqlab.store.notes import Note, read_notes
from pqlab.store.reader import runs_folder
from pqlab.store.releases import releases_of
from pqlab.store.survey import looks_like_a_run, survey
from pqlab.user_files import refuse_path_from_project, storable

_MOST_NOTE_CHARACTERS = 60


@dataclass(frozen=True)
class ListedRun:
    """What is known of a run without reading its rows. Of an unreadable one, that may be only its name."""

    name: str
    """Its place within the folder that was listed, such as "monday" or "x.zip/monday"."""
    folder: str
    """The place that `pqlab.load` takes."""
    state: str
    """`finished`, `unfinished`, `damaged`, or `unreadable` if it cannot be opened at all."""
    study: str | None = None
    source: str | None = None
    """`measured` or `imported`."""
    started_utc: str | None = None
    testbed: str | None = None
    path: str | None = None
    ran: str | None = None
    """The kind of radio access network, on a 5G path."""
    profile: str | None = None
    trials: int | None = None
    planned_trials: int | None = None
    made_by: str | None = None
    notes: tuple[Note, ...] = ()
    problem: str | None = None
    wifi: str | None = None
    """Where the traffic crossed Wi-Fi, such as "Wi-Fi at ue1"."""


def default_places() -> list[Path]:
    """Name the folder that runs go to, if there is one yet."""
    return [runs_folder()] if runs_folder().is_dir() else []


def list_places(places: Sequence[Path]) -> list[ListedRun]:
    """List the runs in some folders and archives, oldest first. A place may also be one run."""
    listed = []
    for place in places:
        entries, base = _entries_of(place)
        # With several places, two runs may have the same name within their own, so each is named in full.
        named_from = base if len(places) == 1 else None
        for entry in entries:
            if archive_of(entry) == entry:
                listed += _list_archive(entry, named_from)
            else:
                listed.append(_list_run(entry, named_from))
    return sorted(listed, key=lambda run: (run.started_utc is None, run.started_utc or "", run.name))


def as_frame(runs: Sequence[ListedRun]) -> pd.DataFrame:
    """Make the table that `pqlab.list_runs` returns. A run's notes are one text, with a line for each."""
    rows = [asdict(run) | {"notes": "\n".join(map(str, run.notes))} for run in runs]
    frame = pd.DataFrame(rows, columns=[column.name for column in fields(ListedRun)])
    frame["started_utc"] = pd.to_datetime(frame["started_utc"], utc=True, format="ISO8601", errors="coerce")
    frame = frame.astype({"trials": "Int64", "planned_trials": "Int64"})
    return frame[[*frame.columns.drop(["folder", "wifi"]), "folder", "wifi"]]


def for_reading(runs: Sequence[ListedRun]) -> pd.DataFrame:
    """Make the narrower table for people, in which every cell is text."""
    return pd.DataFrame([_readable_row(run) for run in runs])


def as_text(runs: Sequence[ListedRun]) -> str:
    """Write a line for each run, and below them what is wrong with any."""
    table = for_reading(runs)
    problems = [one_line(run.problem) for run in runs if run.problem]
    lines = text_table(table.columns, table.itertuples(index=False))
    return "\n".join([lines, "", *problems]).rstrip()


def _entries_of(place: Path) -> tuple[list[Path], Path]:
    """Find the runs and archives that a place stands for, and the folder that their names start from."""
    archive = archive_of(place)
    if archive == place:
        return [place], place.parent
    if archive:
        runs = [run for run in find_runs(archive) if run.name == on_disk(place).name]
        if not runs:
            raise PqlabError(f"there is no run {place}. `pqlab list {archive}` names those that it holds.")
        return runs, archive.parent
    if looks_like_a_run(place):
        return [place], place.parent
    if not place.is_dir():
        refuse_path_from_project(place)
        raise PqlabError(f"{place} is no folder or archive. Give a folder of runs, such as data/runs.")
    entries = [entry for entry in place.iterdir() if looks_like_a_run(entry) or archive_of(entry)]
    return entries, place


def _list_archive(archive: Path, base: Path | None) -> list[ListedRun]:
    try:
        runs = runs_of_archive(archive)
    except PqlabError as error:
        return [_unreadable(archive, base, error)]
    return [_list_run(run, base) for run in runs]


def _list_run(folder: Path, base: Path | None) -> ListedRun:
    try:
        return _describe_run(folder, base)
    except PqlabError as error:
        return _unreadable(folder, base, error)


def _unreadable(place: Path, base: Path | None, error: PqlabError) -> ListedRun:
    return ListedRun(_name_of(place, base), storable(str(place)), "unreadable", problem=str(error))


def _describe_run(folder: Path, base: Path | None) -> ListedRun:
    manifest = read_manifest(folder)
    record = manifest.record
    found = survey(folder, manifest)
    state = "finished" if found.is_finished else "unfinished"
    problem = None
    if found.damaged:
        state = "damaged"
        problem = storable(f"{found.damaged[0]} in {folder} is damaged. `pqlab show` says what is left out.")
    listed = ListedRun(
        name=_name_of(folder, base),
        folder=storable(str(folder)),
        state=state,
        started_utc=record.started_utc,
        made_by="; ".join(map(str, releases_of(record))),
        notes=tuple(read_notes(on_disk(folder))),
        problem=problem,
    )
    if isinstance(record, ImportedManifest):
        return replace(listed, study=record.comparable_study, source="imported")
    return replace(
        listed,
        study=record.study,
        source="measured",
        testbed=record.testbed,
        path=record.path,
        ran=record.five_g.ran if record.path == "5g" else None,
        profile=record.profile,
        trials=found.saved_count,
        planned_trials=record.planned_trials,
        wifi=describe_wifi(record.link_checks) or None,
    )


def _name_of(place: Path, base: Path | None) -> str:
    """Name a place from the folder `base`, or in full if that is `None`."""
    if base is None:
        return storable(str(place))
    if place == base:  # The folder "." has no name of its own.
        return storable(place.resolve().name)
    return storable(str(place.relative_to(base)))


def _readable_row(run: ListedRun) -> dict[str, str]:
    progress = run.state
    if run.planned_trials is not None:
        progress = f"{run.trials}/{run.planned_trials} {run.state}"
    path = run.path or ""
    if run.ran:
        path = f"{path}, {run.ran} RAN"
    if run.wifi:
        path = f"{path}, Wi-Fi"
    return {
        "run": run.name,
        "study": run.study or "",
        "source": run.source or "",
        "started (UTC)": (run.started_utc or "")[:16].replace("T", " "),
        "testbed": run.testbed or "",
        "path": path,
        "profile": run.profile or "",
        "trials": progress,
        "last note": _last_note(run.notes),
    }


def _last_note(notes: Sequence[Note]) -> str:
    if not notes:
        return ""
    text = one_line(notes[-1].text)
    if len(text) > _MOST_NOTE_CHARACTERS:
        text = text[: _MOST_NOTE_CHARACTERS - 1] + "…"
    return text if len(notes) == 1 else f"{text} (and {len(notes) - 1} earlier)"
