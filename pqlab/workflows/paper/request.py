"""What the user asked `pqlab paper` for, checked before anything slow is loaded or run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pqlab import discovery
from pqlab.errors import PqlabError, say, unknown_name, warn
from pqlab.project_code import ProjectCodeError
from pqlab.resources import locate
from pqlab.store.manifest import find_runs
from pqlab.study.base import Study
from pqlab.study.finding import find_study, make_study
from pqlab.testbed.five_g import installation, one_machine
from pqlab.testbed.testbeds import NAMESPACES, Testbed, load_testbed, unless_named
from pqlab.typed_input import as_list, fold_key, user_path
from pqlab.user_files import SizeLimit, require_bounded_file
from pqlab.workflows.definitions import check_definitions
from pqlab.workflows.paper.about import read_about

MAIN_STUDY = "handshakes"
PAPER_SOURCES = (
    "*.typ",
    "*.bib",
    "parts/*.typ",
    "sections/*.typ",
    "sections/*.bib",
    # The pictures of a user's own sections.
    "*.jpg",
    "*.pdf",
    "*.png",
    "*.svg",
)
_SOURCE_LIMIT = SizeLimit(100_000_000, "Make it smaller, or move it out of that folder.")

_HOW_TO_GET_5G = (
    "for figures over 5G, install Open5GS and UERANSIM as docs/how-to/five-g.md says, "
    "and repeat this command."
)


@dataclass(frozen=True)
class Measuring:
    """A study that is to be measured, and where."""

    study: Study[Any]
    hosts: Testbed
    place: str
    """The testbed as a notebook is told it. Notebooks run in another folder, so a file's path is absolute."""


@dataclass(frozen=True)
class Request:
    """Either the studies to measure, or the stored runs to build from."""

    named: set[str]
    """The studies that the user named, if any."""
    source: Path | None = None
    measuring: dict[str, Measuring] = field(default_factory=dict)
    obstacles: dict[str, str] = field(default_factory=dict)
    """Why a study that was to be measured cannot be."""


def check_request(
    *,
    testbed: str | None,
    profile: str | None,
    studies: str | None,
    settings: Mapping[str, Any],
    source: Path | None,
) -> Request:
    """Check the options of `pqlab paper`, and decide which studies run on which hosts."""
    typed_names = as_list((studies or "").replace(" ", ","))
    _check_own_files()
    if source:
        if testbed or profile or settings:
            raise PqlabError(
                "FROM builds from stored runs and measures nothing. Leave out TESTBED, PROFILE and SET."
            )
        _require_a_run(source)
        return Request({_stored_study(name, source) for name in typed_names}, source)

    request = Request({discovery.find_name(name) for name in typed_names})
    hosts = load_testbed(testbed) if testbed else None
    if request.named:
        names = [name for name in discovery.study_names() if name in request.named]
    else:
        names = [name for name in discovery.study_names() if _runs_by_default(find_study(name), hosts)]
    _refuse_unknown_settings(settings, names)

    for name in names:
        # A setting goes to every study that has it.
        own_settings = {
            key: value for key, value in settings.items() if fold_key(key) in _parameters_of(name)
        }
        try:
            study = make_study(name, profile or "quick", own_settings)
        except ProjectCodeError:
            raise
        except PqlabError as error:
            if not _may_be_left_out(name, own_settings, request.named):
                raise PqlabError(
                    f"{error} (In the {name} study.)" if len(names) > 1 else str(error)
                ) from None
            request.obstacles[name] = f"the settings do not suit it: {error}"
            continue
        check_definitions(study)
        where = hosts or _testbed_for(study)
        obstacle = study.why_unavailable(where)
        if obstacle:
            request.obstacles[name] = obstacle
        else:
            place = where.name if where.built_in else str(user_path(testbed or "").absolute())
            request.measuring[name] = Measuring(study, where, place)
    if not request.measuring:
        raise PqlabError("\n".join(dict.fromkeys(request.obstacles.values())))
    for name, obstacle in request.obstacles.items():
        warn(f"the {name} study is not measured, because {obstacle}")
    return request


def _check_own_files() -> None:
    """Refuse a faulty `about.yml`, or an endless or huge source, now and not after hours of measuring."""
    read_about()
    files = list(locate("notebooks").glob("[0-9]*.ipynb"))
    for pattern in PAPER_SOURCES:
        files += locate("paper").glob(pattern)
    for file in files:
        require_bounded_file(file, _SOURCE_LIMIT)


def _require_a_run(source: Path) -> None:
    """Refuse a folder that holds no run. Unlike choosing among its runs, this needs no slow import."""
    if not find_runs(user_path(source)):
        raise PqlabError(
            f"there is no run in {source}. Give a folder of runs, such as data/reference or data/runs."
        )


def _stored_study(typed_name: str, source: Path) -> str:
    """A stored run opens without its study's file, so its study may be one that the project lacks."""
    from pqlab.results.catalogue import measured_runs  # It loads pandas.

    for run in measured_runs(source):
        if run.manifest.study.casefold() == typed_name.casefold():
            return run.manifest.study
    return discovery.find_name(typed_name)


def _refuse_unknown_settings(settings: Mapping[str, Any], studies: list[str]) -> None:
    known = []
    for name in studies:
        known += _parameters_of(name)
    for key in settings:
        if fold_key(key) not in known:
            raise PqlabError(unknown_name("parameter", key, known))


def _may_be_left_out(study: str, own_settings: Mapping[str, Any], named: set[str]) -> bool:
    """Settings that suit the main study must not fail because of a study that nobody asked for."""
    if named or study == MAIN_STUDY or not own_settings:
        return False
    return all(fold_key(key) in _parameters_of(MAIN_STUDY) for key in own_settings)


def _testbed_for(study: Study[Any]) -> Testbed:
    """With none named, the main study crosses a real 5G core wherever this machine can run one."""
    usual = unless_named(study.built_in_testbed)
    if study.name != MAIN_STUDY or study.requested["server_address"]:
        return usual
    if not installation.is_installed():
        say(_HOW_TO_GET_5G)
        return usual
    five_g = load_testbed(one_machine.UE_TO_UE)
    obstacle = five_g.why_unavailable()
    if obstacle:
        say(f"the handshakes will cross no 5G core, because {obstacle}")
        return usual
    say("the handshakes will cross a 5G core on this machine. With TESTBED=loopback they would cross none.")
    return five_g


def _parameters_of(study: str) -> list[str]:
    return list(find_study(study).Parameters.model_fields)


def _runs_by_default(study: type[Study[Any]], hosts: Testbed | None) -> bool:
    if not study.runs_by_default:
        return False
    if hosts is None:
        return True
    if not hosts.built_in:
        return study.runs_by_default_on_own_testbed
    if hosts.is_one_machine_5g:
        return study.runs_by_default_on_5g
    return hosts.is_namespaces or study.built_in_testbed != NAMESPACES
