"""`pqlab testbed up`, `status` and `down`."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from pqlab.display import ShownAsTable, frame_of
from pqlab.errors import PqlabError, say
from pqlab.testbed.five_g import proof
from pqlab.testbed.five_g.network import STOPPED, Network, PartState
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed

Action = Literal["up", "status", "down"]

_ONLY_WHILE_IN_USE = "each command starts it, and it ends with that command"


@dataclass(frozen=True, repr=False)
class Status(ShownAsTable):
    parts: tuple[PartState, ...]

    def overview(self) -> pd.DataFrame:
        return frame_of(self.parts)


def control(testbed: Testbed, action: Action) -> Status:
    """Each action can be repeated, and gives the state that it leaves."""
    if testbed.is_one_machine_5g and action != "up":
        return Status((PartState(testbed.name, "all", STOPPED, _ONLY_WHILE_IN_USE),))
    if testbed.is_one_machine_5g and testbed.spec.path == "5g":
        with testbed.open_hosts() as hosts:
            status = _bring_up(Lab(testbed, hosts))
        say(f"the testbed `{testbed.name}` came up as below, and is gone again: {_ONLY_WHILE_IN_USE}.")
        return status
    # `down` also clears up after a file that said `path: 5g` when it was brought up.
    if testbed.built_in or (testbed.spec.path != "5g" and action != "down"):
        detail = f"only `path: 5g` has a network to start, and this is {testbed.spec.path}"
        return Status((PartState(testbed.name, "none", "not needed", detail),))
    with testbed.over("5g").open_hosts() as hosts:
        return (
            _bring_up(Lab(testbed, hosts)) if action == "up" else _on_reachable_hosts(testbed, hosts, action)
        )


def _bring_up(lab: Lab) -> Status:
    assert lab.network is not None
    lab.connect()
    lab.refuse_short_circuits(lab.network)
    lab.network.up()
    if errors := proof.attachment_errors(lab.network, lab.network.survey()):
        raise PqlabError(errors)
    return Status(tuple(lab.network.status()))


def _on_reachable_hosts(testbed: Testbed, hosts: list[Host], action: Action) -> Status:
    """One Pi that is switched off must not keep the rest running, or hide them."""
    reachable, lost = [], []
    for host in hosts:
        try:
            host.connect()
            host.deploy()
            reachable.append(host)
        except PqlabError as error:
            lost.append(PartState(host.name, "all", "unreachable", str(error).removeprefix(f"{host.name}: ")))
    network = Network(testbed.spec.five_g, reachable)
    if action == "down":
        network.down()
        if lost:
            raise PqlabError(
                f"{lost[0].host}: {lost[0].detail} The others are down; repeat this once it is back."
            )
    return Status((*network.status(), *lost))
