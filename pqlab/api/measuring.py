"""The public functions that reach a testbed's hosts."""

from typing import Any

from pqlab.api.arguments import Place
from pqlab.campaign.extending import extend_run
from pqlab.public_calls import public
from pqlab.results import catalogue
from pqlab.results.run import Run
from pqlab.study.finding import find_study, make_study, refuse_misspelt_argument
from pqlab.testbed.control import Status, control
from pqlab.testbed.testbeds import DEFAULT_TESTBED, Testbed, load_testbed, unless_named
from pqlab.typed_input import user_path
from pqlab.workflows import checkup
from pqlab.workflows.measuring import measure


@public
def run(
    study: str,
    *,
    out: Place | None = None,
    testbed: Place | Testbed | None = None,
    profile: str = "quick",
    path: str | None = None,
    note: str | None = None,
    **parameters: Any,
) -> Run:
    """Measure a study, or resume it if the same measurement was left unfinished.

    Args:
        study: A built-in study, or one from the project's `studies/` folder.
        out: The run's folder. By default it is a new one in `data/runs`.
        testbed: A built-in testbed's name, or a testbed file. By default it is the built-in one that suits.
        profile: `quick` or `full`, which sets the parameters that are not given.
        path: `lan` measures a 5G testbed's hosts without the tunnels.
        note: A note to keep with the run, as `pqlab.note` adds. It has no part in which run is resumed.
        parameters: The study's parameters. One that is `None` takes the profile's value.
    """
    refuse_misspelt_argument(study, parameters)
    if note is not None and "note" in find_study(study).Parameters.model_fields:
        # A user's study may have had a parameter of this name before runs had notes.
        parameters["note"] = note
        note = None
    prepared = make_study(study, profile, parameters)
    return measure(prepared, out=out, testbed=_loaded(testbed) if testbed else None, path=path, note=note)


@public
def extend(run: Place | Run, *, testbed: Place | Testbed | None = None, **totals: Any) -> Run:
    """Add blocks or replicates to a run. The hosts must be as they were, as for resuming.

    Args:
        run: A run, or its folder.
        testbed: The testbed file that it was measured with. A built-in testbed need not be named again.
        totals: `repetitions`, `replicates` or both: how many the run should have in all.
    """
    folder = run.folder if isinstance(run, Run) else user_path(run)
    extend_run(folder, _loaded(testbed) if testbed else None, totals)
    return catalogue.load_run(folder)


@public
def doctor(testbed: Place | Testbed | None = None) -> checkup.Checkup:
    """Check every host of a testbed, and say how to put right what is wrong.

    Args:
        testbed: A built-in testbed's name, or a testbed file. By default it is `loopback`.
    """
    return checkup.examine(_loaded(testbed) if testbed else unless_named(DEFAULT_TESTBED))


@public
def testbed_up(testbed: Place | Testbed) -> Status:
    """Start whatever is missing of a 5G testbed's core, gNB and UEs.

    Args:
        testbed: A built-in testbed's name, or a testbed file.
    """
    return control(_loaded(testbed), "up")


@public
def testbed_status(testbed: Place | Testbed) -> Status:
    """Show which parts of a 5G testbed's network are running.

    Args:
        testbed: A built-in testbed's name, or a testbed file.
    """
    return control(_loaded(testbed), "status")


@public
def testbed_down(testbed: Place | Testbed) -> Status:
    """Stop what pqlab started of a 5G testbed's network, and remove the subscribers that it added.

    Args:
        testbed: A built-in testbed's name, or a testbed file.
    """
    return control(_loaded(testbed), "down")


def _loaded(testbed: Place | Testbed) -> Testbed:
    return testbed if isinstance(testbed, Testbed) else load_testbed(testbed)
