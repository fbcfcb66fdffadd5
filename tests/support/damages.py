"""Stored runs of every format, another run like each, and the single damages that can befall a run.

The second run of a pair is made from the first, with other times and other latencies. Neither it nor the meter's
log is a measurement.
"""

import json
import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

import pqlab
from pqlab.store import trial_log
from pqlab.store.format import SEAL, Measurement, sealed
from pqlab.store.manifest import read_manifest
from pqlab.store.reader import StoredRun
from pqlab.store.traces import TraceOrigin, add_trace
from pqlab.store.writer import open_writer
from support.paths import DATA

HOUR_S = 3600
KINDS = ("format 1", "format 2", "format 3 without an id", "format 3", "unfinished", "imported")


@dataclass(frozen=True)
class Pair:
    """A run, and another with the same settings."""

    run: Path
    other: Path


def make_pair(kind, folder, shift_s=-HOUR_S):
    """Make a run of one of `KINDS` in `folder`, and another that was measured `shift_s` later."""
    pair = Pair(folder / "run", folder / "other")
    if kind in ("format 1", "format 2"):
        source = DATA / ("stand-in-pis" if kind == "format 1" else "own-study")
        shutil.copytree(source, pair.run)
        shifted_folders(source, pair.other, shift_s)
    elif kind == "format 3 without an id":
        shutil.copytree(DATA / "two-replicates", pair.run)
        _remove_id(_rewritten(pair.other, shift_s))
    elif kind == "imported":
        for latency_ms, run in enumerate((pair.run, pair.other), 1):
            table = folder / f"{latency_ms}.csv"
            table.write_text(f"kem,signature,latency_ms\nX25519,ECDSA,{latency_ms}\n")
            pqlab.import_results(table, out=run)
    else:
        last_trial = 10 if kind == "unfinished" else None
        _rewritten(pair.run, 0, last_trial)
        _rewritten(pair.other, shift_s, last_trial)
    if kind in ("format 1", "format 3"):
        add_steady_log(pair.run, 3000)
        add_steady_log(pair.other, 9000)
    return pair


def add_steady_log(folder, power_mw):
    """Give the server a meter's log of constant power."""
    run = StoredRun(folder)
    server = run.manifest.record.server
    windows = [trial.windows[server] for trial in run.all_trials]
    first_ns = windows[0].start_ns + windows[0].utc_shift_ns
    last_ns = windows[-1].end_ns + windows[-1].utc_shift_ns
    readings = pd.DataFrame({"utc_ns": range(first_ns - 10**8, last_ns + 10**8, 10**6), "power_mw": 1.0})
    add_trace(folder, server, readings.assign(power_mw=float(power_mw)), TraceOrigin(file=f"{power_mw}.csv"))


def shifted_folders(source, folder, shift_s):
    """Copy a run of format 1 or 2, as if the same machines had measured it at another time."""
    shutil.copytree(source, folder)
    for file in folder.glob("trials/*/trial.json"):
        file.write_text(json.dumps(sealed(_shifted(json.loads(file.read_text()), shift_s))))
    for file in folder.glob("manifest*.json"):
        file.write_text(json.dumps(_shifted(json.loads(file.read_text()), shift_s)))
    return folder


def _shifted(content, shift_s):
    """Move every time in plain JSON."""
    moved = {}
    for key, value in content.items():
        if key == "started_utc":
            time = datetime.fromisoformat(value) + timedelta(seconds=shift_s)
            moved[key] = time.isoformat(timespec="milliseconds")
        elif key in ("start_ns", "end_ns", "monotonic_ns", "utc_ns") and isinstance(value, int):
            moved[key] = value + shift_s * 10**9
        else:
            moved[key] = _shifted(value, shift_s) if isinstance(value, dict) else value
    return moved


def _rewritten(folder, shift_s, last_trial=None):
    """Write the stored run of format 3 again, with today's writer."""
    source = StoredRun(DATA / "two-replicates")
    with open_writer(folder) as writer:
        writer.write_manifest(_shifted(source.manifest.content, shift_s))
        for trial in source.all_trials[:last_trial]:
            record = trial.record.model_validate(_shifted(trial.record.model_dump(), shift_s))
            tables = {name: _shifted_rows(rows, shift_s) for name, rows in trial.measured_tables().items()}
            writer.adopt(record, Measurement(record.windows, tables, record.outside_use))
        if last_trial is None:
            writer.finish()
    return folder


def _shifted_rows(rows, shift_s):
    added = {"start_ns": shift_s * 10**9, "time_ns": shift_s * 10**9, "latency_ms": abs(shift_s) / HOUR_S}
    for position, name in enumerate(rows.column_names):
        if name in added:
            rows = rows.set_column(position, name, pc.add(rows[name], added[name]))
    return rows


def _remove_id(folder):
    stored = read_manifest(folder)
    events = trial_log.read_log(folder, stored.record).events.values()
    lines = [trial_log.as_line(event.model_copy(update={"run_id": None})) + b"\n" for event in events]
    for file in folder.glob("trials*.jsonl"):
        file.write_bytes(b"".join(lines))
    content = {key: value for key, value in stored.content.items() if key not in (SEAL, "pqlab_run_id")}
    for file in folder.glob("manifest*.json"):
        file.write_text(json.dumps(content))


# Each damage takes a `Pair` and a `random.Random`, and changes the pair's `run`.


def flip_bit(pair, chance):
    file = _any_path(pair.run, chance, Path.is_file)
    content = bytearray(file.read_bytes())
    content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    file.write_bytes(content)


def cut_short(pair, chance):
    file = _any_path(pair.run, chance, Path.is_file)
    content = file.read_bytes()
    file.write_bytes(content[: chance.choice([0, chance.randrange(len(content))])])


def write_twice(pair, chance):
    file = _any_path(pair.run, chance, Path.is_file)
    file.write_bytes(2 * file.read_bytes())


def delete(pair, chance):
    _remove(_any_path(pair.run, chance))


def replace_by_folder(pair, chance):
    file = _any_path(pair.run, chance, Path.is_file)
    file.unlink()
    file.mkdir()


def duplicate(pair, chance):
    path = _any_path(pair.run, chance)
    _copy(path, _another_name(path, chance))


def rename(pair, chance):
    path = _any_path(pair.run, chance)
    path.rename(_another_name(path, chance))


def swap(pair, chance):
    first = _any_path(pair.run, chance, Path.is_file)
    second = chance.choice(sorted(filter(Path.is_file, pair.run.rglob(f"*{first.suffix}"))))
    content = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(content)


def overwrite_from_other_run(pair, chance):
    path = _any_path(pair.other, chance)
    target = pair.run / path.relative_to(pair.other)
    _remove(target)
    _copy(path, target)


def add_from_other_run(pair, chance):
    path = _any_path(pair.other, chance)
    _copy(path, _another_name(pair.run / path.relative_to(pair.other), chance))


def edit_json(pair, chance):
    file = _any_path(pair.run, chance, lambda path: path.suffix == ".json")
    file.write_text(json.dumps(edited(json.loads(file.read_text()), chance)))


def edit_lines(pair, chance):
    """Delete, repeat, move or replace one line of a file, or add one of the other run's."""
    file = _any_path(pair.run, chance, lambda path: path.suffix == ".jsonl" or path.name == "manifest.json")
    lines = file.read_bytes().splitlines(keepends=True)
    foreign = (pair.other / file.name).read_bytes().splitlines(keepends=True)
    position = chance.randrange(len(lines))
    added = chance.choice([[], [lines[position]], [chance.choice(foreign)], foreign[position : position + 1]])
    if not added or chance.random() < 0.5:
        del lines[position]
    new_position = chance.choice([position, chance.randrange(len(lines) + 1)])
    lines[new_position:new_position] = added
    file.write_bytes(b"".join(lines))


DAMAGES = (
    flip_bit,
    cut_short,
    write_twice,
    delete,
    replace_by_folder,
    duplicate,
    rename,
    swap,
    overwrite_from_other_run,
    add_from_other_run,
    edit_json,
    edit_lines,
)


def edited(content, chance):
    """Change or delete one entry of a JSON object, at any depth."""
    key = chance.choice(sorted(content))
    value = content[key]
    if isinstance(value, dict) and value and chance.random() < 0.8:
        return content | {key: edited(value, chance)}
    if chance.random() < 0.15:
        return {name: kept for name, kept in content.items() if name != key}
    return content | {key: chance.choice([None, json.dumps(value), [], {}, -1, *2 * [_near(value)]])}


def _near(value):
    """Give another value of the same type."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    return value[:-1] if isinstance(value, str | list) else 1


def _any_path(folder, chance, is_wanted=Path.exists):
    """Choose among the top-level entries first, so that many trials do not crowd out the manifest."""
    by_entry = {}
    for path in sorted(filter(is_wanted, folder.rglob("*"))):
        by_entry.setdefault(path.relative_to(folder).parts[0], []).append(path)
    paths = chance.choice([*by_entry.values(), max(by_entry.values(), key=len)])
    folders = [path for path in paths if path.is_dir()]
    return chance.choice(folders if folders and chance.random() < 0.5 else paths)


def _another_name(path, chance):
    """Name a copy as Finder, Dropbox or Syncthing would, or as a user would."""
    marks = [" copy", " (conflicted copy 2026-01-02)", ".sync-conflict-20260102-101010-ABCDEFG"]
    stems = [path.stem + mark for mark in marks]
    if path.stem.isdecimal():
        stems += 3 * ["99".zfill(len(path.stem))]
    return path.with_name(chance.choice(stems) + path.suffix)


def _copy(path, target):
    (shutil.copytree if path.is_dir() else shutil.copy)(path, target)


def _remove(path):
    (shutil.rmtree if path.is_dir() else Path.unlink)(path)
