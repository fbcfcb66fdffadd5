"""The cells of a run that a budget is about: those with its link and its data, and all with the same options."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.studies.network.analysis.cells import has_data, is_plain
from pqlab.studies.network.analysis.remedies import remedies_in
from pqlab.studies.network.columns import DATA, PLAIN
from pqlab.studies.network.link import describe_link, link_of
from pqlab.studies.network.run import NetworkRun
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.text.formatting import exact_size, listed
from pqlab.tls.run import LoopingRun
from pqlab.tls.run_setup import describe_options
from pqlab.workflows.choice.budget import Budget

_MOST_LINKS_NAMED = 6


def cells_for(run: LoopingRun, budget: Budget) -> pd.DataFrame:
    """Pick the rows of the summary that a budget is about, with a column for each option. There is one at least."""
    if not isinstance(run, NetworkRun):
        # An option that an older run lacks was plain.
        options = {name: run.record.parameters.get(name, plain) for name, plain in PLAIN.items()}
        cells = run.table("summary").assign(**options)
        return _with_budgets_data(cells, budget, run.name) if budget.is_about_data else cells

    cells = _over_link(run, budget.conditions or Conditions())
    if budget.is_about_data:
        return _with_plainest_options(_with_budgets_data(cells, budget, f"over that link, {run.name}"))
    if not is_plain(cells).any():
        raise PqlabError(
            f"over that link, {run.name} has no plain handshake, only connections with options or data. To judge "
            f"those, give `response_bytes`. It has {_sizes_in(cells, 'response_bytes')}."
        )
    return cells[is_plain(cells)]


def _over_link(run: NetworkRun, link: Conditions) -> pd.DataFrame:
    """Pick the cells over exactly this link."""
    tunnel_mtu = run.entries.tunnel_mtu
    if tunnel_mtu is not None:
        link = replace(link, mtu=min(link.mtu, tunnel_mtu))
    cells = run.table("summary")
    factors = pd.Series(asdict(link))
    is_over_link = (cells[factors.index] == factors).all(axis=1)
    if not is_over_link.any():
        raise PqlabError(
            f"{run.name} has no cell over that link ({describe_link(link)}). Measure it with `pqlab run network`, "
            f"or give a run of the handshake study for an estimate of the latency. {_links_in(cells)}"
        )
    return cells[is_over_link]


def _links_in(cells: pd.DataFrame) -> str:
    links = list(dict.fromkeys(describe_link(link_of(cell)) for cell in cells.to_dict("records")))
    if len(links) > _MOST_LINKS_NAMED:
        return "The summary's column `link` lists the run's links."
    return f"The run has: {'; '.join(links)}."


def _with_budgets_data(cells: pd.DataFrame, budget: Budget, subject: str) -> pd.DataFrame:
    """Pick the cells with the budget's request and reply. A size that it leaves open must be the only one.

    No size stands in for another, since the time to the last byte rises in steps of a whole round trip.
    """
    for column, size_bytes in budget.data_sizes.items():
        if not (cells[column] == size_bytes).any():
            raise PqlabError(
                f"{subject} has no cell with a `{column}` of {exact_size(size_bytes)}. It has "
                f"{_sizes_in(cells, column)}. Give a size that it has, or measure with `{column}={size_bytes}`."
            )
        cells = cells[cells[column] == size_bytes]

    if budget.ttlb_ms is not None:
        if 0 in budget.data_sizes.values() and not has_data(cells).any():
            raise PqlabError(
                "`ttlb_ms` needs a reply. Give a `response_bytes` above 0, or limit `latency_ms`."
            )
        cells = cells[has_data(cells)]
    if cells.empty:
        raise PqlabError(
            f"{subject} has no connection with data, and so no time to last byte. Measure with, say, "
            "`response_bytes=50kB`, or limit `latency_ms`."
        )

    for column in reversed(DATA):  # The reply is the likelier choice, and may settle the request.
        if cells[column].nunique() > 1:
            raise PqlabError(
                f"{subject} has several sizes of `{column}`: {_sizes_in(cells, column)}. "
                f"Add `{column}` to the budget, with one of them."
            )
    return cells


def _sizes_in(cells: pd.DataFrame, column: str) -> str:
    return listed([exact_size(int(size)) for size in sorted(cells[column].unique())])


def _with_plainest_options(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep one set of options for all suites, so that none is favoured by a remedy that only it was given."""
    by_options = [group for _, group in cells.groupby(list(PLAIN), observed=True)]
    return min(by_options, key=lambda group: _distance_from_plain(group.iloc[0].to_dict()))


def _distance_from_plain(cell: Mapping[str, Any]) -> tuple[int, int]:
    return len(remedies_in(cell)), len(describe_options(cell))
