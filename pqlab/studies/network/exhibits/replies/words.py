"""The words that the exhibits on replies share."""

import pandas as pd

from pqlab.studies.network.analysis.remedies import NO_REMEDY, REMEDIES
from pqlab.studies.network.analysis.replies import NEGLIGIBLE_PERCENT, SERIES
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.captions import Gap
from pqlab.studies.network.exhibits.replies import rows as reply_rows
from pqlab.studies.network.run import NetworkRun
from pqlab.text.formatting import capitalised, counted, exact_size, listed, paragraph
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.options import SAME

LIMIT = f"{NEGLIGIBLE_PERCENT}%"
NO_SHARES = Gap(
    "This run completed no reply with both a baseline, by default a classical suite, and another suite.",
    "sweeps=connections measures some.",
)
NO_REMEDIES = Gap(
    "This run completed no reply both with and without a remedy.", "sweeps=connections measures all five."
)
AT_WORST = (
    "A large handshake opens the congestion window for the reply, which at many sizes wins back the time that "
    "it cost. The share at worst supposes that the reply wins back nothing. It bounds only the handshake's part, "
    "so a noisy transfer can put a measured share above it."
)

_HELP_ANY_SUITE = {"window": "a larger window", "QUIC": "QUIC"}


def share_sentence(rows: pd.DataFrame) -> str:
    """Define a share."""
    return (
        f"A share is what a suite adds to {reply_rows.baseline_name(rows)} in the same block, as a percentage of "
        "the suite's own cost."
    )


def held_constant(rows: pd.DataFrame) -> str:
    """Say which options and load all the rows have in common, if any."""
    sentences = []
    if rows["shared_options"].iloc[0]:
        sentences.append(f"Every connection had {rows['shared_options'].iloc[0]}.")
    if rows["concurrency"].nunique() == 1:
        clients = int(rows["concurrency"].iloc[0])
        sentences.append("One client ran." if clients == 1 else f"{counted(clients, 'client')} ran at once.")
    return paragraph(*sentences)


def remedy_notes(savings: pd.DataFrame) -> str:
    """Say what each remedy's setting was, and which of them are no remedy for the suite in particular."""
    treated = savings[savings["remedy"] != NO_REMEDY].drop_duplicates("label").set_index("label")
    settings = [treated.loc[label, "setting"] for label in reply_rows.remedy_labels(savings)]
    sentences = [f"The {'remedy is' if len(settings) == 1 else 'remedies are'} {'; '.join(settings)}."]

    used = set(treated["remedy"].str.split(" + ", regex=False).explode())
    general = [_HELP_ANY_SUITE[remedy] for remedy in REMEDIES if remedy in used & _HELP_ANY_SUITE.keys()]
    if general:
        sentences.append(f"{capitalised(listed(general))} would speed up a classical suite too.")
    return paragraph(*sentences)


def crossing(above_at_bytes: int | None, below_from_bytes: int | None, largest_reply_bytes: int) -> str:
    """Say between which measured sizes a share falls below 5% for good. The arguments are of `reply_thresholds`."""
    if below_from_bytes is None:
        return f"not by {exact_size(largest_reply_bytes)}"
    if above_at_bytes is None:
        return f"already at {exact_size(below_from_bytes)}"
    return f"between {exact_size(above_at_bytes)} and {exact_size(below_from_bytes)}"


def cells_behind(run: NetworkRun, rows: pd.DataFrame) -> pd.DataFrame:
    """Get the summary's rows for some rows of any of the tables on replies."""
    columns = [column for column in (*SERIES, "response_bytes") if column in rows]
    return views.cells_of(run).merge(rows[columns].drop_duplicates())


def caption(run: NetworkRun, what: str, rows: pd.DataFrame, intervals: str) -> str:
    """Make a whole caption for these rows. The code that it compares includes their baseline's and their CAs'."""
    compared = rows[SUITE].copy()
    for issuer in ("ca_signature", "root_signature"):
        if (rows[issuer] != SAME).any():
            compared[issuer] = rows[issuer].mask(rows[issuer] == SAME, rows["signature"])
    compared = pd.concat([compared, pd.DataFrame(reply_rows.baselines(rows), columns=SUITE)])
    what = paragraph(what, held_constant(rows))
    return captions.caption(run, what, cells_behind(run, rows), intervals, compared=compared)
