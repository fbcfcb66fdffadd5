"""The exhibits that frame the studies' sections: the testbed, the runs, the validation, the guidance and the threats.

pqlab adds these itself, since they span the studies and so belong to no study's notebook. Their keys share one
name space with a user's, so none is a plain word such as "testbed".
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pqlab.exhibits.outside_checks import OutsideCheck, validation_table, validation_text
from pqlab.exhibits.paper import Paper
from pqlab.results.run import Run
from pqlab.studies.handshakes.exhibits import validation as handshakes
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.studies.network.exhibits import validation as network
from pqlab.studies.primitives.exhibits import validation as primitives
from pqlab.studies.registration.exhibits import validation as registration
from pqlab.workflows.choice.guidance import guidance_table, guidance_text
from pqlab.workflows.paper.framing.diagram import draw_testbed
from pqlab.workflows.paper.framing.runs import runs_table
from pqlab.workflows.paper.framing.threats import threats_text
from pqlab.workflows.paper.request import MAIN_STUDY

_OUTSIDE_CHECKS: dict[str, Callable[[Any], list[OutsideCheck]]] = {
    "handshakes": handshakes.outside_checks,
    "network": network.outside_checks,
    "primitives": primitives.outside_checks,
    "registration": registration.outside_checks,
}


def add_framing(runs: Mapping[str, Run], staging: Path) -> None:
    """Save the framing exhibits of some runs, which are keyed by their study and in the paper's order."""
    paper = Paper(staging)
    paper.add(draw_testbed(next(iter(runs.values()))))
    paper.add(runs_table(runs))
    paper.add(threats_text(runs))

    checks = []
    for study, run in runs.items():
        if study in _OUTSIDE_CHECKS:
            checks += _OUTSIDE_CHECKS[study](run)
    paper.add(validation_table(checks))
    paper.add(validation_text(checks))

    main_run = runs.get(MAIN_STUDY)
    if isinstance(main_run, HandshakeRun):
        paper.add(guidance_table(main_run))
        paper.add(guidance_text(main_run))
