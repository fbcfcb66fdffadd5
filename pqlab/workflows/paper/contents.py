"""What the paper holds: a section for each study, and the findings that lead it."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pqlab import discovery
from pqlab.analysis.claims import claims_for
from pqlab.exhibits.findings import Finding, findings_in, findings_key
from pqlab.exhibits.paper import AddedExhibit
from pqlab.results import catalogue
from pqlab.results.run import Run
from pqlab.study.base import title_of
from pqlab.study.finding import find_study
from pqlab.workflows.claim_exhibits import claims_key
from pqlab.workflows.paper.about import read_about

MOST_LEADING_FINDINGS = 5
# The order in which studies get a place in the abstract. It is fixed, so no result is promoted for its size.
_LEADING_STUDIES = ("handshakes", "network", "harness", "registration", "primitives", "sidecar", "load")
_ESTIMATE = re.compile(r"(?P<value>\d[\d,.]*) \[(?P<low>\d[\d,.]*), (?P<high>\d[\d,.]*)\]")
_NARROW_SHARE = 0.1


@dataclass(frozen=True)
class Section:
    """One study, as the Typst files read it from `contents.json`."""

    name: str
    title: str
    measured: bool
    gaps: str
    """What its run lacks."""
    obstacle: str
    """Why it could not be measured."""
    claims: str | None
    """The key of its table of claims."""
    reliability: list[AddedExhibit] = field(default_factory=list)
    """The run's noise floor and disturbance, for the supplement."""
    own_exhibits: list[AddedExhibit] = field(default_factory=list)
    """The user's exhibits that no Typst file prints. They end the section."""


def sections(
    runs: Mapping[str, Run], obstacles: Mapping[str, str], reliability: Mapping[str, list[AddedExhibit]]
) -> list[Section]:
    """List a section for every known study, and for every run whose study's file is not there."""
    known = discovery.study_names()
    found = []
    for name in catalogue.in_paper_order([*known, *runs]):
        run = runs.get(name)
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
            reliability=reliability.get(name, []),
        )
        found.append(section)
    return found


def leading_findings(findings: Mapping[str, Sequence[Finding]]) -> list[tuple[str, Finding]]:
    """Choose the findings for the abstract, each with its study, in the order of the paper's sections.

    Every study's first finding comes before any study's second.
    """
    ranked_by_study = []
    for study in _LEADING_STUDIES:
        ranked_by_study.append([(study, finding) for finding in findings.get(study, [])])
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*ranked_by_study))
    chosen = [candidate for candidate in in_turn if candidate][:MOST_LEADING_FINDINGS]
    section_order = list(findings)
    return sorted(chosen, key=lambda candidate: section_order.index(candidate[0]))


def without_narrow_intervals(sentence: str) -> str:
    """Leave out each interval whose ends both lie within a tenth of its value, unless it includes 1."""

    def shortened(estimate: re.Match[str]) -> str:
        value, low, high = (float(text.replace(",", "")) for text in estimate.groups())
        is_narrow = max(value - low, high - value) < _NARROW_SHARE * value
        may_be_no_effect = low <= 1 <= high  # That is what a ratio of 1 means.
        return estimate["value"] if is_narrow and not may_be_no_effect else estimate[0]

    return _ESTIMATE.sub(shortened, sentence)


def write_contents(folder: Path, sections: Sequence[Section]) -> None:
    """Write `text/contents.json` into the folder of a build."""
    findings = {section.name: _saved_findings(folder, section.name) for section in sections}
    studies = []
    for section in sections:
        study = asdict(section)
        # The `paper.typ` of a project without a supplement prints both kinds from one list.
        study["exhibits"] = study["reliability"] + study["own_exhibits"]
        of_study = findings[section.name]
        study["headline"] = of_study[0].headline if of_study else section.title
        studies.append(study)
    leading = []
    for study_name, finding in leading_findings(findings):
        brief = without_narrow_intervals(finding.summary)
        leading.append({"study": study_name, "brief": brief, **asdict(finding)})
    source = folder / "source"
    contents = {
        "about": read_about().model_dump(),
        "studies": studies,
        "findings": leading,
        "references": sorted(str(file.relative_to(source)) for file in source.rglob("*.bib")),
    }
    (folder / "text" / "contents.json").write_text(json.dumps(contents, ensure_ascii=False), encoding="utf-8")


def _saved_findings(folder: Path, study: str) -> list[Finding]:
    file = folder / "text" / f"{findings_key(study)}.json"
    # A user's study may have a text of any shape under that key.
    if study not in discovery.built_in_names() or not file.exists():
        return []
    return findings_in(json.loads(file.read_text(encoding="utf-8")))


def _gaps(run: Run) -> str:
    """The first sentence of each warning. The rest is a remedy, which is for the author."""
    first_sentences = [warning.split(". ")[0].removesuffix(".") for warning in run.integrity_warnings()]
    return " ".join(f"{sentence}." for sentence in first_sentences)
