"""Every table and exhibit of the reference runs and published sets, as text that can be compared.

Only the public interface is used, so the same text can be made with any release. To see what a change did:

    python tests/support/saved_numbers.py FOLDER    # before and after, then `diff -r` the two folders

Without a folder, this stores the digests that `tests/test_saved_numbers.py` checks. `make notebooks` runs that.
"""

import hashlib
import importlib
import inspect
import json
import sys
from functools import cache, partial
from pathlib import Path

import pandas as pd

import pqlab
from pqlab import report

ROOT = Path(__file__).resolve().parents[2]
DIGESTS = ROOT / "tests" / "data" / "saved-numbers.json"
REFERENCE_RUNS = sorted(folder.name for folder in (ROOT / "data" / "reference").iterdir())
PUBLISHED_SETS = sorted(file.stem for file in (ROOT / "data" / "published").glob("*.yml"))
ACROSS_RUNS = "across-runs"
REFUSED = "refused"

_STUDIES = ("network", "primitives", "sidecar", "registration", "harness", "load")
_PACKAGES = ("report", *(f"report.{study}" for study in _STUDIES))
_TAKES_RESULTS = {"run", "runs", "results", "sets", "bssl", "published"}
_PAPER_OF_PACKAGE = {
    "report": "hoque2026",
    "report.harness": "hoque2026",
    "report.network": "abbasi2025-tls",
    "report.sidecar": "faval2026",
}
_EXAMPLE_BUDGETS = ("iot-fleet", "vehicle-to-infrastructure", "firmware-updates", "payment-service")
# Another CPU or BLAS may round the last digits differently, and leave a residue where the answer is zero.
_SIGNIFICANT_DIGITS = 6
_SMALLEST = 1e-9


@cache
def opened(name):
    return pqlab.load(name if name in PUBLISHED_SETS else ROOT / "data" / "reference" / name)


def texts_of(name):
    """By item, the text of each table and exhibit of one run, one published set or `ACROSS_RUNS`."""
    makers = _across_runs() if name == ACROSS_RUNS else _of_results(opened(name))
    texts = {}
    for item, make in makers:
        try:
            texts[item] = as_text(make())
        except pqlab.PqlabError:
            texts[item] = REFUSED
    return texts


def digests_of(name):
    """As `texts_of`, shortened. What is refused is left out."""
    return {
        item: hashlib.sha256(text.encode()).hexdigest()[:12]
        for item, text in texts_of(name).items()
        if text != REFUSED
    }


def as_text(made):
    if isinstance(made, pd.DataFrame):
        return _frame_as_text(made)
    if isinstance(made, list):
        return "\n".join(map(as_text, made))
    if hasattr(made, "rows"):
        return f"{made.key}\n{made!r}\n{_frame_as_text(made.data)}"
    if hasattr(made, "figure"):
        return f"{made!r}\n{made.caption}"
    if hasattr(made, "paragraphs"):
        return json.dumps([made.key, made.paragraphs, made.numbers], indent=1, sort_keys=True)
    return str(made)


def _frame_as_text(frame):
    rounded = frame.copy()
    for column in frame.select_dtypes("float"):
        rounded[column] = frame[column].mask(frame[column].abs() < _SMALLEST, 0)
    if len(frame) > 5000:  # Raw rows. Hashing them is far quicker than printing them.
        row_hashes = pd.util.hash_pandas_object(rounded, index=False)
        return f"{list(frame.columns)}\n{hashlib.sha256(row_hashes.to_numpy().tobytes()).hexdigest()}"
    return rounded.to_csv(index=False, float_format=f"%.{_SIGNIFICANT_DIGITS}g")


def _of_results(results):
    yield "setup", lambda: json.dumps(results.setup(), indent=1)
    yield "provenance", results.provenance
    yield "warnings", results.warnings
    yield "headline", results.headline
    for table in sorted(results.tables):
        yield f"table.{table}", partial(results.table, table)
    for package in _PACKAGES:
        module = importlib.import_module(f"pqlab.{package}")
        for name in module.__all__:
            yield from _calls(package, getattr(module, name), results)


def _calls(package, exhibit, results):
    """The calls of one exhibit function on `results`, with each further argument that it needs."""
    parameters = list(inspect.signature(exhibit).parameters.values())
    if exhibit is report.own_exhibits:
        return
    if not parameters or parameters[0].name not in _TAKES_RESULTS:
        return
    item = f"{package}.{exhibit.__name__}"
    second = parameters[1].name if len(parameters) > 1 else None
    if second == "metric":
        for metric in ("latency_ms", "handshakes_per_s", "retransmissions", "energy_above_idle_mj_per_conn"):
            yield f"{item}.{metric}", partial(exhibit, results, metric)
    elif second == "level":
        for level in (1, 3, 5):
            yield f"{item}.{level}", partial(exhibit, results, level)
    elif second == "side":
        for side in ("server", "client"):
            yield f"{item}.{side}", partial(exhibit, results, side)
    elif second == "lan":
        lan = opened("handshakes-lan") if results.name == "handshakes-5g" else None
        yield item, partial(exhibit, results, lan)
    elif second == "published" or exhibit in (report.anova_table, report.correlation_table):
        yield item, partial(exhibit, results, opened(_PAPER_OF_PACKAGE[package]))
    else:
        yield item, partial(exhibit, results)


def _across_runs():
    runs = pqlab.load_runs(ROOT / "data" / "reference")
    verdicts = pqlab.claims(runs)
    yield "newest_runs", lambda: [run.name for run in runs.values()]
    yield "claims", lambda: verdicts
    yield "claims_tables", partial(report.claims_tables, verdicts, runs)
    yield "claims_text", partial(report.claims_text, verdicts)
    yield "claims.handshakes", partial(pqlab.claims, opened("handshakes"))
    yield "algorithms_table", report.algorithms_table

    primitives = importlib.import_module("pqlab.report.primitives")
    yield "parameter_sets_table", primitives.parameter_sets_table
    of_primitives = pqlab.compare(opened("primitives"), opened("abbasi2025"))
    yield "compare.primitives", partial(primitives.comparison_table, of_primitives)
    for other in ("hoque2026", "handshakes-lan"):
        comparison = pqlab.compare(opened("handshakes"), opened(other))
        yield f"compare.{other}", partial(report.comparison_table, comparison)
        yield f"compare.{other}.setup", partial(report.setup_table, comparison)

    for name in ("handshakes", "network"):
        for example in _EXAMPLE_BUDGETS:
            yield f"choice.{name}.{example}", partial(_choice_exhibits, opened(name), example)
    yield "choice.network.unimpaired", partial(_choice_exhibits, opened("network"), None)


def _choice_exhibits(run, example):
    choice = pqlab.choose_suites(run, example)
    return [report.choice_table(choice), report.choice_figure(choice)]


def _write_texts(folder, names):
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for item, text in texts_of(name).items():
            (folder / name / f"{item}.txt").write_text(text + "\n")


if __name__ == "__main__":
    everything = [*REFERENCE_RUNS, *PUBLISHED_SETS, ACROSS_RUNS]
    if len(sys.argv) > 1:
        _write_texts(Path(sys.argv[1]), sys.argv[2:] or everything)
    else:
        DIGESTS.write_text(json.dumps({name: digests_of(name) for name in everything}, indent=1) + "\n")
