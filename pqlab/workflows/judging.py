"""`pqlab claims`: each claim judged on its paper's own tables and on a run."""

from collections.abc import Iterable, Mapping
from functools import cache

import pandas as pd

from pqlab.analysis import verdicts
from pqlab.analysis.claims import Claim, claims_for
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.verdicts import Verdict
from pqlab.errors import NoTrialYetError
from pqlab.results import catalogue
from pqlab.results.base import Results
from pqlab.store.published import published_names


def judge_claims(studies: Iterable[str], runs: Mapping[str, Results]) -> pd.DataFrame:
    """Make a row for each claim of `studies`. `runs` has the run of each study that was measured."""
    open_published = cache(catalogue.open_published)
    rows_of = cache(lambda results: results.claim_rows())

    def on_published(claim: Claim) -> Verdict:
        if claim.published not in published_names():
            return Verdict(NOT_MEASURED, why="no figures at hand")
        published = open_published(claim.published)
        rows = rows_of(published)
        # A project's published set names no cell columns. Each of its rows is a cell, so any other column will do.
        cell_columns = published.cell_columns or [column for column in rows if column != claim.metric]
        return verdicts.judge(claim, rows, cell_columns)

    def on_run(claim: Claim, run: Results | None) -> Verdict:
        if run is None:
            return Verdict(NOT_MEASURED, why="no run")
        try:
            rows = rows_of(run)
        except NoTrialYetError:
            return Verdict(NOT_MEASURED, why="the run has no finished trial")
        return verdicts.judge(claim, rows, run.cell_columns)

    table = []
    for study in studies:
        run = runs.get(study)
        for claim in claims_for(study):
            table.append(verdicts.verdict_row(claim, on_published(claim), on_run(claim, run)))
    return pd.DataFrame(table, columns=verdicts.COLUMNS)
