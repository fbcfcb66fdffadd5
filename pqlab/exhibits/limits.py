"""A run's warnings as sentences for the paper and for its author."""

import re
from collections.abc import Sequence

from pqlab.results.run import Run
from pqlab.text.formatting import capitalised

_BETWEEN_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z])")


def limits_and_advice(run: Run, limits: Sequence[str] = ()) -> dict[str, str]:
    """Make the paragraphs `limits` and `advice`, which each start with the study's own `limits`.

    A warning's first sentence is the fact, and goes into the paper. The remedy after it is for the author.
    """
    warnings = [capitalised(text.replace("`", "")) for text in run.integrity_warnings() + run.warnings()]
    facts = [_BETWEEN_SENTENCES.split(warning)[0] for warning in warnings]
    return {"limits": " ".join([*limits, *facts]), "advice": " ".join([*limits, *warnings])}
