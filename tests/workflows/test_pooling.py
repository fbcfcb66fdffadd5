"""`pqlab pool` joins runs of one set-up as replicates, and refuses whatever would make its intervals lie."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.commands import ONE_CELL, assert_refused, pqlab_command
from support.imports import SPEED_KEM, imported
from support.paths import DATA, FORMAT_2, REFERENCE
from support.run_folders import contents, edit_manifest, flip_a_bit, unfinish

import pqlab
from pqlab import report
from pqlab.errors import PqlabError
from pqlab.exhibits.design import describe_blocks
from pqlab.results.catalogue import newest_runs
from pqlab.store.format import AbortedTrial, Measurement, sealed
from pqlab.store.reader import StoredRun
from pqlab.store.traces import TraceOrigin, add_trace
from pqlab.store.writer import RunWriter, open_writer

SOURCE = DATA / "two-replicates"
TRIALS = 24
BLOCKS = 6


def as_if_repeated(name, year, *, keeps=lambda trial: True, aborted=(), **parameters):
    """Copy the stored run with other times, as if it had been measured again in another year."""
    source = StoredRun(SOURCE)
    trials = [trial for trial in source.all_trials if keeps(trial)]
    manifest = source.manifest.content | {
        "started_utc": f"{year}{source.manifest.record.started_utc[4:]}",
        "parameters": source.manifest.content["parameters"] | parameters,
        "seed": parameters.get("seed", 1),
        "planned_trials": sum(trial.replaces is None for trial in trials),
    }
    with open_writer(Path(name)) as writer:
        writer.write_manifest(manifest)
        for trial in trials:
            started = trial.record.model_copy(update={"started_utc": f"{year}{trial.started_utc[4:]}"})
            writer.adopt(started, Measurement(trial.windows, trial.measured_tables(), trial.outside_use))
        for trial in aborted:
            writer.adopt_aborted(trial)
        writer.finish()
    return Path(name)


def old_run_as_if_repeated(source, name):
    """Do the same for a run of format 1 or 2."""
    folder = Path(shutil.copytree(source, name))
    for file in folder.glob("trials/*/trial.json"):
        record = json.loads(file.read_text())
        file.write_text(json.dumps(sealed(record | {"started_utc": f"2090{record['started_utc'][4:]}"})))
    edit_manifest(folder, lambda manifest: manifest.update(started_utc=f"2090{manifest['started_utc'][4:]}"))
    return folder


@pytest.fixture
def a():
    return Path(shutil.copytree(SOURCE, "a"))


@pytest.fixture
def b():
    return as_if_repeated("b", 2090, seed=2)


def refusal(runs, out="pools/pool"):
    """Pool runs that must be refused, and check that nothing on the disk changes."""
    before = (contents("."), sorted(Path().rglob("*")))
    with pytest.raises(PqlabError) as error:
        pqlab.pool(runs, out=out)
    assert (contents("."), sorted(Path().rglob("*"))) == before
    return str(error.value)


@pytest.mark.fast
def test_every_trial_is_kept_under_new_numbers(a, b, capsys):
    before = (contents(a), contents(b))
    pool = pqlab.pool([a, pqlab.load(b)], out="pool")
    assert (contents(a), contents(b)) == before
    assert capsys.readouterr().err == "pqlab: pooled 2 runs into pool, as 4 replicates\n"
    assert (pool.integrity_warnings(), pool.replicate_count) == ([], 4)
    assert describe_blocks(pool) == "4 replicates of 2 blocks each"

    for name in ("attempts", "trials", "disturbance"):
        first = pqlab.load(a).table(name)
        second = first.copy()
        second[["trial", "repetition", "replicate"]] += [TRIALS, BLOCKS, 2]
        if name == "disturbance":
            second["replaces"] += BLOCKS
        expected = pd.concat([first, second]).sort_values("trial", kind="stable", ignore_index=True)
        pooled = pool.table(name).sort_values("trial", kind="stable", ignore_index=True)
        pd.testing.assert_frame_equal(pooled, expected)
    assert len(pool.control_trials()) == 2 * BLOCKS
    assert list(pool.table("summary")["replicates"]) == [4, 4]
    assert set(pd.read_parquet("pool/tables/attempts")["replicate"]) == {1, 2, 3, 4}


@pytest.mark.fast
def test_a_pool_of_pools_says_where_each_replicate_was_measured(a, b, tmp_path):
    inner = pqlab.pool([b.resolve(), a], out="inner")
    pool = pqlab.pool([inner, as_if_repeated("c", 2091, seed=3)], out="outer")
    origins = [(origin.run, origin.replicate, origin.seed) for origin in pool.record.pooled_from]
    assert origins == [("b", 1, 2), ("b", 2, 2), ("a", 1, 1), ("a", 2, 1), ("c", 1, 3), ("c", 2, 3)]
    assert [origin.started_utc[:4] for origin in pool.record.pooled_from[::2]] == ["2090", "2026", "2091"]
    assert pool.setup()["pooled from"] == "b, a, c"
    assert "seeds 1, 2 and 3" in str(report.setup_text(pool).paragraphs)
    assert str(tmp_path) not in (pool.folder / "manifest.json").read_text()
    assert newest_runs(Path()) == {"handshakes": Path("outer")}


@pytest.mark.slow
@pytest.mark.fast
def test_runs_of_format_1_are_pooled_whole():
    first = pqlab.load(DATA / "stand-in-pis")
    pool = pqlab.pool([first, old_run_as_if_repeated(first.folder, "second")], out="pool")
    assert (pool.manifest["format_version"], pool.integrity_warnings()) == (3, [])
    assert describe_blocks(pool).startswith("2 replicates of")
    for name in ("attempts", "connections", "samples", "rails"):
        pd.testing.assert_frame_equal(pool.table(name).query("replicate == 1"), first.table(name))
    summary = pool.table("summary")
    assert list(summary["energy_mj_per_conn"]) == pytest.approx(
        list(first.table("summary")["energy_mj_per_conn"])
    )
    assert set(summary["interval_scope"]) == {"across replicates"}
    with pytest.raises(PqlabError, match="an earlier release"):
        pqlab.extend(pool, replicates=3)


@pytest.mark.fast
def test_aborted_trials_and_meter_logs_come_along(a, capsys):
    lost = AbortedTrial(number=3, repetition=1, cell={}, started_utc="2090", reason="the link was lost")
    b = as_if_repeated("b", 2090, aborted=[lost])
    for power_mw in (1000.0, 2000.0):
        add_trace(b, "server", pd.DataFrame({"utc_ns": [1, 2**62], "power_mw": power_mw}), TraceOrigin())
    pool = pqlab.pool([a, b], out="pool")
    (aborted,) = pool.table("aborted")[["trial", "repetition", "replicate", "reason"]].to_numpy().tolist()
    assert aborted == [TRIALS + 3, BLOCKS + 1, 3, "the link was lost"]
    assert [trace["power_mw"][0] for trace in pool.power_sources["server"].traces] == [2000, 1000]
    assert "the trials of a have none" in capsys.readouterr().err


@pytest.mark.fast
def test_replicates_of_unequal_length_are_described_as_such(a, capsys):
    short = as_if_repeated("short", 2090, keeps=lambda trial: trial.repetition == 1, repetitions=1)
    pool = pqlab.pool([a, short], out="pool")
    assert "the runs have 1 and 2 blocks in a replicate" in capsys.readouterr().err
    assert describe_blocks(pool) == "3 replicates of at least 1 block each"
    assert pool.setup()["repetitions"] == "1 or more"


@pytest.mark.fast
@pytest.mark.parametrize(("seed", "is_warned"), [(1, True), (2, False)])
def test_equal_seeds_are_warned_of_where_they_mean_equal_arrivals(capsys, seed, is_warned):
    first = Path(shutil.copytree(FORMAT_2 / "load", "load"))
    edit_manifest(first, lambda manifest: manifest.update(planned_trials=1))
    second = old_run_as_if_repeated(first, "second")
    edit_manifest(second, lambda manifest: manifest.update(seed=seed))
    pqlab.pool([first, second], out="pool")
    warning = "load and second have the same seed, 1, and so the same arrival times"
    assert (warning in capsys.readouterr().err) == is_warned


@pytest.mark.fast
@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (
            lambda manifest: manifest["parameters"].update(attempts=4),
            "attempts is 3 in the first and 4 in the",
        ),
        (lambda manifest: manifest.update(path="lan"), "path is loopback in the first and lan in the second"),
        (lambda manifest: manifest["hosts"]["server"].update(cpu="another"), "server's cpu is"),
        (lambda manifest: manifest["hosts"]["client"].update(agent_sha256="0"), "client's agent_sha256 is"),
        (lambda manifest: manifest["design"]["limits"].update(steal_percent=50), "steal_percent is 5"),
        (
            lambda manifest: manifest.pop("harness"),
            "harness is present in the first and absent in the second",
        ),
        (
            lambda manifest: manifest.update(code_sha256="0"),
            "the code with which studies/handshakes measures",
        ),
        (lambda manifest: manifest.pop("design"), "an earlier release measured one of them"),
    ],
)
def test_an_unlike_set_up_is_refused_with_the_difference(a, b, edit, named):
    edit_manifest(b, edit)
    assert named in refusal([a, b])


@pytest.mark.fast
def test_the_same_trials_are_refused_however_they_are_given(a, b):
    pqlab.pool([a, b], out="both")
    for again in (a, "./a/", shutil.copytree(a, "copy"), "both"):
        assert "hold the same trials" in refusal([a, again])
    assert "b and both hold the same trials" in refusal([as_if_repeated("c", 2091), b, "both"])


@pytest.mark.fast
def test_only_whole_measured_runs_of_one_study_are_pooled(a, b):
    for too_few in ([], [a], a, "a"):
        assert "at least two runs" in refusal(too_few)
    assert "unknown run 'missing'" in refusal([a, "missing"])
    assert "is a published set" in refusal([a, "hoque2026"])
    assert "is imported" in refusal([a, imported(SPEED_KEM)])
    assert "of the load study" in refusal([a, REFERENCE.with_name("load")])

    flip_a_bit(b / "tables/connections/001.parquet")
    assert "tables/connections/001.parquet (trial" in refusal([a, b])
    unfinish(a, trials_kept=TRIALS - 1)
    assert "a is unfinished" in refusal([a, b])


@pytest.mark.fast
def test_nothing_is_overwritten_and_an_empty_folder_will_do(a, b):
    Path("notes.txt").write_text("mine")
    for taken in (a, "notes.txt", "."):
        assert "overwrites nothing" in refusal([a, b], out=taken)
    assert "inside the run a" in refusal([a, b], out="a/pool")
    Path("empty").mkdir()
    assert pqlab.pool([a, b], out="empty").replicate_count == 4


@pytest.mark.fast
def test_a_failed_pool_leaves_nothing_and_what_a_kill_left_is_cleared(a, b, monkeypatch):
    def fail(_writer):
        raise PqlabError("no space left")

    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "finish", fail)
        assert refusal([a, b]) == "no space left"

    shutil.copytree(a, ".pool.partial/pool")
    assert len(pqlab.pool([a, b], out="pool").stored.all_trials) == 2 * TRIALS
    assert not Path(".pool.partial").exists()


@pytest.mark.slow
def test_the_command_pools_real_runs_and_the_pool_is_extended_by_replicates():
    settings = ONE_CELL | {"attempts": 2, "telemetry": False, "replacement_blocks": 0}
    pqlab.run("handshakes", testbed="local", out="a", **settings | {"repetitions": 2})
    pqlab.run("handshakes", testbed="local", out="b", **settings | {"seed": 2})
    result = pqlab_command("pool", "a", "b", "--out", "pool")
    assert (result.returncode, result.stdout) == (0, "pool\n")

    trials = pqlab.extend("pool", replicates=3).table("trials")
    assert trials[["replicate", "repetition"]].to_numpy().tolist() == [[1, 1], [1, 2], [2, 3], [3, 4]]
    assert pqlab.load("pool").integrity_warnings() == []
    assert_refused(pqlab_command("pool", "pool", "a", "--out", "twice"), "hold the same trials")
