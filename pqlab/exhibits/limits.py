"""A run's warnings as sentences for the paper and for its author."""

import re
from collections.abc import Sequence

from pqlab.results.run import Run
from pqlab.text.formatting import capitalised

_BETWEEN_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z`])")


def limits_and_advice(run: Run, limits: Sequence[str] = ()) -> dict[str, str]:
    """Make the paragraphs `limits` and `advice`, which each start with the study's own `limits`."""
    warnings = [_without_folder(run, text) for text in run.integrity_warnings() + run.warnings()]
    return {
        "limits": " ".join([*limits, *map(without_remedy, warnings)]),
        "advice": " ".join([*limits, *map(_as_sentences, warnings)]),
    }


def without_remedy(warning: str) -> str:
    """Keep a warning's first sentence, which is the fact. The remedy after it is for the author."""
    return _as_sentences(_BETWEEN_SENTENCES.split(warning)[0])


def _as_sentences(warning: str) -> str:
    return capitalised(warning.replace("`", ""))


def _without_folder(run: Run, warning: str) -> str:
    """Take the paths out of a warning's `pqlab extend` command, since the text will be published."""
    command = run.size.extend_command
    return warning.replace(command, "pqlab extend RUN") if command else warning
