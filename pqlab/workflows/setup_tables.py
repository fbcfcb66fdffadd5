"""What was measured, and on what."""

from dataclasses import asdict

import pandas as pd

from pqlab.algorithms import CATALOGUE
from pqlab.exhibits.table import Table
from pqlab.results.comparison import Comparison
from pqlab.text.formatting import MISSING


def algorithms_table() -> Table:
    headings = ["Algorithm", "Kind", "Family", "NIST level", "Codepoint", "Assigned by", "Caution"]
    rows = [
        [
            it.name,
            it.kind,
            it.family,
            str(it.nist_level or MISSING),
            f"{it.codepoint:#06x}",
            it.codepoint_owner,
            it.caution,
        ]
        for it in CATALOGUE
    ]
    data = pd.DataFrame(map(asdict, CATALOGUE)).astype({"nist_level": "Int64"})
    data = data.assign(**{name: data[name].str.join(" ") for name in ("spellings", "parts")})
    caption = "The algorithms that pqlab can measure."
    return Table("algorithms", caption, [("", it) for it in headings], rows, data, len(headings))


def setup_table(comparison: Comparison) -> Table:
    names = [side.name if side.is_published else f"Run {side.name}" for side in (comparison.a, comparison.b)]
    rows = [[aspect, a, b] for aspect, a, b in comparison.differences.itertuples(index=False)]
    columns = [("", heading) for heading in ("Differs in", *names)]
    return Table("setup", "How the two set-ups differ.", columns, rows, comparison.differences, len(columns))
