"""Checks that an import holds one set-up. Its ratios between suites would otherwise compare machines or links."""

from collections.abc import Sequence

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.studies.handshakes.schema import SETUP_LABELS

CONDITIONS = (
    *("host", "machine", "platform", "device", "library", "version"),
    *("link", "delay_ms", "jitter_ms", "loss_percent", "rate_kbit_s", "mtu"),
    *("resumption", "mutual_tls", "deployment"),
    *("transport", "chain", "hello_retry", "initcwnd", "request_bytes", "response_bytes"),
)
"""Columns that describe a set-up. An import does not keep them, but checks that each has a single value."""

_MOST_QUOTED_CHARACTERS = 40


def refuse_several_setups(labels: pd.DataFrame) -> None:
    """Refuse lines that differ in a label of their set-up. `labels` has each one's `file`, `line` and labels."""
    for name in labels.columns.intersection([*SETUP_LABELS, *CONDITIONS]):
        stated = labels.assign(text=labels[name].fillna(""))
        stated = stated[stated["text"] != NOT_MEASURED]  # One cell of a run may lack its energy.
        different = stated[~stated["text"].str.casefold().duplicated()]
        if len(different) > 1:
            first, second = different.head(2).itertuples()
            raise PqlabError(
                f"{first.file}, line {first.line}, has the {name} '{first.text[:_MOST_QUOTED_CHARACTERS]}', but "
                f"{second.file}, line {second.line}, has '{second.text[:_MOST_QUOTED_CHARACTERS]}'. An import "
                "holds one set-up. Import each from a file of its own, and use `pqlab compare`."
            )


def refuse_cells_in_two_files(rows: pd.DataFrame, keys: Sequence[str], other_remedy: str = "") -> None:
    """Refuse two `rows` with the same `keys`, and name the `file` of each."""
    clashing = rows[rows.duplicated(keys, keep=False)].sort_values(list(keys))
    if clashing.empty:
        return
    first, second = clashing.head(2).itertuples()
    raise PqlabError(
        f"{first.file} and {second.file} have different figures for {first.kem} + {first.signature}, and may be "
        f"of different machines. Import each into a folder of its own. {other_remedy}".strip()
    )
