"""Small runs of made-up rows, for testing the store. Each row's values follow from its trial's number."""

import pyarrow as pa

from pqlab.store.format import Measurement, PlannedTrial, labelled
from pqlab.store.reader import StoredRun
from pqlab.store.schemas import TEXT
from pqlab.store.writer import open_writer

SCHEMAS = {
    "attempts": pa.schema({"outcome": TEXT, "latency_ms": pa.float64()}),
    "sizes": pa.schema({"bytes": pa.int64()}),
}


def manifest(planned_trials):
    return {"study": "any", "parameters": {}, "hosts": {}, "path": "lan", "planned_trials": planned_trials}


def latencies_ms(number):
    return [number + row / 10 for row in range(1 + number % 3)]


def measurement(number):
    latencies = latencies_ms(number)
    attempts = {"outcome": [f"outcome {number}"] * len(latencies), "latency_ms": latencies}
    tables = {
        "attempts": pa.table(attempts, SCHEMAS["attempts"]),
        "sizes": pa.table({"bytes": [100 * number]}, SCHEMAS["sizes"]),
    }
    return Measurement({}, {name: labelled(table, {"host": "ue1"}) for name, table in tables.items()})


def measure(folder, planned_trials, stop_after=None):
    """Begin, resume or extend a run, with the calls that a campaign makes."""
    with open_writer(folder) as writer:
        if not (folder / "manifest.json").exists():
            writer.write_manifest(manifest(planned_trials))
        earlier = StoredRun(folder).manifest.content
        if earlier["planned_trials"] < planned_trials:
            writer.write_manifest(earlier | {"planned_trials": planned_trials})
        saved = {trial.number for trial in writer.saved_trials()}
        for number in range(1, (stop_after or planned_trials) + 1):
            if number not in saved:
                with writer.attempt(PlannedTrial(number, number, {"size": number % 2})) as staged:
                    staged.save(measurement(number))
        if stop_after is None:
            writer.finish()
    return folder


def opened(folder):
    return StoredRun(folder, SCHEMAS)


def whole_trials(run):
    """List the numbers of the trials that have both tables. Whatever can be read must be what was written."""
    numbers = []
    for trial in run.trials:
        attempts = trial.read_arrow("attempts")
        sizes = trial.read_arrow("sizes")
        if attempts is not None:
            assert attempts["latency_ms"].to_pylist() == latencies_ms(trial.number)
            assert set(attempts["outcome"].to_pylist()) == {f"outcome {trial.number}"}
        if sizes is not None:
            assert sizes["bytes"].to_pylist() == [100 * trial.number]
        if attempts is not None and sizes is not None:
            numbers.append(trial.number)
    return numbers
