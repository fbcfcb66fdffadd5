"""The rows that the exhibits on replies show, with the names that tell them apart.

Three columns name a row. `place` is its link, and its load if the rows differ in that. `options` are those of its
options that not every row has, leaving out the reply and the remedies. `suite` is its suite.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab.studies.network.analysis.cells import CELL, interval_columns
from pqlab.studies.network.analysis.remedies import CASE, NO_REMEDY, REMEDIES, best_remedies, held_settings
from pqlab.studies.network.analysis.replies import SHARES
from pqlab.studies.network.columns import LINK, PLAIN
from pqlab.studies.network.exhibits.tables.parts import Row, link_texts
from pqlab.studies.network.run import NetworkRun
from pqlab.text.formatting import listed, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.run_setup import describe_options

TIME = SHARES["time"]
WORST_TIME = SHARES["time at worst"]

_OPTIONS = [column for column in PLAIN if column != "response_bytes"]
_OPTIONS_BUT_REMEDIES = [column for column in _OPTIONS if column in CASE]


@dataclass(frozen=True)
class Case:
    """One suite, link and reply: without a remedy, and with each."""

    untreated: Row
    treated: pd.DataFrame

    @property
    def best(self) -> list[str]:
        """The label of the remedy that saves most, and of each that ties with it."""
        return list(best_remedies(self.treated)["label"])


@dataclass(frozen=True)
class Energy:
    """One side's energy."""

    cost: str
    """Its name in `reply_thresholds`."""
    metric: str
    whose: str
    source: str

    @property
    def share(self) -> str:
        """Its column in `reply_shares`."""
        return SHARES[self.cost]

    @property
    def name(self) -> str:
        return f"energy of the {self.whose} ({self.source})"


def shares(run: NetworkRun) -> pd.DataFrame:
    """Get the table `reply_shares`, named and in order."""
    return _named(run.table("reply_shares"), _OPTIONS)


def thresholds(run: NetworkRun) -> pd.DataFrame:
    """Get the table `reply_thresholds`, named and in order."""
    return _named(run.table("reply_thresholds"), _OPTIONS)


def savings(run: NetworkRun) -> pd.DataFrame:
    """Get the table `remedies`, named and in order, with the shares of each row's case without a remedy.

    `setting` puts a row's remedy in words. `label` is the remedy's name, or its setting if it has several.
    `share_failed` counts the failed attempts behind the shares.
    """
    table = run.table("remedies")
    held = held_settings(table)
    rows = _named(table, [*_OPTIONS_BUT_REMEDIES, *held])
    if rows.empty:
        return rows
    rows["setting"] = [_setting(row) for row in rows.drop(columns=held).to_dict("records")]
    has_one_setting = rows.groupby("remedy")["setting"].transform("nunique") == 1
    rows["label"] = rows["remedy"].where(has_one_setting, rows["setting"])

    figures = interval_columns(TIME, WORST_TIME)
    all_shares = run.table("reply_shares")
    if all_shares.empty:
        return rows.assign(**dict.fromkeys(figures, float("nan")), share_failed=0)
    untreated = rows.loc[rows["remedy"] == NO_REMEDY, CELL]
    of_cases = untreated.merge(all_shares, on=CELL).rename(columns={"failed": "share_failed"})
    rows = rows.merge(of_cases[[*CASE, *figures, "share_failed"]], on=CASE, how="left")
    return rows.fillna({"share_failed": 0})


def cases(rows: pd.DataFrame) -> Iterator[Case]:
    """Divide the rows of `savings` into their cases."""
    for _, of_case in rows.groupby(CASE, sort=False, observed=True):
        is_untreated = of_case["remedy"] == NO_REMEDY
        (untreated,) = of_case[is_untreated].to_dict("records")
        yield Case(untreated, of_case[~is_untreated])


def remedy_labels(rows: pd.DataFrame) -> list[str]:
    """List the remedies in the rows of `savings`: first each by itself, and then their combinations."""
    treated = rows[rows["remedy"] != NO_REMEDY].sort_values("initcwnd", kind="stable")
    positions = {remedy: position for position, remedy in enumerate(REMEDIES)}
    position = treated["remedy"].map(positions).fillna(len(REMEDIES))
    return list(treated.assign(position=position).sort_values("position", kind="stable")["label"].unique())


def energies(run: NetworkRun, rows: pd.DataFrame) -> list[Energy]:
    """List the energies that the rows of `shares` have. If both ends share a machine, one covers both."""
    known = []
    for cost, prefix in (("energy", ""), ("client energy", "client_")):
        if rows[SHARES[cost]].notna().any():
            whose = rows[f"{prefix}energy_covers"].iloc[0]
            source = rows[f"{prefix}energy_source"].iloc[0]
            known.append(Energy(cost, f"{prefix}energy_mj_per_conn", whose, source))
    return known[:1] if run.record.ends_share_a_machine else known


def baselines(rows: pd.DataFrame) -> list[list[str]]:
    """List the key exchange and the signature of each of the rows' baselines."""
    return [name.split(" + ") for name in rows["baseline"].dropna().unique()]


def baseline_name(rows: pd.DataFrame) -> str:
    """Name the suite that the rows are set against."""
    return " or ".join(suite_name(*suite) for suite in baselines(rows))


def subject(row: Row) -> str:
    """Name a row's suite, with its `options`."""
    return f"{row['suite']} with {row['options']}" if row["options"] else str(row["suite"])


def _named(rows: pd.DataFrame, option_columns: list[str]) -> pd.DataFrame:
    """Add `suite`, `place`, `options` and `shared_options`, and sort by link, options, suite and reply."""
    if rows.empty:
        return rows
    order = ["delay_ms", *LINK, "concurrency", *option_columns, *SUITE, "response_bytes"]
    rows = rows.sort_values([column for column in dict.fromkeys(order) if column in rows], ignore_index=True)
    phrases = [describe_options(row) for row in rows[option_columns].to_dict("records")]
    shared = [phrase for phrase in phrases[0] if all(phrase in of_row for of_row in phrases)]
    return rows.assign(
        suite=[suite_name(*suite) for suite in zip(rows["kem"], rows["signature"], strict=True)],
        place=link_texts(rows),
        options=[_options_text(of_row, shared) for of_row in phrases],
        shared_options=listed(shared) if shared else "",
    )


def _options_text(phrases: list[str], shared: list[str]) -> str:
    own = [phrase for phrase in phrases if phrase not in shared]
    return listed(own) if own else ""


def _setting(row: Mapping[str, Any]) -> str:
    if row["remedy"] == NO_REMEDY:
        return NO_REMEDY
    changed: dict[str, Any] = {}
    for remedy in row["remedy"].split(" + "):
        changed |= {column: row[column] for column in REMEDIES[remedy] if column in row}
    return listed(describe_options(changed))
