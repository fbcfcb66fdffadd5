"""`pqlab testbed up`, `status` and `down`."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from pqlab.display import ShownAsTable, frame_of
from pqlab.errors import PqlabError, say
from pqlab.testbed.five_g import proof
from pqlab.testbed.five_g.network import STOPPED, UNUSED, Network, PartState
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed

Action = Literal["up", "status", "down"]

_ONLY_WHILE_IN_USE = "each command starts it, and it ends with that command"


@dataclass(frozen=True, repr=False)
class Status(ShownAsTable):
    """The state of a testbed's 5G network.

    Attributes:
        parts: One for each program on each host.
    """

    parts: tuple[PartState, ...]

    def overview(self) -> pd.DataFrame:
        """List the parts, one to a row."""
        return frame_of(self.parts)


def control(testbed: Testbed, action: Action) -> Status:
    """Carry out `action` on the 5G network of `testbed`, and return the state that it leaves. It is safe to repeat."""
    if testbed.is_one_machine_5g and action != "up":
        return Status((PartState(testbed.name, "all", STOPPED, _ONLY_WHILE_IN_USE),))
    if testbed.is_one_machine_5g and testbed.spec.path == "5g":
        with testbed.open_hosts() as hosts:
            status = _bring_up(Lab(testbed, hosts))
        say(f"the testbed `{testbed.name}` came up as below, and is gone again: {_ONLY_WHILE_IN_USE}.")
        return status

    # `down` also clears up after a file that said `path: 5g` when it was brought up.
    may_have_network = testbed.spec.path == "5g" or action == "down"
    if testbed.built_in or not may_have_network:
        detail = f"only `path: 5g` has a network to start, and this is {testbed.spec.path}"
        return Status((PartState(testbed.name, "none", UNUSED, detail),))
    with testbed.over("5g").open_hosts() as hosts:
        if action == "up":
            return _bring_up(Lab(testbed, hosts))
        return _on_reachable_hosts(testbed, hosts, action)


def _bring_up(lab: Lab) -> Status:
    assert lab.network is not None
    lab.connect()
    lab.refuse_short_circuits(lab.network)
    lab.network.up()
    errors = proof.attachment_errors(lab.network, lab.network.survey())
    if errors:
        raise PqlabError(errors)
    return Status(tuple(lab.network.status()))


def _on_reachable_hosts(testbed: Testbed, hosts: list[Host], action: Action) -> Status:
    """Carry out `status` or `down`, so that a host that is off neither hides the rest nor keeps them running."""
    reachable = []
    lost = []
    for host in hosts:
        try:
            host.connect()
            host.deploy()
            reachable.append(host)
        except PqlabError as error:
            cause = str(error).removeprefix(f"{host.name}: ")
            lost.append(PartState(host.name, "all", "unreachable", cause))
    network = Network(testbed.spec.five_g, reachable)
    if action == "down":
        network.down()
        if lost:
            raise PqlabError(
                f"{lost[0].host}: {lost[0].detail} The others are down; repeat this once it is back."
            )
    return Status((*network.status(), *lost))
