"""Watching a run folder that is being written, and changing a finished one."""

import json
import shutil
from pathlib import Path

from pqlab.store import trial_log
from pqlab.store.format import sealed
from pqlab.store.manifest import is_run, read_manifest


def has_begun(folder, number):
    """Whether this trial has been started, whether or not it has ended since."""
    return any(event.trial.number == number for event in _trial_events(folder))


def saved_numbers(folder):
    return [trial.number for trial in _log(folder).saved()]


def unfinish(folder, trials_kept):
    """Make a finished run look as if it had been stopped after this many trials."""
    kept = [event for event in _trial_events(folder) if event.trial.number <= trials_kept]
    Path(folder, "trials.copy.jsonl").unlink()
    Path(folder, "trials.jsonl").write_bytes(b"".join(trial_log.as_line(event) + b"\n" for event in kept))
    kept_tables = set()
    for trial in _log(folder).saved():
        kept_tables.update(trial.tables)
    for table in Path(folder, "tables").iterdir():
        if table.name not in kept_tables:
            shutil.rmtree(table)


def contents(folder):
    """Every file's bytes, by its path within the folder."""
    files = [file for file in Path(folder).rglob("*") if file.is_file()]
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def flip_a_bit(file, offset=None):
    content = bytearray(file.read_bytes())
    content[len(content) // 3 if offset is None else offset] ^= 1
    file.write_bytes(content)


def edit_manifest(folder, edit):
    """Change both copies of the manifest as if pqlab had written them so. `edit` changes a dict in place."""
    for file in Path(folder).glob("manifest*.json"):
        manifest = json.loads(file.read_text())
        edit(manifest)
        file.write_text(json.dumps(sealed(manifest)))


def _log(folder):
    """It is empty until the run has its manifest."""
    folder = Path(folder)
    return (
        trial_log.read_log(folder, read_manifest(folder).record) if is_run(folder) else trial_log.TrialLog()
    )


def _trial_events(folder):
    events = _log(folder).events.values()
    return [event for event in events if not isinstance(event, trial_log.Finished)]
