"""Making one import of several runs.

Rows with the same `host` and `implementation` are later averaged as repetitions. So runs of different machines
or builds get different labels here, and copies are left out.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pqlab.store.imports import NOT_STATED, Reading
from pqlab.studies.primitives.readers import leo_files
from pqlab.studies.primitives.readers.copies import without_copies
from pqlab.studies.primitives.schema import IMPORTED_CELL, IMPORTED_TABLES, SUMMARY_LABELS
from pqlab.text.formatting import counted, listed
from pqlab.user_files import printable_name

_PROCESSORS = {"openssl_ia32cap": "x86 CPU", "openssl_armcap": "Arm CPU"}

_LEO_AVERAGE = (
    "A PQC-LEO average counts as one run. It also mixes algorithms where one's name is part of another's. "
    "Import its numbered runs instead."
)
_FILES_APART = (
    "Files that name no machine cannot be shown to be alike, so each is a host of its own. If they are another "
    "tool's repetitions on one machine, join them into one file."
)
_FILES_JOINED = (
    "Runs in several files count as repetitions, since nothing in them shows another machine or build. If "
    "several machines ran them, import each machine's files alone."
)


def join_speeds(readings: Sequence[Reading]) -> Reading:
    """Make one import of what `read_speeds` found in one or more files."""
    found = _all_timings(readings)
    averages = leo_files.averages_of_runs_among(set(found["file"]))
    timings = without_copies(found[~found["file"].isin(averages)])

    machines = _machines(timings)
    timings = timings.assign(host=_hosts(timings, machines))
    builds = _builds_to_tell_apart(timings)
    timings = timings.assign(implementation=_implementations(timings, builds))

    notes: list[str] = []
    for reading in readings:
        notes += reading.notes
    if len(timings) < len(found):
        notes.append(
            f"Left out as copies or averages of others: {counted(len(found) - len(timings), 'timing')}."
        )
    if any(leo_files.is_average(file) for file in set(timings["file"])):
        notes.append(_LEO_AVERAGE)
    if machines[timings["platform"] == ""].nunique() > 1:
        notes.append(_FILES_APART)
    if (timings.groupby(IMPORTED_CELL)["file"].nunique() > 1).any():
        notes.append(_FILES_JOINED)
    if not builds.empty:
        notes.append(f"The numbered builds differ in: {', '.join(_differing_settings(builds))}.")
    formats = dict.fromkeys(reading.format for reading in readings)
    return Reading("primitives", listed(formats), {"imported_timings": timings}, tuple(dict.fromkeys(notes)))


def _all_timings(readings: Sequence[Reading]) -> pd.DataFrame:
    """Stack the readings' rows, with every column that any reader may give."""
    parts = [each.tables["imported_timings"].assign(reading=number) for number, each in enumerate(readings)]
    timings = pd.concat(parts, ignore_index=True)
    columns = dict.fromkeys([*timings, *IMPORTED_TABLES["imported_timings"].names, "block"])
    return timings.reindex(columns=list(columns)).astype(dict.fromkeys(SUMMARY_LABELS, str))


def _machines(timings: pd.DataFrame) -> pd.Series:
    """Name each row's machine after its CPU, or after its file if it states no CPU."""
    names_cpu = timings["platform"] != ""
    platforms = timings.loc[names_cpu, "platform"]
    cpus = {
        platform: _cpu_in_words(number, platform) for number, platform in enumerate(platforms.unique(), 1)
    }
    return pd.concat([platforms.map(cpus), _files_in_words(timings[~names_cpu])]).astype(str).sort_index()


def _cpu_in_words(number: int, platform: str) -> str:
    variable = platform.partition("=")[0]  # OpenSSL prints, for example, OPENSSL_armcap=0xbd.
    return f"{_PROCESSORS.get(variable, 'CPU')} {number}"


def _files_in_words(timings: pd.DataFrame) -> pd.Series:
    """Name each row's file, or for PQC-LEO's numbered runs their folder, by as much of its path as tells it apart."""
    paths = {file: file.parent if leo_files.is_numbered_run(file) else file for file in set(timings["file"])}
    sources = timings["file"].map(paths)
    # With one source of KEMs and one of signatures, nothing could be averaged, and so nothing needs a name.
    sources_per_kind = sources.groupby(timings["kind"]).nunique()
    if (sources_per_kind <= 1).all():
        return pd.Series(NOT_STATED, index=timings.index)
    shared_folder = os.path.commonpath([path.parent for path in paths.values()])
    names = {}
    for path in paths.values():
        names[path] = "/".join(printable_name(Path(part)) for part in path.relative_to(shared_folder).parts)
    return sources.map(names)


def _hosts(timings: pd.DataFrame, machines: pd.Series) -> pd.Series:
    """Where one host's name would cover several machines, give each a name of its own."""
    hosts = timings["host"]
    covers_several = machines.groupby(hosts).transform("nunique") > 1
    own_names = machines.where(hosts == NOT_STATED, hosts + " (" + machines + ")")
    return hosts.mask(covers_several, own_names)


def _builds_to_tell_apart(timings: pd.DataFrame) -> pd.Series:
    """Get the build of each row that shares its host and implementation with another build."""
    covers_several = timings.groupby(["host", "implementation"])["build"].transform("nunique") > 1
    return timings.loc[covers_several, "build"]


def _implementations(timings: pd.DataFrame, builds: pd.Series) -> pd.Series:
    """Add ", build 1" and so on to the implementations of the rows in `builds`, in order of appearance."""
    suffixes = {build: f", build {number}" for number, build in enumerate(builds.unique(), 1)}
    suffix_of_row = builds.map(suffixes).astype(str).reindex(timings.index, fill_value="")
    return timings["implementation"] + suffix_of_row


def _differing_settings(builds: pd.Series) -> list[str]:
    settings = [set(build.splitlines()) for build in builds.unique()]
    not_shared = set.union(*settings) - set.intersection(*settings)
    return sorted({setting.partition(":")[0] for setting in not_shared})
