"""`Choice`: the costs of a run's suites, judged against a budget."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pqlab.display import ShownAsTable
from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.options import TlsOptions
from pqlab.tls.run import LoopingRun
from pqlab.workflows.choice import selection
from pqlab.workflows.choice.budget import Budget
from pqlab.workflows.choice.cells import cells_for
from pqlab.workflows.choice.suite_costs import costs_of, leaves_out_loss, notes_on, options_of


@dataclass(frozen=True, repr=False)
class Choice(ShownAsTable):
    """A run's suites, judged against a budget. `pqlab.choose_suites` returns one."""

    run: LoopingRun
    limits: Budget
    suites: pd.DataFrame
    """A row for each suite: its costs and their sources, `fits`, `on_front`, `why_not` and `warning`."""
    notes: tuple[str, ...]
    """What the costs stand for, and what they leave out."""
    options: TlsOptions = field(default_factory=TlsOptions)
    """The options and the data of the connections that were judged."""

    @property
    def budget(self) -> dict[str, Any]:
        """The budget as a dict, with every default filled in."""
        return self.limits.model_dump()

    def overview(self) -> pd.DataFrame:
        """Make the table that a notebook shows: each suite's verdict, and any warning about its algorithms."""
        proviso = ", if no packet is lost" if leaves_out_loss(self.run, self.limits) else ""
        verdicts = []
        for suite in self.suites.itertuples():
            if suite.on_front:
                verdicts.append(f"fits, on the front{proviso}")
            elif suite.fits:
                verdicts.append(f"fits{proviso}")
            else:
                verdicts.append(suite.why_not)
        return self.suites[SUITE].assign(verdict=verdicts, warning=self.suites["warning"])


def choose_from(run: Results, budget: Budget) -> Choice:
    """Judge each suite of a measured run of the handshakes or the network study against a budget."""
    if not isinstance(run, LoopingRun):
        raise PqlabError(
            f"{run.name} is no measured run of handshakes. Give a run of the handshakes or the network study."
        )
    candidates = cells_for(run, budget)
    options = options_of(candidates)
    judged = selection.judge_suites(costs_of(run, budget, candidates), budget)
    return Choice(run, budget, judged.drop(columns="unmeasured"), notes_on(run, budget, options), options)
