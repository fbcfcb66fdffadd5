"""`pqlab paper`: runs the notebooks in order, then typesets the paper."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pqlab import discovery
from pqlab.campaign.resuming import choose_folder
from pqlab.errors import PqlabError, say, warn
from pqlab.exhibits.definition import project_exhibits
from pqlab.exhibits.paper import AddedExhibit, added_so_far
from pqlab.project_code import ProjectCodeError
from pqlab.results import catalogue
from pqlab.store.manifest import MeasuredManifest, is_run, read_manifest
from pqlab.studies.handshakes import twins
from pqlab.workflows.paper import contents, typesetting
from pqlab.workflows.paper.notebooks import Step, Stopped, execute, find_notebooks
from pqlab.workflows.paper.request import MAIN_STUDY, Measuring, Request

_START = "00-start"
_FIVE_G_TESTBED = "05-five-g-testbed"
_ENERGY = "12-energy"
_FIVE_G = "13-five-g"
_DEFAULT_MEASURING = "70-measure-your-study"
_DEFAULT_ANALYSIS = "71-analyse-your-study"
_OWN_EXHIBITS = "72-your-exhibits"
_CLAIMS = "80-claims"

_HOW_TO_RESUME = "Repeat the command; finished trials are kept."


@dataclass(frozen=True)
class _Plan:
    """The notebooks that measure a study, and the folder of its main run."""

    steps: list[Step]
    folder: Path


def build_paper(out: Path, request: Request) -> Path:
    """Build the PDF in `out`. The studies are measured first, unless the request names stored runs."""
    runs = _stored_runs(request.source, request.named) if request.source else {}
    obstacles = dict(request.obstacles)
    with typesetting.replacing(out) as staging:
        execute(Step(_START), staging, _HOW_TO_RESUME)
        if not request.source:
            runs = _measure(request, staging, obstacles)
        runs = {name: runs[name].resolve() for name in catalogue.in_paper_order(runs)}
        own_exhibits = _analyse(runs, staging)
        sections = contents.sections(runs, obstacles, own_exhibits)
        typesetting.typeset(staging, sections)
    return out / "paper.pdf"


def _stored_runs(source: Path, named: set[str]) -> dict[str, Path]:
    newest = catalogue.newest_runs(source)
    if not named:
        return newest
    runs = {name: folder for name, folder in newest.items() if name in named}
    if not runs:
        raise PqlabError(
            f"{source} holds no run of {' or '.join(sorted(named))}. Measure one with `make paper`."
        )
    return runs


def _measure(request: Request, staging: Path, obstacles: dict[str, str]) -> dict[str, Path]:
    """Measure each study, and return its run's folder. A study that is left out is added to `obstacles`."""
    built_in = discovery.built_in_names()
    runs = {}
    # The project's studies go first, so that a mistake in one shows before hours are spent on the others.
    for name in sorted(request.measuring, key=lambda name: name in built_in):
        plan = _plan(request.measuring[name])
        try:
            for step in plan.steps:
                execute(step, staging, _HOW_TO_RESUME)
        except (ProjectCodeError, Stopped):
            raise
        except PqlabError as error:
            # The example of `pqlab new` needs more than some hosts have, and must not cost them their paper.
            is_optional = name not in built_in and not request.named and len(request.measuring) > 1
            if not is_optional or is_run(plan.folder):
                raise
            warn(f"the {name} study is not measured. {error}")
            obstacles[name] = "its rehearsal failed on these hosts."
        else:
            runs[name] = plan.folder
    return runs


def _plan(measuring: Measuring) -> _Plan:
    """Notebooks run in another folder, so the paths that they are given are absolute."""
    study = measuring.study
    hosts = measuring.hosts
    parameters = {"testbed": measuring.place, "profile": study.profile}
    parameters |= {key: study.requested[key] for key in study.chosen}
    folder = choose_folder(study, hosts)
    main_parameters = parameters | {"out": str(folder.absolute())}

    own_notebooks = find_notebooks("measure", study.name)
    if not own_notebooks:
        return _Plan(
            [Step(_DEFAULT_MEASURING, main_parameters | {"study": study.name}, f"-{study.name}")], folder
        )
    notebook = own_notebooks[0]
    steps = []
    if study.name == MAIN_STUDY and hosts.spec.path == "5g":
        # The network comes up first, so that a fault in it shows before the LAN's share of the time is spent.
        steps.append(Step(_FIVE_G_TESTBED, {"testbed": measuring.place}))
        has_lan_twin = is_run(folder) and _lan_twin(folder) is not None
        if hosts.spec.five_g.compare_with_lan and not has_lan_twin:
            lan_folder = choose_folder(study, hosts.over("lan"))
            steps.append(
                Step(notebook, parameters | {"path": "lan", "out": str(lan_folder.absolute())}, "-lan")
            )
    steps.append(Step(notebook, main_parameters))
    return _Plan(steps, folder)


def _analyse(runs: Mapping[str, Path], staging: Path) -> dict[str, list[AddedExhibit]]:
    """Run the notebooks that add exhibits. Returns, by study, those that the project's `@exhibit`s made."""
    stored = os.path.relpath(os.path.commonpath(list(runs.values())))
    how_to_go_on = f"`make paper FROM={shlex.quote(stored)}` goes on without measuring again."
    paper_folder = {"paper_folder": str(staging.resolve())}
    own_exhibits = {}
    for name, run in runs.items():
        say(f"analysing {os.path.relpath(run)}")
        parameters = {"run_folder": str(run), **paper_folder}
        for step in _analysis_steps(name, run, parameters):
            execute(step, staging, how_to_go_on)
        if project_exhibits(name):
            count_before = len(added_so_far(staging))
            execute(Step(_OWN_EXHIBITS, parameters, f"-{name}"), staging, how_to_go_on)
            own_exhibits[name] = added_so_far(staging)[count_before:]
    execute(
        Step(_CLAIMS, {"run_folder": list(map(str, runs.values())), **paper_folder}), staging, how_to_go_on
    )
    return own_exhibits


def _analysis_steps(study: str, run: Path, parameters: dict[str, str]) -> list[Step]:
    steps = [Step(notebook, parameters) for notebook in find_notebooks("analyse", study)]
    # The default section prints what the default notebook adds, so it needs that notebook even beside the study's.
    if not steps or not typesetting.has_section(study):
        steps.insert(0, Step(_DEFAULT_ANALYSIS, parameters, f"-{study}"))
    if study == MAIN_STUDY:
        steps.append(Step(_ENERGY, parameters))
        lan = _lan_twin(run)
        steps.append(Step(_FIVE_G, parameters | {"lan_folder": str(lan)} if lan else parameters))
    return steps


def _lan_twin(run: Path) -> Path | None:
    manifest = read_manifest(run).record
    assert isinstance(manifest, MeasuredManifest)
    return twins.find_lan_twin(manifest, run.parent)
