"""The paper's sections: which studies it has, and what it must say about each one's run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pqlab import discovery
from pqlab.analysis.claims import claims_for
from pqlab.exhibits.paper import AddedExhibit
from pqlab.results import catalogue
from pqlab.results.run import Run
from pqlab.study.base import title_of
from pqlab.study.finding import find_study
from pqlab.workflows.claim_exhibits import claims_key


@dataclass(frozen=True)
class Section:
    """One study, as `paper/paper.typ` reads it from `contents.json`."""

    name: str
    title: str
    measured: bool
    gaps: str
    """What its run lacks."""
    obstacle: str
    """Why it could not be measured."""
    claims: str | None
    """The key of its table of claims."""
    exhibits: list[AddedExhibit]
    """What ends the section: the run's reliability, and the user's exhibits that no Typst file prints."""


def sections(
    runs: Mapping[str, Path], obstacles: Mapping[str, str], exhibits: Mapping[str, list[AddedExhibit]]
) -> list[Section]:
    """List a section for every known study, and for every run whose study's file is not there."""
    known = discovery.study_names()
    found = []
    for name in catalogue.in_paper_order([*known, *runs]):
        run = catalogue.load_run(runs[name]) if name in runs else None
        if name in known:
            title = title_of(find_study(name))
        else:
            assert run is not None
            title = run.record.description.title
        section = Section(
            name=name,
            title=title,
            measured=run is not None,
            gaps=_gaps(run) if run else "",
            obstacle=obstacles.get(name, "").replace("`", ""),
            claims=claims_key(name) if claims_for(name) else None,
            exhibits=exhibits.get(name, []),
        )
        found.append(section)
    return found


def _gaps(run: Run) -> str:
    """The first sentence of each warning. The rest is a remedy, which is for the author."""
    first_sentences = [warning.split(". ")[0].removesuffix(".") for warning in run.integrity_warnings()]
    return " ".join(f"{sentence}." for sentence in first_sentences)
