"""A crash at any step of writing loses at most the trial in hand, and the same calls then finish the run."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.run_folders import contents
from support.synthetic_runs import latencies_ms, manifest, measure, measurement, opened, whole_trials

from pqlab.errors import PqlabError
from pqlab.store import format as layout
from pqlab.store import packing
from pqlab.store.format import PlannedTrial
from pqlab.store.manifest import is_run
from pqlab.store.reader import is_finished
from pqlab.store.writer import TrialWriter, open_writer

pytestmark = pytest.mark.fast

RUN = Path("run")


def states_during(monkeypatch, work):
    """List each state that `RUN` passes through, which a `kill -9` could leave, with the trials saved by then."""
    states = []
    saved = []

    def note_state():
        state = (contents(RUN), list(saved))
        if state not in states:
            states.append(state)

    def watched(function):
        def call(*arguments, **options):
            note_state()
            result = function(*arguments, **options)
            note_state()
            return result

        return call

    save = TrialWriter.save

    def noting_save(writer, measured):
        record = save(writer, measured)
        saved.append(record.number)
        return record

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        patch.setattr(layout, "append", watched(layout.append))
        patch.setattr(layout, "checksum", watched(layout.checksum))  # It follows each row group.
        patch.setattr(TrialWriter, "save", noting_save)
        work()
    return states


def restore(files):
    shutil.rmtree(RUN)
    RUN.mkdir()
    for name, content in files.items():
        (RUN / name).parent.mkdir(parents=True, exist_ok=True)
        (RUN / name).write_bytes(content)


def assert_finished_whole(trials):
    run = opened(RUN)
    numbers = list(range(1, trials + 1))
    assert (run.is_finished, run.damaged, run.repeated, whole_trials(run)) == (True, [], [], numbers)
    on_disk = pd.read_parquet(RUN / "tables/attempts")
    assert list(on_disk["latency_ms"]) == [value for number in numbers for value in latencies_ms(number)]
    assert [name for name in contents(RUN) if "partial" in name or name == "journal"] == []


@pytest.mark.parametrize("earlier_trials", [0, 2], ids=["new run", "extension"])
def test_a_kill_at_any_step_keeps_every_saved_trial_and_the_run_resumes(monkeypatch, earlier_trials):
    if earlier_trials:
        measure(RUN, earlier_trials)
    total = earlier_trials + 3
    states = states_during(monkeypatch, lambda: measure(RUN, total))
    assert sum("journal" in files and any("parquet" in name for name in files) for files, _ in states) > 8

    for files, saved in states:
        restore(files)
        if is_run(RUN):
            run = opened(RUN)
            assert run.damaged == []
            assert set(whole_trials(run)) >= {*range(1, earlier_trials + 1), *saved}
            assert run.is_finished == is_finished(RUN)
            assert not (run.is_finished and "journal" in files)
        measure(RUN, total)
        assert_finished_whole(total)


def test_a_reader_that_opened_the_run_at_any_step_can_still_read_it_at_the_end(monkeypatch):
    for files, saved in states_during(monkeypatch, lambda: measure(RUN, 3)):
        restore(files)
        if is_run(RUN):
            run = opened(RUN)
            measure(RUN, 3)
            measure(RUN, 4, stop_after=4)  # This begins another journal, with other rows at the same places.
            assert set(whole_trials(run)) >= set(saved)


@pytest.mark.parametrize("share_written", [0.01, 0.5, 0.99])
@pytest.mark.parametrize("torn", ["journal", "trials.jsonl"])
def test_a_write_that_the_power_cut_short_is_no_damage(torn, share_written):
    before = contents(measure(RUN, 3, stop_after=1))
    after = contents(measure(RUN, 3, stop_after=2))
    added = after[torn][len(before[torn]) :]
    earlier_files = before if torn == "journal" else after
    restore(earlier_files | {torn: before[torn] + added[: int(share_written * len(added))]})
    run = opened(RUN)
    assert (run.damaged, whole_trials(run)) == ([], [1])
    measure(RUN, 3)
    assert_finished_whole(3)


def test_a_file_is_on_the_disk_before_anything_relies_on_it(monkeypatch):
    """After a power failure, only what was synced is certain to be there."""
    RUN.mkdir()
    synced = {}
    checks = []
    fsync, replace, unlink = os.fsync, os.replace, os.unlink

    def state_of(path):
        return sorted(os.listdir(path)) if Path(path).is_dir() else Path(path).read_bytes()  # noqa: PTH208

    def require_synced(path):
        assert synced.get(Path(path).stat().st_ino) == state_of(path), path
        checks.append(Path(path).name)

    def noting_fsync(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").resolve()
        if path.name == "trials.jsonl" and (RUN / "journal").exists():
            require_synced(RUN / "journal")
        fsync(descriptor)
        synced[path.stat().st_ino] = state_of(path)

    def checking_replace(source, target):
        require_synced(source)
        replace(source, target)

    def checking_unlink(path):
        if Path(path).name == "journal":
            for needed in [RUN, RUN / "trials.jsonl", RUN / "tables", *RUN.glob("tables/**/*")]:
                require_synced(needed)
        unlink(path)

    monkeypatch.setattr(os, "fsync", noting_fsync)
    monkeypatch.setattr(os, "replace", checking_replace)
    monkeypatch.setattr(os, "unlink", checking_unlink)
    measure(RUN, 2)
    assert {"journal", ".001.parquet.partial", "001.parquet", "attempts"} <= set(checks)


def test_a_disk_that_fills_while_packing_keeps_the_journal_and_gives_the_space_back(monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    before = contents(measure(RUN, 3, stop_after=3))
    with monkeypatch.context() as patch:
        patch.setattr(packing, "_indexed", fail)
        with pytest.raises(PqlabError, match=r"No space left.*repeat the command"):
            measure(RUN, 3)
    assert contents(RUN) == before
    assert not is_finished(RUN)
    measure(RUN, 3)
    assert_finished_whole(3)


def test_each_start_that_was_not_saved_is_listed_once_with_its_reason():
    trial = PlannedTrial(1, 1, {"size": 1})
    with open_writer(RUN) as writer:
        writer.write_manifest(manifest(1))
        with pytest.raises(PqlabError), writer.attempt(trial):
            raise PqlabError("the link was lost")
        with writer.attempt(trial):
            pass  # It ends without a word, as after a `kill -9`.
        with pytest.raises(KeyboardInterrupt), writer.attempt(trial) as staged:
            staged.save(measurement(1))
            raise KeyboardInterrupt
        writer.finish()
    run = opened(RUN)
    assert whole_trials(run) == [1]
    assert [aborted.reason for aborted in run.aborted()] == [
        "the link was lost",
        "the controller was killed, or is still measuring it",
    ]
