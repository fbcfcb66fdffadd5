"""`pqlab paper`: runs the notebooks in order, then typesets the paper."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from pqlab import discovery
from pqlab.errors import PqlabError, say
from pqlab.exhibits.definition import project_exhibits
from pqlab.exhibits.paper import AddedExhibit, added_so_far
from pqlab.results import catalogue
from pqlab.results.run import Run
from pqlab.studies.network.connection_runs import find_run_with_replies
from pqlab.workflows.paper import additions, contents, typesetting
from pqlab.workflows.paper.framing import add_framing
from pqlab.workflows.paper.measuring import lan_twin_of, measure_studies
from pqlab.workflows.paper.notebooks import Step, execute, find_notebooks
from pqlab.workflows.paper.reliability import add_reliability
from pqlab.workflows.paper.request import MAIN_STUDY, Request

_ENERGY = "12-energy"
_FIVE_G = "13-five-g"
_CONNECTIONS = "22-real-connections"
_DEFAULT_ANALYSIS = "71-analyse-your-study"
_OWN_EXHIBITS = "72-your-exhibits"
_CLAIMS = "80-claims"


def build_paper(out: Path, request: Request) -> Path:
    """Build the PDF in `out`. The studies are measured first, unless the request names stored runs."""
    runs = _stored_runs(request.source, request.named) if request.source else {}
    obstacles = dict(request.obstacles)
    with typesetting.replacing(out) as staging:
        if not request.source:
            runs = measure_studies(request, staging, obstacles)
        runs = {name: runs[name].resolve() for name in catalogue.in_paper_order(runs)}
        own_exhibits = _analyse(runs, staging)
        loaded = {name: _load_best_part(folder) for name, folder in runs.items()}
        add_framing(loaded, staging)
        sections = contents.sections(loaded, obstacles, add_reliability(loaded, staging))
        typesetting.typeset(staging, sections, own_exhibits)
    return out / "paper.pdf"


def _load_best_part(folder: Path) -> Run:
    """Load a run, or its part with the best code. Unlike `best_of` it prints no notice, as captions name the code."""
    run = catalogue.load_run(folder)
    return run.with_implementation(run.implementations[0])


def _stored_runs(source: Path, named: set[str]) -> dict[str, Path]:
    newest = catalogue.newest_runs(source)
    if not named:
        return newest
    runs = {name: folder for name, folder in newest.items() if name in named}
    if not runs:
        raise PqlabError(
            f"{source} holds no run of {' or '.join(sorted(named))}. Measure one with `pqlab paper`."
        )
    return runs


def _analyse(runs: Mapping[str, Path], staging: Path) -> dict[str, list[AddedExhibit]]:
    """Run the notebooks that add exhibits. Returns, by study, the user's own."""
    stored = os.path.relpath(os.path.commonpath(list(runs.values())))
    how_to_go_on = f"`pqlab paper --from {shlex.quote(stored)}` goes on without measuring again."
    paper_folder = {"paper_folder": str(staging.resolve())}
    own_exhibits: dict[str, list[AddedExhibit]] = {}

    def run_for(study: str, step: Step) -> None:
        count_before = len(added_so_far(staging))
        execute(step, staging, how_to_go_on)
        added = added_so_far(staging)[count_before:]
        own_exhibits.setdefault(study, []).extend(additions.keep_own(added, study, staging))

    for name, run in runs.items():
        say(f"analysing {os.path.relpath(run)}")
        parameters = {"run_folder": str(run), **paper_folder}
        for step in _analysis_steps(name, run, parameters):
            run_for(name, step)
        if project_exhibits(name):
            run_for(name, Step(_OWN_EXHIBITS, parameters, f"-{name}"))
    # The claims follow the last study's section, and so does whatever a user adds beside them.
    run_for(list(runs)[-1], Step(_CLAIMS, {"run_folder": list(map(str, runs.values())), **paper_folder}))
    return own_exhibits


def _analysis_steps(study: str, run: Path, parameters: dict[str, str]) -> list[Step]:
    steps = [Step(notebook, parameters) for notebook in find_notebooks("analyse", study)]
    # The default section prints what the default notebook adds, so it needs that notebook even beside the study's.
    has_default_section = study not in discovery.built_in_names() and not additions.has_section(study)
    if not steps or has_default_section:
        steps.insert(0, Step(_DEFAULT_ANALYSIS, parameters, f"-{study}"))
    if study == MAIN_STUDY:
        steps.append(Step(_ENERGY, parameters))
        lan = lan_twin_of(run)
        steps.append(Step(_FIVE_G, parameters | {"lan_folder": str(lan)} if lan else parameters))
    if study == "network":
        with_replies = find_run_with_replies(run) or run
        steps.append(Step(_CONNECTIONS, parameters | {"run_folder": str(with_replies)}))
    return steps
