"""The functions that notebooks and the command line call."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from pqlab import discovery, liboqs
from pqlab.campaign.extending import extend_run
from pqlab.errors import PqlabError, choose, warn
from pqlab.public_calls import public
from pqlab.results import baselines, catalogue, comparison, meter_import
from pqlab.results.base import Results
from pqlab.results.contrast import make_contrast
from pqlab.results.imported import Imported
from pqlab.results.run import INTERVAL_KINDS, Run
from pqlab.results.wanted_study import require_measured
from pqlab.store.meter_log import LogOptions
from pqlab.study.finding import find_study, make_study, refuse_misspelt_argument
from pqlab.testbed.control import Status, control
from pqlab.testbed.testbeds import DEFAULT_TESTBED, Testbed, unless_named
from pqlab.testbed.testbeds import load_testbed as load_testbed
from pqlab.typed_input import user_path
from pqlab.workflows import checkup, importing, judging
from pqlab.workflows.choice.budget import read_budget
from pqlab.workflows.choice.choosing import Choice, choose_from
from pqlab.workflows.keeping import listing
from pqlab.workflows.keeping.noting import note_run
from pqlab.workflows.keeping.packing import pack_runs
from pqlab.workflows.measuring import measure
from pqlab.workflows.notebook_parameters import check_parameters as check_parameters
from pqlab.workflows.pooling.joining import pool_runs

Place = str | Path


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
def pool(runs: Place | Results | Iterable[Place | Results], *, out: Place) -> Run:
    """Join runs of one set-up into a new run, of which they are the replicates. They stay as they are.

    Args:
        runs: Two or more finished runs, or their folders.
        out: The new run's folder.
    """
    measured = []
    for place in _each_of(runs):
        # From its folder, since a loaded run may be out of date, or leave out some trials.
        results = load(place.folder if isinstance(place, Run) else place)
        if not isinstance(results, Run):
            what = "imported" if isinstance(results, Imported) else "a published set"
            raise PqlabError(
                f"{results.name} is {what}, and has no trials to pool. Give runs that pqlab measured."
            )
        measured.append(results)
    pool_runs(measured, user_path(out))
    return catalogue.load_run(user_path(out))


@public
def list_runs(runs: Place | Results | Iterable[Place | Results] | None = None) -> pd.DataFrame:
    """List stored runs, oldest first, with a row for each. `docs/keeping-runs.md` explains the columns.

    A damaged run has a row too, whose `problem` says what is wrong. No raw rows are read.

    Args:
        runs: A folder of runs and archives, an archive or a run, or several of those. By default it is `data/runs`.
    """
    if runs is None:
        runs = listing.default_places()
    places = [_folder_of(place) for place in _each_of(runs)]
    return listing.as_frame(listing.list_places(places))


@public
def note(run: Place | Results, text: str) -> None:
    """Add a dated note to a run, which then shows it. Its data stays as it is.

    Args:
        run: A measured or imported run, or its folder. It may still be measuring.
        text: The note.
    """
    note_run(_folder_of(run), text)


@public
def pack(runs: Place | Results | Iterable[Place | Results], *, out: Place) -> Path:
    """Put runs into one zip file, with checksums and the data dictionary, and return its path.

    `pqlab.load` opens the file as it is. The same runs give the same bytes.

    Args:
        runs: A run or a folder of runs, or several of those. Each is packed as it is stored.
        out: The new file, whose name ends in `.zip`.
    """
    archive = user_path(out)
    pack_runs([_folder_of(place) for place in _each_of(runs)], archive)
    return archive


@public
def load(
    run: Place | Results,
    *,
    study: str | Iterable[str] | None = None,
    intervals: str | None = None,
    calibrate: bool | None = None,
    traces: bool | None = None,
    without_disturbed: bool = False,
    baseline: str | None = None,
) -> Results:
    """Open a run, an import or a published set. Its `table(name)` gives each of its `tables`.

    Args:
        run: A run's folder, or a published set's name such as "hoque2026". A run in an archive is "x.zip/NAME",
            or "x.zip" if it is the only one. It may also be a run that is open already, which then keeps each
            option that is not given.
        study: Refuse anything but a measured run of this study, or of one of these studies.
        intervals: `t`, the default, or `bootstrap` for the bootstrap in cells that have enough trials.
        calibrate: Whether to convert a Pi 5's PMIC readings to board power. `None` follows the testbed file.
        traces: Whether to use the meter logs that were imported into the run. By default they are used.
        without_disturbed: Whether to leave out the blocks that were disturbed.
        baseline: The suite that ratios divide by, as "KEM+SIGNATURE". By default it is a classical one.
    """
    options: dict[str, Any] = {"intervals": intervals, "calibrate": calibrate, "traces": traces}
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(run, Run) and given:
        results: Results = catalogue.reopen(run, given)
    elif isinstance(run, Results):
        results = run
    else:
        results = catalogue.load_results(run, **given)
    if study is not None:
        require_measured(results, study)
    interval_kind = choose("kind of interval", intervals or "t", INTERVAL_KINDS)
    if interval_kind != "t" and not isinstance(results, Run):
        warn(f"`intervals` has no effect on {results.name}, since pqlab did not measure it.")
    if baseline is not None:
        results = baselines.with_baseline(results, baseline)
    if without_disturbed and isinstance(results, Run):
        return results.without_disturbed()
    return results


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


@public
def compare(a: Place | Results, b: Place | Results) -> comparison.Comparison:
    """Set two results of one study side by side, with their ratios and the differences in their set-ups.

    For two measured runs, it also judges whether the later one agrees with the earlier.

    Args:
        a: A run or a published set. It is the numerator of each ratio.
        b: Another, which is the denominator.
    """
    return comparison.compare(load(a), load(b))


@public
def contrast(
    run: Place | Results, *, a: Any, b: Any, metric: str | None = None, margin_percent: float = 5
) -> pd.DataFrame:
    """Judge whether `a` is higher than `b`, lower, or equivalent, under each set of conditions in a run.

    Each row has both sides' means, and the `difference` (a − b) and the `ratio` (a ÷ b) from paired blocks, all
    with 95% intervals. Its `verdict` is `higher`, `lower`, `equivalent` or `inconclusive`, and allows for the
    number of rows. `docs/questions.md` explains every column.

    Args:
        run: A run that pqlab measured, or its folder.
        a: A suite as "KEM+SIGNATURE", a value of one of the cells' columns, or "COLUMN=VALUE".
        b: The other side, in the same form. If it is the same as `a`, then `a` stands for its control trials.
        metric: A column of the table `trials`. By default it is the study's lead metric, such as `latency_ms`.
        margin_percent: The largest difference that counts as equivalent. Choose it before you see the results.
    """
    return make_contrast(load(run), a, b, metric, margin_percent)


@public
def load_runs(runs: Place | Results | Iterable[Place | Results]) -> dict[str, Results]:
    """Open one measured run of each study, and return them by study.

    Args:
        runs: A run, several runs, or a folder or an archive of runs. From those, each study's newest run is
            taken. From a list, each study's last is taken, with a warning that names any other.
    """
    if isinstance(runs, Run):
        return {runs.study: runs}
    if isinstance(runs, Results):
        what = "imported" if isinstance(runs, Imported) else "a published set"
        raise PqlabError(f"{runs.name} is {what}. Give a run that pqlab measured, or nothing.")
    if isinstance(runs, str | Path):
        return {study: load(folder) for study, folder in catalogue.newest_runs(user_path(runs)).items()}
    by_study: dict[str, Results] = {}
    for place in runs.values() if isinstance(runs, Mapping) else runs:
        for study, results in load_runs(place).items():
            if study in by_study:
                _warn_if_replaced(by_study[study], results)
            by_study[study] = results
    return by_study


@public
def claims(runs: Place | Results | Iterable[Place | Results] | None = None) -> pd.DataFrame:
    """Judge each claim on its paper's own tables and on a run. There is a row for each claim.

    `published_verdict` says whether the paper's tables agree with its text, `run_verdict` whether the claim
    replicates on like hardware, and `here_verdict` whether it holds on the run's own. `docs/claims.md` has the rest.

    Args:
        runs: As for `load_runs`. Given one loaded run, only the claims of its study are listed.
    """
    measured = {} if runs is None else load_runs(runs)
    studies = list(measured) if isinstance(runs, Results) else discovery.study_names()
    return judging.judge_claims(studies, measured)


@public
def choose_suites(run: Place | Results, example: str | None = None, **budget: Any) -> Choice:
    """Find the suites of a run that fit a budget, their Pareto front, and why each other one does not fit.

    Args:
        run: A measured run of the handshakes or the network study.
        example: An example budget to start from, such as "iot-fleet".
        budget: Any of `level` (NIST's category), `classical_signature`, `latency_ms`, `energy_mj`, `energy_of`,
            `handshake_bytes`, `clients`, `handshakes_per_s` and `link`. `docs/choosing.md` explains each.
    """
    checked = read_budget(example, budget)
    return choose_from(load(run), checked)


@public
def import_results(
    file: Place | Iterable[Place], *, out: Place, host: str | None = None, origin: str | None = None
) -> Results:
    """Keep another tool's results, or a paper's handshake table, as a run whose figures are labelled `imported`.

    Args:
        file: The tool's output or the table, or several such files of one study.
        out: The new run's folder.
        host: The machine that the figures came from.
        origin: Their source, such as a citation.
    """
    names = [file] if isinstance(file, str | os.PathLike) else file
    # One name past the limit is enough for a refusal, so a huge or endless iterable is not read to its end.
    paths = [user_path(name) for name in islice(names, importing.MOST_FILES + 1)]
    importing.import_files(paths, user_path(out), host, origin)
    return load(user_path(out))


@public
def import_trace(
    file: Place,
    *,
    into: Place,
    host: str,
    offset_s: float = 0,
    timezone: str | None = None,
    start: str | None = None,
    volts: float | None = None,
    time_column: str | None = None,
    time_unit: str | None = None,
    power_column: str | None = None,
    power_unit: str | None = None,
    channel: str | int | None = None,
    align: bool = False,
) -> Run:
    """Attach an external power meter's log to one host of a run, which then takes its energy from it.

    It prints how it understood the log, and checks the log's clock against the run's busy and idle windows.

    Args:
        file: The log.
        into: The run during which it was taken.
        host: The host whose supply the meter measured.
        offset_s: Seconds to add to the log's times.
        timezone: The zone of times that name none. By default it is this machine's.
        start: The moment of the first reading, for times that count from a start.
        volts: The supply's voltage, for a log that has only current.
        time_column: The heading of the times, if several columns could hold them.
        time_unit: Their unit, such as "ms", if the log does not give it.
        power_column: The heading of the power, or of the current, if several columns could hold it.
        power_unit: Its unit, such as "mW" or "mA", if the log does not give it.
        channel: The channel that supplied the host, if the log has several.
        align: Whether to move the log to where it best fits the run's busy and idle windows.
    """
    if not isinstance(file, str | os.PathLike):
        raise PqlabError("import_trace takes one log, since each has its own clock. Call it once for each.")
    folder = user_path(into)
    options = LogOptions(
        timezone=timezone,
        start=start,
        volts=volts,
        time_column=time_column,
        time_unit=time_unit,
        power_column=power_column,
        power_unit=power_unit,
        channel=None if channel is None else str(channel),
    )
    meter_import.attach(user_path(file), folder, host, options, offset_s=offset_s, align=align)
    return catalogue.load_run(folder)


@public
def liboqs_name(name: str, kind: str) -> str:
    """Spell an algorithm as liboqs-python's `oqs.KeyEncapsulation` and `oqs.Signature` take it.

    Args:
        name: Any of its spellings, such as `mlkem768`.
        kind: `kem` or `signature`.
    """
    is_kem = choose("kind", kind, ["kem", "signature"]) == "kem"
    return liboqs.mechanism_name(name, "kem" if is_kem else "signature")


def _warn_if_replaced(earlier: Results, later: Results) -> None:
    assert isinstance(earlier, Run)
    assert isinstance(later, Run)
    if not earlier.stored.location.samefile(later.stored.location):
        warn(
            f"{earlier.folder} is left out, since {later.folder} is also a {later.study} run and only one of each "
            "study is used. To use both, join them with `pqlab pool`, or open each with `pqlab.load`."
        )


def _each_of(runs: Place | Results | Iterable[Place | Results]) -> Iterable[Place | Results]:
    if isinstance(runs, str | Path | Results):
        return [runs]
    return runs.values() if isinstance(runs, Mapping) else runs


def _folder_of(run: Place | Results) -> Path:
    if isinstance(run, Run | Imported):
        return run.folder
    if isinstance(run, Results):
        raise PqlabError(f"{run.name} is a published set, which has no run folder. Give a run.")
    return user_path(run)


def _loaded(testbed: Place | Testbed) -> Testbed:
    return testbed if isinstance(testbed, Testbed) else load_testbed(testbed)
