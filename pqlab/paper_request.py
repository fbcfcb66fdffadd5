"""What the user asked `pqlab paper` for, checked before anything slow is loaded or run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pqlab.errors import PqlabError, say, unknown_name, warn
from pqlab.registry import entries, find_entry
from pqlab.studies import find_study
from pqlab.studies.study import Study
from pqlab.testbed.five_g import installation, one_machine
from pqlab.testbed.testbeds import NAMESPACES, Testbed, load_testbed, unless_named
from pqlab.typed_input import as_list, fold_key, user_path

_MAIN_STUDY = "handshakes"
_HOW_TO_GET_5G = (
    "for figures over 5G, install Open5GS and UERANSIM as docs/five-g.md says, and repeat this command."
)


@dataclass(frozen=True)
class Measuring:
    study: Study[Any]
    hosts: Testbed
    place: str
    """The testbed as a notebook is told it. Notebooks run in another folder, so a file's path is absolute."""


@dataclass(frozen=True)
class Request:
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
    request = Request({find_entry(name).name for name in as_list((studies or "").replace(" ", ","))}, source)
    if source:
        if testbed or profile or settings:
            raise PqlabError(
                "FROM builds from stored runs and measures nothing. Leave out TESTBED, PROFILE and SET."
            )
        return request

    hosts = load_testbed(testbed) if testbed else None
    names = [
        name for name in entries() if (name in request.named if request.named else _runs_unasked(name, hosts))
    ]
    keys = dict.fromkeys(key for name in names for key in _keys_of(name))
    for key in settings:
        if fold_key(key) not in keys:
            raise PqlabError(unknown_name("parameter", key, keys))
    for name in names:
        # A setting goes to every study that has it.
        own = {key: value for key, value in settings.items() if fold_key(key) in _keys_of(name)}
        try:
            study = find_study(name)(profile or "quick", own)
        except PqlabError as error:
            # Settings that suit the main study must not fail for the sake of one that nobody asked for.
            if (
                request.named
                or name == _MAIN_STUDY
                or not set(map(fold_key, own)) <= set(_keys_of(_MAIN_STUDY))
            ):
                raise PqlabError(
                    f"{error} (In the {name} study.)" if len(names) > 1 else str(error)
                ) from None
            request.obstacles[name] = f"the settings do not suit it: {error}"
            continue
        where = hosts or _testbed_for(study)
        if obstacle := study.why_unavailable(where):
            request.obstacles[name] = obstacle
        else:
            place = where.name if where.built_in else str(user_path(testbed or "").absolute())
            request.measuring[name] = Measuring(study, where, place)
    if not request.measuring:
        raise PqlabError("\n".join(dict.fromkeys(request.obstacles.values())))
    for name, obstacle in request.obstacles.items():
        warn(f"the {name} study is not measured, because {obstacle}")
    return request


def _testbed_for(study: Study[Any]) -> Testbed:
    """With none named, the main study crosses a real 5G core wherever this machine can run one."""
    usual = unless_named(study.built_in_testbed)
    if study.name != _MAIN_STUDY or study.requested["server_address"]:
        return usual
    if not installation.is_installed():
        say(_HOW_TO_GET_5G)
        return usual
    five_g = load_testbed(one_machine.UE_TO_UE)
    if obstacle := five_g.why_unavailable():
        say(f"the handshakes will cross no 5G core, because {obstacle}")
        return usual
    say("the handshakes will cross a 5G core on this machine. With TESTBED=loopback they would cross none.")
    return five_g


def _keys_of(study: str) -> list[str]:
    return list(find_study(study).parameter_type.model_fields)


def _runs_unasked(name: str, hosts: Testbed | None) -> bool:
    if hosts is None:
        return True
    if not hosts.built_in:
        return entries()[name].unasked_on_own_testbed
    if hosts.is_one_machine_5g:
        return entries()[name].unasked_on_5g
    return hosts.is_namespaces or find_study(name).built_in_testbed != NAMESPACES
