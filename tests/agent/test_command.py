"""The `command` job: timing any program, and leaving nothing of it behind."""

import sys

import pytest
from support.agent import Agent, recording
from support.commands import processes_naming, wait_until

from pqlab.study.command import CommandStudy


def start(command, **changes):
    fields = {"attempts": 1, "warmup_attempts": 0, "min_duration_s": 0, "timeout_s": 60} | changes
    agent = Agent(
        "command", schemas=CommandStudy.schemas, raw={"command": command}, recording=recording(), **fields
    )
    agent.expect("ready")
    agent.send("start")
    return agent


def attempts_of(command, **changes):
    with start(command, **changes) as agent:
        return agent.fetch("attempts")


def shell(script):
    return ["sh", "-c", script]


def with_a_child(folder, ending):
    """A command that leaves a child in the background, which holds its standard error and names `folder`."""
    return shell(f"sh -c 'touch {folder}/started; sleep 100; true' & {ending}")


def test_each_execution_after_the_warm_up_is_a_row(tmp_path):
    command = shell(f"cat; echo noise; echo noise >&2; echo >> {tmp_path}/count; sleep 0.05")
    rows = attempts_of(command, attempts=3, warmup_attempts=2)
    assert (tmp_path / "count").read_text() == "\n" * 5
    assert list(rows["outcome"]) == ["ok"] * 3
    assert list(rows["exit_status"]) == [0] * 3
    assert rows["detail"].isna().all()
    assert (rows["latency_ms"] >= 50).all()
    assert (rows["start_ns"].diff().dropna() >= 50e6).all()


def test_the_executions_go_on_until_the_duration_has_passed():
    with start(["true"], min_duration_s=0.5) as agent:
        rows = agent.fetch("attempts")
    assert len(rows) > 1
    assert agent.window["end_ns"] - agent.window["start_ns"] >= 0.5e9


def test_the_commands_cpu_time_is_work():
    burn = "import time\nwhile time.process_time() < 0.2: pass"
    with start([sys.executable, "-c", burn]) as agent:
        agent.fetch("attempts")
    assert agent.window["work_cpu_ns"] >= 0.2e9


def test_a_failure_has_its_status_and_last_words_on_one_line():
    rows = attempts_of(shell(r"""printf 'no "key",\r\n\0here\n' >&2; exit 3"""))
    assert rows[["outcome", "exit_status", "detail"]].to_numpy().tolist() == [["failed", 3, 'no "key", here']]
    assert rows["latency_ms"].isna().all()


def test_a_signal_is_a_failure_without_a_status():
    rows = attempts_of(shell("kill -TERM $$"))
    assert list(rows["outcome"]) == ["failed"]
    assert "SIGTERM" in rows["detail"][0]
    assert rows[["latency_ms", "exit_status"]].isna().all(axis=None)


def test_a_program_that_cannot_start_gives_few_rows():
    rows = attempts_of(["no-such-program"], min_duration_s=0.3, warmup_attempts=1_000_000)
    assert 1 <= len(rows) <= 4
    assert set(rows["outcome"]) == {"not_started"}
    assert "no-such-program: No such file" in rows["detail"][0]


def test_endless_error_output_times_out_and_takes_no_memory():
    with start(shell("yes >&2"), timeout_s=0.5) as agent:
        rows = agent.fetch("attempts")
        assert agent.peak_memory_mb() < 30
    assert list(rows["outcome"]) == ["timeout"]
    assert len(rows["detail"][0]) <= 400


@pytest.mark.parametrize(("ending", "timeout_s", "outcome"), [("true", 60, "ok"), ("wait", 0.3, "timeout")])
def test_a_child_in_the_background_ends_with_the_execution(tmp_path, ending, timeout_s, outcome):
    with start(with_a_child(tmp_path, ending), timeout_s=timeout_s) as agent:
        assert list(agent.fetch("attempts")["outcome"]) == [outcome]
        wait_until(lambda: not processes_naming(tmp_path), "the child has ended", 10)


@pytest.mark.parametrize("ending", ["closed input", "silence", "SIGKILL"])
def test_the_command_and_its_child_end_with_the_agent(tmp_path, ending):
    silence_s = 2 if ending == "silence" else 300
    with start(with_a_child(tmp_path, "wait"), silence_s=silence_s) as agent:
        wait_until((tmp_path / "started").exists, "the child runs")
        if ending == "SIGKILL":
            agent.process.kill()
        if ending == "silence":
            agent.process.wait(30)
    wait_until(lambda: not processes_naming(tmp_path), "both have ended", 10)
