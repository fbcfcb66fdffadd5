"""The commands that compare results or judge claims."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

import pqlab
from pqlab.cli.options import (
    Format,
    RunName,
    checked_format,
)
from pqlab.cli.printing import print_table, warn_about
from pqlab.errors import NoTrialYetError, PqlabError, say

_WHAT_IS_COMPARED = {"handshakes": "suite at the same concurrency", "primitives": "algorithm in common"}
_REMEDIES = {
    "network": "Measure at least one cell in both, with the same `attempts` and `timeout_s`. Their defaults depend "
    "on the grid, and the table `summary` gives each cell's."
}


def compare(a: RunName, b: RunName, output_format: Format = "text") -> None:
    """Set two runs, or a run and a published set, side by side. Ratios are A ÷ B.

    For two measured runs, it also says whether the later one agrees with the earlier.
    """
    from pqlab.results.base import Results
    from pqlab.results.imported import Imported
    from pqlab.text.comparisons import ratios_as_text

    output_format = checked_format(output_format)
    comparison = pqlab.compare(a, b)
    sides = dict(zip(comparison.names, (comparison.a, comparison.b), strict=True))
    if comparison.ratios.empty:
        for name, side in sides.items():
            if isinstance(side, Imported):  # Its warnings say which of its algorithms match nothing, and why.
                warn_about(side, f"in {name}, ")
        shared = _WHAT_IS_COMPARED.get(comparison.a.study, "cell in common")
        remedy = _REMEDIES.get(comparison.a.study, "Measure at least one cell in both.")
        raise PqlabError(f"{a} and {b} have no {shared}. {remedy}")

    # In any other format, standard output holds the table alone.
    stream = sys.stdout if output_format == "text" else sys.stderr
    verdict = "are alike." if comparison.differences.empty else "differ in:"
    print(f"a is {a} and b is {b}. Their set-ups {verdict}", file=stream)
    for aspect, of_a, of_b in comparison.differences.to_numpy():
        print(f"{aspect}\n  a: {of_a}\n  b: {of_b}", file=stream)
    print(file=stream)

    has_own_table = type(comparison.a).ratios_to is not Results.ratios_to
    if output_format == "text" and not has_own_table:
        rules = (comparison.b if comparison.a.is_published else comparison.a).comparison_rules
        print(ratios_as_text(comparison.ratios, rules.origin_columns, rules.headings))
    else:
        print_table(comparison.ratios, output_format, comparison.a)
    agreement = comparison.agreement()
    if agreement:
        print(f"\n{agreement}", file=stream)
    for name, side in sides.items():
        warn_about(side, f"in {name}, ")


def contrast(
    run: Annotated[str, typer.Argument(help="The folder of a run that pqlab measured.")],
    a: Annotated[str, typer.Option(help="KEM+SIGNATURE, a value such as ML-KEM-768, or COLUMN=VALUE.")],
    b: Annotated[str, typer.Option(help="The other side, in the same form.")],
    metric: Annotated[
        str | None, typer.Option(help="A column of the table `trials`. [default: the study's lead metric]")
    ] = None,
    margin_percent: Annotated[
        float, typer.Option(help="The largest difference that counts as equivalent.")
    ] = 5,
    output_format: Format = "text",
) -> None:
    """Judge whether A is higher than B, lower, or equivalent, for each concurrency, link or other condition."""
    from pqlab.analysis.estimates import FEWEST_FOR_VERDICT
    from pqlab.results.run import Run
    from pqlab.text.comparisons import contrast_as_text

    output_format = checked_format(output_format)
    results = pqlab.load(run)
    table = pqlab.contrast(results, a=a, b=b, metric=metric, margin_percent=margin_percent)
    assert isinstance(results, Run), "a contrast refuses any other results"
    if output_format == "text":
        more_replicates = results.size.remedy(
            "replicates", max(FEWEST_FOR_VERDICT, results.replicate_count + 1)
        )
        print(contrast_as_text(table, results.comparison_rules.headings, more_replicates))
    else:
        print_table(table, output_format, results)
    warn_about(results)


def claims(
    runs: Annotated[
        Path | None, typer.Argument(help="A run or a folder of runs. [default: data/runs]")
    ] = None,
    output_format: Format = "text",
) -> None:
    """Judge each claim: on its paper's own tables, on like hardware, and on the newest run's.

    The studies that have a run come first.
    """
    from pqlab import report
    from pqlab.results import catalogue
    from pqlab.store.reader import runs_folder
    from pqlab.workflows.claim_words import claims_as_text

    output_format = checked_format(output_format)
    measured = {}
    if runs or catalogue.measured_runs(runs_folder()):
        measured = pqlab.load_runs(runs or runs_folder())
    for study, results in measured.items():
        say(f"the {study} run is {results.name}. {results.provenance()}")
        with contextlib.suppress(NoTrialYetError):  # Its claims say so, and the other runs are still judged.
            warn_about(results)
    verdicts = pqlab.claims(measured)
    verdicts = verdicts.sort_values("study", key=lambda studies: ~studies.isin(list(measured)), kind="stable")
    if output_format == "text":
        print(claims_as_text(verdicts))
    elif output_format == "latex":
        print(*(table.to_latex() for table in report.claims_tables(verdicts, measured)), sep="\n")
    else:
        print_table(verdicts, output_format)
