"""The method's validation: results of other authors that a correct measurement reproduces, beside a run's own."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.text.formatting import counted, listed

_KEY = "paper-validation"
_CAPTION = (
    "Validation against outside results that do not depend on the host. Theirs are published figures, and ours "
    "are computed from this paper's runs. Each tolerance is the same for every run."
)
_HEADINGS = ("Quantity", "Source", "Theirs", "Ours", "Tolerance", "Agrees")


@dataclass(frozen=True)
class OutsideCheck:
    """One published result, and a run's figure for the same quantity. Each text is short enough for a table's cell."""

    quantity: str
    """What is compared, with its unit, such as "Round trips with a 35 kB reply"."""
    source: str
    """The authors, such as "Sosnowski et al."."""
    theirs: str
    ours: str
    tolerance: str
    """How near the two must be, such as "0.25"."""
    agrees: bool


def validation_table(checks: Sequence[OutsideCheck]) -> Table:
    """Tabulate the checks that the paper's runs allow."""
    if not checks:
        return Table.absent(_KEY, _CAPTION, "No run has a case for which we know an outside result.")
    rows = []
    for check in checks:
        verdict = "yes" if check.agrees else "no"
        rows.append([check.quantity, check.source, check.theirs, check.ours, check.tolerance, verdict])
    columns = [("", heading) for heading in _HEADINGS]
    return Table(_KEY, _CAPTION, columns, rows, pd.DataFrame(map(asdict, checks)), text_columns=2)


def validation_text(checks: Sequence[OutsideCheck]) -> Text:
    """Count the checks that agree, and name those that do not."""
    if not checks:
        outcome = "These runs have no case for which we know such a result, so nothing validates them here."
        return Text(_KEY, {"outcome": outcome})
    numbers = Numbers()
    failed = [f"“{check.quantity}”" for check in checks if not check.agrees]
    agreeing = numbers.note("agreeing", len(checks) - len(failed))
    outcome = f"Our runs allow {counted(len(checks), 'such check')}, and pass {agreeing}."
    if failed:
        outcome += f" They fail {listed(failed)}, so related results need care."
    return Text(_KEY, {"outcome": outcome}, numbers)
