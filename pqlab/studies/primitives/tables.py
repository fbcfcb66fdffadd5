"""The tables of a measured run of the primitives study."""

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.studies.primitives.analysis import ratios
from pqlab.studies.primitives.analysis.counters import per_operation
from pqlab.studies.primitives.analysis.standard_sizes import SIZES, check_sizes
from pqlab.studies.primitives.analysis.trials import (
    CELL,
    TIME_METRICS,
    describe_samples,
    over_trials,
    scaling,
)
from pqlab.studies.primitives.ordering import with_traits
from pqlab.studies.primitives.run import NEEDS_COUNTERS, NEEDS_LIBOQS_PYTHON, PrimitiveRun
from pqlab.study import table

_NEEDS_TIMING = "It needs `timing` among the `experiments`."


@table(if_empty=_NEEDS_TIMING)
def summary(run: PrimitiveRun) -> pd.DataFrame:
    """The time of a call, for each host, algorithm and operation.

    `mean_us` keeps every sample. `screened_mean_us` drops outliers and throttled trials, as Abbasi and others do.
    """
    rows = run.trials().rename(columns={"capped": "capped_trials", "throttled": "throttled_trials"})
    totals = ("samples", "capped_trials", "outliers", "screened_out", "throttled_trials")
    return run.with_labels(over_trials(rows, CELL, TIME_METRICS, run.interval, totals))


@table(if_empty=_NEEDS_TIMING)
def trials(run: PrimitiveRun) -> pd.DataFrame:
    """The same, for each trial. `capped` says that the time cap ended it early."""
    throttled = run.table("hosts").set_index(["trial", "host"])["throttled"]
    rows = describe_samples(run.timed_calls).join(throttled, on=["trial", "host"])
    rows["capped"] = rows["samples"] < run.record.parameters["iterations"]
    # Abbasi's screening also drops every throttled trial.
    was_throttled = rows["throttled"].fillna(False).astype(bool)
    rows["screened_mean_us"] = rows["screened_mean_us"].mask(was_throttled)
    rows["screened_out"] = rows["screened_out"].mask(was_throttled, rows["samples"])
    return run.with_labels(rows)


@table(if_empty=_NEEDS_TIMING)
def sizes(run: PrimitiveRun) -> pd.DataFrame:
    """Each algorithm's sizes in bytes. Some schemes' signatures vary in length, so a signature's is the mean."""
    rows = run.footprints.groupby("algorithm")[SIZES].max()
    signings = run.timed_calls[run.timed_calls["operation"] == "sign"]
    lengths = signings.groupby("algorithm")["output_bytes"]
    mean_lengths = lengths.mean().round().reindex(rows.index)
    rows["ciphertext_or_signature_bytes"] = mean_lengths.fillna(rows["ciphertext_or_signature_bytes"])
    rows["longest_signature_bytes"] = lengths.max()
    return with_traits(rows.astype("Int64").reset_index()).assign(source="measured")


@table(if_empty=_NEEDS_TIMING)
def memory(run: PrimitiveRun) -> pd.DataFrame:
    """The memory for one round of an algorithm's operations, for each host."""
    metrics = ["peak_rss_kb", "working_memory_kb"]
    return run.with_labels(over_trials(run.footprints, ["host", "algorithm"], metrics, run.interval))


@table(if_empty=NEEDS_COUNTERS)
def counters(run: PrimitiveRun) -> pd.DataFrame:
    """The instructions, cycles and cache misses of a call. `missing_because` says why a host has none."""
    return run.with_labels(per_operation(run.rows_of("counters", "counts"), run.interval))


@table(if_empty="It needs `threads` among the `experiments`.")
def threads(run: PrimitiveRun) -> pd.DataFrame:
    """An operation's throughput with each number of threads."""
    return _throughput(run, experiment="threads", against="threads")


@table(if_empty="It needs `batches` among the `experiments`.")
def batches(run: PrimitiveRun) -> pd.DataFrame:
    """An operation's throughput with each batch size."""
    return _throughput(run, experiment="batches", against="batch_size")


@table(if_empty="It needs `energy` among the `experiments`.")
def energy(run: PrimitiveRun) -> pd.DataFrame:
    """The energy per operation, idle power included, while one thread repeats it."""
    rows = run.energy_trials.rename(columns={"throttled": "throttled_trials"})
    rows["energy_trials"] = rows["energy_uj_per_op"].notna()
    metrics = ["energy_uj_per_op", "energy_above_idle_uj_per_op", "mean_power_mw", "idle_power_mw"]
    totals = ("energy_trials", "throttled_trials")
    cells = run.with_labels(over_trials(rows, CELL, metrics, run.interval, totals))

    sources = [run.power_sources[host] for host in cells["host"]]
    labels = pd.Series([source.label for source in sources], dtype=str)
    cells["energy_source"] = labels.where(cells["energy_uj_per_op"].notna(), NOT_MEASURED)
    cells["energy_method"] = [source.method for source in sources]
    # A note says why a trial has no energy. The other trials' notes are empty and sort first, so `max` skips them.
    notes = rows.groupby(CELL)["power_note"].max()
    return cells.join(notes.rename("energy_note"), on=CELL)


@table(if_empty="It needs the timings of two or more hosts.")
def slowdown(run: PrimitiveRun) -> pd.DataFrame:
    """Each other host's time over that of the fastest host, which is named in `against`."""
    cells = run.with_labels(ratios.slowdown(run.trials()))
    same_machine = [
        fastest in run.machines[machine]
        for machine, fastest in zip(cells["machine"], cells["against"], strict=True)
    ]
    return cells.assign(same_machine=same_machine)


@table(if_empty="It needs `cross_check` among the `experiments`, and another implementation on a host.")
def cross_checks(run: PrimitiveRun) -> pd.DataFrame:
    """Whether the agent and each peer accepted each other's output in every trial.

    `independent` is false for liboqs-python. The agent runs either the same liboqs or aws-lc, and aws-lc takes its
    ML-KEM and ML-DSA from the same sources as liboqs.
    """
    checks = run.checks.groupby(["host", "algorithm", "peer", "peer_version"], as_index=False).agg(
        peer_accepts_agent=("peer_accepts_agent", "all"),
        agent_accepts_peer=("agent_accepts_peer", "all"),
        trials=("trial", "size"),
    )
    checks["agrees"] = checks[["peer_accepts_agent", "agent_accepts_peer"]].all(axis=1)
    if run.absent_peers:
        checks["left_out"] = " ".join(run.omitted_checks())
    checks = run.with_labels(checks)
    return checks.assign(independent=checks["peer"] != "liboqs-python")


@table(if_empty=NEEDS_LIBOQS_PYTHON)
def liboqs_python(run: PrimitiveRun) -> pd.DataFrame:
    """The time of a call in the agent and through liboqs-python. `ratio` is liboqs-python ÷ agent.

    `implementation` is the agent's code, and `same_code` says whether liboqs-python ran that too.
    """
    by_python = describe_samples(run.rows_of("timing", "python_timings"))
    by_agent = run.trials()
    keys = [*CELL, "replicate", "trial"]
    python_times = by_python[keys].assign(python_us=by_python["mean_us"])
    agent_times = by_agent[keys].assign(agent_us=by_agent["mean_us"])
    both = python_times.merge(agent_times, on=keys)
    cells = run.with_labels(over_trials(both, CELL, ["agent_us", "python_us"], run.interval))
    of_pairs = ratios.paired_ratios(by_python, by_agent, CELL, "ratio")
    same_code = [_is_liboqs_own_choice(run, code) for code in cells["implementation"]]
    cells["same_code"] = pd.Series(same_code, dtype=bool)
    return cells.merge(of_pairs.drop(columns="interval_scope"), on=CELL)


@table(if_empty="It needs the timings of a standardised algorithm, such as ML-KEM-768.")
def standards(run: PrimitiveRun) -> pd.DataFrame:
    """The algorithms' sizes, beside those that their specifications lay down."""
    return check_sizes(run.table("sizes")).assign(source="measured")


def _is_liboqs_own_choice(run: PrimitiveRun, code: str) -> bool:
    """Whether the agent ran what liboqs chooses by itself for the CPU, as liboqs-python always does."""
    if run.implementations != ["best"]:
        return False
    # The SHA-2 instructions are the agent's own addition to liboqs.
    return code.startswith("liboqs") and "SHA-2 instructions" not in code


def _throughput(run: PrimitiveRun, experiment: str, against: str) -> pd.DataFrame:
    cells = run.with_labels(scaling(run.rows_of(experiment, "loops"), against, run.interval))
    usable_cores = {name: host.usable_cores for name, host in run.record.hosts.items()}
    return cells.astype({against: int}).assign(usable_cores=cells["host"].map(usable_cores))
