"""The public functions that compare results, or judge them against a claim or a budget."""

from typing import Any

import pandas as pd

from pqlab import discovery
from pqlab.api.arguments import Place, Runs
from pqlab.api.loading import load, load_runs
from pqlab.public_calls import public
from pqlab.results import comparison
from pqlab.results.base import Results
from pqlab.results.contrast import make_contrast
from pqlab.results.mixed_run import best_of
from pqlab.workflows import judging
from pqlab.workflows.choice.budget import read_budget
from pqlab.workflows.choice.choosing import Choice, choose_from


@public
def compare(a: Place | Results, b: Place | Results) -> comparison.Comparison:
    """Set two results of one study side by side, with their ratios and the differences in their set-ups.

    For two measured runs, it also judges whether the later one agrees with the earlier.

    Args:
        a: A run or a published set. It is the numerator of each ratio.
        b: Another, which is the denominator.
    """
    return comparison.compare(load(a), load(b))


@public
def contrast(
    run: Place | Results, *, a: Any, b: Any, metric: str | None = None, margin_percent: float = 5
) -> pd.DataFrame:
    """Judge whether `a` is higher than `b`, lower, or equivalent, under each set of conditions in a run.

    Each row has both sides' means, and the `difference` (a − b) and the `ratio` (a ÷ b) from paired blocks, all
    with 95% intervals. Its `verdict` is `higher`, `lower`, `equivalent` or `inconclusive`, and allows for the
    number of rows. `docs/how-to/questions.md` explains every column.

    Args:
        run: A run that pqlab measured, or its folder.
        a: A suite as "KEM+SIGNATURE", a value of one of the cells' columns, or "COLUMN=VALUE".
        b: The other side, in the same form. If it is the same as `a`, then `a` stands for its control trials.
        metric: A column of the table `trials`. By default it is the study's lead metric, such as `latency_ms`.
        margin_percent: The largest difference that counts as equivalent. Choose it before you see the results.
    """
    return make_contrast(load(run), a, b, metric, margin_percent)


@public
def claims(runs: Runs | None = None) -> pd.DataFrame:
    """Judge each claim on its paper's own tables and on a run. There is a row for each claim.

    `published_verdict` says whether the paper's tables agree with its text, `run_verdict` whether the claim
    replicates on like hardware, and `here_verdict` whether it holds on the run's own.
    `docs/method/claims.md` has the rest.

    Args:
        runs: As for `load_runs`. Given one loaded run, only the claims of its study are listed.
    """
    measured = {} if runs is None else load_runs(runs)
    studies = list(measured) if isinstance(runs, Results) else discovery.study_names()
    return judging.judge_claims(studies, measured)


@public
def choose_suites(run: Place | Results, example: str | None = None, **budget: Any) -> Choice:
    """Find the suites of a run that fit a budget, their Pareto front, and why each other one does not fit.

    Args:
        run: A measured run of the handshakes or the network study.
        example: An example budget to start from, such as "iot-fleet".
        budget: Any of `level` (NIST's category), `classical_signature`, `latency_ms`, `energy_mj`, `energy_of`,
            `handshake_bytes`, `clients`, `handshakes_per_s` and `link`. For a run with data, also `ttlb_ms`, and
            `response_bytes` and `request_bytes`, such as "40kB". `docs/how-to/choosing.md` explains each.
    """
    checked = read_budget(example, budget)
    return choose_from(best_of(load(run)), checked)
