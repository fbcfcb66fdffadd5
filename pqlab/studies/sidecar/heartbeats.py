"""The rehearsal's proof that SD-Core's real functions work through the sidecars."""

import itertools
import time

from pqlab.errors import PqlabError
from pqlab.studies.sidecar.deployment import deployed
from pqlab.studies.sidecar.jobs import LaunchDone
from pqlab.studies.sidecar.sd_core import SdCore
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Left, Started
from pqlab.tls.sidecars.credentials import Credentials

_POLL_S = 0.1
_SHORTEST_HEARTBEAT_S = 1


def require_real_heartbeats(lab: Lab, credentials: Credentials, *, wrapped: bool) -> None:
    """Check that each real function registers and sends a heartbeat, with its sidecar as its only way out."""
    core = SdCore(lab, _SHORTEST_HEARTBEAT_S)
    with deployed(lab, core, credentials, [], native=False, wrapped=wrapped) as deployment:
        _await_heartbeats(core)
        # The job frees the core's ports on `leave`, which it takes only after `start` and `stop`.
        programs = deployment.programs
        assert programs
        programs.send("start")
        programs.expect(Started)
        programs.send("stop")
        programs.expect(LaunchDone)
        programs.send("leave")
        programs.expect(Left)


def _await_heartbeats(core: SdCore) -> None:
    wanted = set(itertools.product(core.registering, ("register", "update")))
    deadline = time.monotonic() + core.patience_s
    while missing := wanted.difference(core.heard_by_the_nrf()):
        if time.monotonic() > deadline:
            function, kind = min(missing)
            raise PqlabError(
                f"the NRF got no `{kind}` from the {function} through the sidecars. {core.remedy}"
            )
        time.sleep(_POLL_S)
