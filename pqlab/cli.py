"""The command line. Results go to standard output; progress and warnings to standard error.

Each command imports what it needs, so that `--help` does not wait for pandas.
"""

import contextlib
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pqlab
from pqlab import discovery, project_code
from pqlab.errors import NoTrialYetError, PqlabError, choose, say, warn
from pqlab.import_limits import METER_LOG_LIMIT, PIPED_LOG_LIMIT, RESULTS_LIMIT, check_size
from pqlab.workflows.system_errors import system_errors_explained

if TYPE_CHECKING:
    import pandas as pd

    from pqlab.results.base import Results
    from pqlab.testbed.testbeds import Testbed as LoadedTestbed

app = typer.Typer(
    help="Measure what post-quantum cryptography costs, and build the paper.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_TESTBED_HELP = "loopback, local, namespaces, 5g, 5g-n6, or a testbed file."
_WHAT_IS_COMPARED = {"handshakes": "suite at the same concurrency", "primitives": "algorithm in common"}
_SETTINGS = typer.Option(
    "--set", metavar="KEY=VALUE", help="A study parameter; the value is YAML. Repeatable."
)

Testbed = Annotated[str, typer.Option(help=_TESTBED_HELP)]
OptionalTestbed = Annotated[
    str | None, typer.Option(help=f"{_TESTBED_HELP} [default: a built-in one that suits]")
]
Settings = Annotated[list[str] | None, _SETTINGS]
Format = Annotated[str, typer.Option("--format", help="text, csv, json or latex.")]
RunName = Annotated[str, typer.Argument(help="A run's folder, or a published set such as hoque2026.")]


@app.command()
def run(
    study: Annotated[
        str, typer.Argument(help=f"{', '.join(discovery.built_in_names())}, or one in studies/.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. [default: a new one in data/runs]")
    ] = None,
    testbed: OptionalTestbed = None,
    profile: Annotated[str, typer.Option(help="quick or full.")] = "quick",
    path: Annotated[
        str | None, typer.Option(help="lan measures a 5G testbed's hosts without the tunnels.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Measure a study. The same command again resumes it if it was interrupted."""
    from pqlab.study.finding import make_study
    from pqlab.typed_input import parse_settings

    # Checked here too, so that a mistake is refused before the statistics are loaded.
    parameters = make_study(study, profile, parse_settings(settings or [])).chosen
    hosts = _testbed(testbed)
    measured = pqlab.run(study, out=out, testbed=hosts, profile=profile, path=path, **parameters)
    _warn_about(measured)
    print(measured.folder)


@app.command()
def extend(
    run: Annotated[Path, typer.Argument(help="The run's folder.")],
    testbed: Annotated[
        str | None, typer.Option(help="The run's testbed file. [default: its built-in testbed]")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="repetitions=N or replicates=N: the total to reach."),
    ] = None,
) -> None:
    """Add blocks or replicates to a run. The hosts must be as they were."""
    from pqlab.campaign.extending import extend_run
    from pqlab.typed_input import parse_settings, user_path

    folder = user_path(run)
    extend_run(folder, _testbed(testbed), parse_settings(settings or []))
    _warn_about(pqlab.load(folder))
    print(folder)


@app.command()
def pool(
    runs: Annotated[list[str], typer.Argument(help="The folders of two or more finished runs.")],
    out: Annotated[Path, typer.Option(help="The new run's folder.")],
) -> None:
    """Join runs of one set-up into a new run, of which they are the replicates."""
    pooled = pqlab.pool(runs, out=out)
    _warn_about(pooled)
    print(pooled.folder)


@app.command()
def show(
    run: RunName,
    table: Annotated[
        str, typer.Option(help="summary, trials, attempts, ratios, correlation, ...")
    ] = "summary",
    output_format: Format = "text",
    intervals: Annotated[str, typer.Option(help="t, or bootstrap where there are enough trials.")] = "t",
    without_disturbed: Annotated[
        bool, typer.Option("--without-disturbed", help="Leave out the blocks that were disturbed.")
    ] = False,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="KEM+SIGNATURE", help="The suite that ratios divide by. [default: a classical one]"
        ),
    ] = None,
) -> None:
    """Print one of a run's tables. As text or LaTeX, the summary has its main columns; CSV and JSON have all."""
    output_format = _checked(output_format)
    results = pqlab.load(run, intervals=intervals, without_disturbed=without_disturbed, baseline=baseline)
    table = choose("table", table, results.tables)
    is_summary = table == "summary"
    is_for_reading = output_format in ("text", "latex")
    frame = results.headline() if is_summary and is_for_reading else results.table(table)
    if is_for_reading and "typical_ratio" in frame:
        frame = _with_typical_ratio_first(frame)
    _print(frame, output_format, results)
    if output_format == "text" and table in ("summary", "ratios", "noise_floor"):
        _state_noise_floor(results, with_warnings=not is_summary)
    if is_summary:
        _warn_about(results)


@app.command()
def paper(
    testbed: OptionalTestbed = None,
    profile: Annotated[str | None, typer.Option(help="quick or full. [default: quick]")] = None,
    studies: Annotated[
        str | None, typer.Option(help="Which studies to measure. [default: those that suit the testbed]")
    ] = None,
    settings: Settings = None,
    source: Annotated[
        Path | None, typer.Option("--from", help="Use these runs, and measure nothing.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the PDF, tables and figures go.")] = Path("paper/build"),
) -> None:
    """Run the notebooks in order and build the PDF."""
    from pqlab.typed_input import parse_settings, user_path
    from pqlab.workflows.paper.request import check_request

    parameters = parse_settings(settings or [])
    request = check_request(
        testbed=testbed, profile=profile, studies=studies, settings=parameters, source=source
    )

    from pqlab.workflows.paper.pipeline import build_paper

    print(build_paper(user_path(out), request))


@app.command()
def doctor(testbed: OptionalTestbed = None, output_format: Format = "text") -> None:
    """Check every host, and say how to put right what is wrong."""
    hosts = _testbed(testbed)
    output_format = _checked(output_format)
    checkup = pqlab.doctor(hosts)
    if output_format == "text":
        print(checkup)
    else:
        _print(checkup.overview(), output_format)
    if not checkup.ok:
        raise PqlabError("this testbed cannot measure until the errors above are put right.")


@app.command("testbed")
def control_testbed(
    action: Annotated[str, typer.Argument(help="up, status or down.")], testbed: Testbed = "loopback"
) -> None:
    """Start, show or stop a 5G testbed's core, gNB and UEs."""
    actions = {"up": pqlab.testbed_up, "status": pqlab.testbed_status, "down": pqlab.testbed_down}
    print(actions[choose("action", action, actions)](testbed))


@app.command("import")
def import_file(
    file: Annotated[
        list[Path],
        typer.Argument(
            help="One or more files of another tool's results or a paper's tables, or one meter's log."
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="For results or a table: the new run's folder.")] = None,
    into: Annotated[
        Path | None, typer.Option(help="For a meter's log: the run during which it was taken.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The host whose supply a log measured, or that results came from.")
    ] = None,
    origin: Annotated[str | None, typer.Option(help="Where results came from, such as a citation.")] = None,
    offset_s: Annotated[float, typer.Option(help="Seconds to add to the log's times.")] = 0,
    timezone: Annotated[
        str | None, typer.Option(help="For times without a zone. [default: this machine's]")
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="The moment of the first reading, for times that count from a start.")
    ] = None,
    volts: Annotated[
        float | None, typer.Option(help="The supply's voltage, for a log of current only.")
    ] = None,
    time_column: Annotated[str | None, typer.Option(help="The heading of a log's times.")] = None,
    time_unit: Annotated[str | None, typer.Option(help="Their unit, such as s or ms.")] = None,
    power_column: Annotated[
        str | None, typer.Option(help="The heading of a log's power, or of its current.")
    ] = None,
    power_unit: Annotated[str | None, typer.Option(help="Its unit, such as W, mW or mA.")] = None,
    channel: Annotated[str | None, typer.Option(help="The channel that supplied the host.")] = None,
    align: Annotated[
        bool, typer.Option("--align", help="Move the log to where it fits the run's busy and idle windows.")
    ] = False,
) -> None:
    """Keep other results as a new run (--out), or attach a meter's log to a run (--into, --host).

    --out reads liboqs's speed_kem and speed_sig, `openssl speed`, PQC-LEO's speed and handshake tables, a table
    of handshake figures headed kem, signature and concurrency, and what `pqlab show --format csv` prints.
    """
    log_options = (into, timezone, start, volts, time_column, time_unit, power_column, power_unit, channel)
    is_for_log = any(option is not None for option in log_options) or offset_s != 0 or align
    if out and not is_for_log:
        for each in file:
            check_size(each, RESULTS_LIMIT, RESULTS_LIMIT)
        results = pqlab.import_results(file, out=out, host=host, origin=origin)
        _warn_about(results)
        print(out)
    elif into and host and out is None and origin is None:
        if len(file) > 1:
            raise PqlabError(
                "--into takes one log at a time, since each has its own clock. Repeat the command for each; a "
                "host's logs are used together."
            )
        check_size(file[0], METER_LOG_LIMIT, PIPED_LOG_LIMIT)
        pqlab.import_trace(
            file[0],
            into=into,
            host=host,
            offset_s=offset_s,
            timezone=timezone,
            start=start,
            volts=volts,
            time_column=time_column,
            time_unit=time_unit,
            power_column=power_column,
            power_unit=power_unit,
            channel=channel,
            align=align,
        )
    else:
        raise PqlabError(
            "give either --out RUN for results (with --host and --origin if you like), or --into RUN and --host NAME "
            "for a meter's log (with the options that say how to read it, if it needs any)."
        )


@app.command()
def compare(a: RunName, b: RunName, output_format: Format = "text") -> None:
    """Set two runs, or a run and a published set, side by side. Ratios are A ÷ B.

    For two measured runs, it also says whether the later one agrees with the earlier.
    """
    from pqlab.results.base import Results
    from pqlab.results.imported import Imported
    from pqlab.text.comparisons import ratios_as_text

    output_format = _checked(output_format)
    comparison = pqlab.compare(a, b)
    if comparison.ratios.empty:
        for side in (comparison.a, comparison.b):
            if isinstance(side, Imported):  # Its warnings say which of its algorithms match nothing, and why.
                _warn_about(side, f"in {side.name}, ")
        shared = _WHAT_IS_COMPARED.get(comparison.a.study, "cell in common")
        raise PqlabError(f"{a} and {b} have no {shared}. Measure at least one cell in both.")

    # In any other format, standard output holds the table alone.
    stream = sys.stdout if output_format == "text" else sys.stderr
    verdict = "are alike." if comparison.differences.empty else "differ in:"
    print(f"a is {a} and b is {b}. Their set-ups {verdict}", file=stream)
    for aspect, of_a, of_b in comparison.differences.to_numpy():
        print(f"{aspect}\n  a: {of_a}\n  b: {of_b}", file=stream)
    print(file=stream)

    has_own_table = type(comparison.a).ratios_to is not Results.ratios_to
    if output_format == "text" and not has_own_table:
        rules = (comparison.b if comparison.a.is_published else comparison.a).comparison_rules
        print(ratios_as_text(comparison.ratios, rules.origin_columns, rules.headings))
    else:
        _print(comparison.ratios, output_format, comparison.a)
    agreement = comparison.agreement()
    if agreement:
        print(f"\n{agreement}", file=stream)
    for side in (comparison.a, comparison.b):
        _warn_about(side, f"in {side.name}, ")


@app.command()
def contrast(
    run: Annotated[str, typer.Argument(help="The folder of a run that pqlab measured.")],
    a: Annotated[str, typer.Option(help="KEM+SIGNATURE, a value such as ML-KEM-768, or COLUMN=VALUE.")],
    b: Annotated[str, typer.Option(help="The other side, in the same form.")],
    metric: Annotated[
        str | None, typer.Option(help="A column of the table `trials`. [default: the study's lead metric]")
    ] = None,
    margin_percent: Annotated[
        float, typer.Option(help="The largest difference that counts as equivalent.")
    ] = 5,
    output_format: Format = "text",
) -> None:
    """Judge whether A is higher than B, lower, or equivalent, for each concurrency, link or other condition."""
    from pqlab.analysis.estimates import FEWEST_FOR_VERDICT
    from pqlab.results.run import Run
    from pqlab.text.comparisons import contrast_as_text

    output_format = _checked(output_format)
    results = pqlab.load(run)
    table = pqlab.contrast(results, a=a, b=b, metric=metric, margin_percent=margin_percent)
    assert isinstance(results, Run), "a contrast refuses any other results"
    if output_format == "text":
        more_replicates = results.size.remedy(
            "replicates", max(FEWEST_FOR_VERDICT, results.replicate_count + 1)
        )
        print(contrast_as_text(table, results.comparison_rules.headings, more_replicates))
    else:
        _print(table, output_format, results)
    _warn_about(results)


@app.command()
def claims(
    runs: Annotated[
        Path | None, typer.Argument(help="A run or a folder of runs. [default: data/runs]")
    ] = None,
    output_format: Format = "text",
) -> None:
    """Judge each claim: on its paper's own tables, on like hardware, and on the newest run's.

    The studies that have a run come first.
    """
    from pqlab import report
    from pqlab.results import catalogue
    from pqlab.store.reader import runs_folder
    from pqlab.workflows.claim_words import claims_as_text

    output_format = _checked(output_format)
    measured = {}
    if runs or catalogue.measured_runs(runs_folder()):
        measured = pqlab.load_runs(runs or runs_folder())
    for study, results in measured.items():
        say(f"the {study} run is {results.name}. {results.provenance()}")
        with contextlib.suppress(NoTrialYetError):  # Its claims say so, and the other runs are still judged.
            _warn_about(results)
    verdicts = pqlab.claims(measured)
    verdicts = verdicts.sort_values("study", key=lambda studies: ~studies.isin(list(measured)), kind="stable")
    if output_format == "text":
        print(claims_as_text(verdicts))
    elif output_format == "latex":
        print(*(table.to_latex() for table in report.claims_tables(verdicts, measured)), sep="\n")
    else:
        _print(verdicts, output_format)


@app.command(
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True}, add_help_option=False
)
def sidecar(context: typer.Context) -> None:
    """Issue certificates, or run one post-quantum proxy beside a network function."""
    from pqlab.workflows.sidecar_command import become_the_sidecar

    become_the_sidecar(context.args)


@app.command()
def algorithms(output_format: Format = "text") -> None:
    """List the algorithms that can be measured."""
    from pqlab import report

    output_format = _checked(output_format)
    table = report.algorithms_table()
    if output_format == "text":
        print(table)
    else:
        _print(table.data, output_format)


@app.command()
def new(folder: Annotated[Path, typer.Argument(help="A folder that is empty, or not yet there.")]) -> None:
    """Lay out a project of your own: notebooks, the paper's source, a testbed file and an example study."""
    from pqlab.typed_input import user_path
    from pqlab.workflows.scaffold import lay_out

    lay_out(user_path(folder))
    say(f"run `pqlab paper` in {folder}; its README.md has the next steps")
    print(folder)


@app.command()
def core() -> None:
    """Install a real 5G core for the sidecar study, as `make core` does."""
    from pqlab.toolchain import conda, core

    try:
        core.install()
    except conda.InstallError as error:
        raise PqlabError(str(error)) from error


def _with_typical_ratio_first(ratios: "pd.DataFrame") -> "pd.DataFrame":
    """Lead with the estimate that resists stalls. Files keep the order of columns that programs may rely on."""
    typical = [name for name in ratios if str(name).startswith("typical_")]
    return ratios[[*typical, *ratios.columns.drop(typical)]]


def _testbed(name_or_file: str | None) -> "LoadedTestbed | None":
    from pqlab.testbed.testbeds import load_testbed

    return load_testbed(name_or_file) if name_or_file else None


def _checked(output_format: str) -> str:
    from pqlab.text.plain import FORMATS

    return choose("format", output_format, FORMATS)


def _print(frame: "pd.DataFrame", output_format: str, results: "Results | None" = None) -> None:
    """`results` are those that the table is of, which know its key and label columns."""
    from pqlab.text.plain import render

    if results is None:
        sys.stdout.writelines(render(frame, output_format))
    else:
        keys = [*results.cell_columns, *results.key_columns]
        sys.stdout.writelines(render(frame, output_format, keys, results.label_columns))


def _state_noise_floor(results: "Results", *, with_warnings: bool) -> None:
    from pqlab.results.run import Run

    if not isinstance(results, Run):
        return
    print(results.noise_floor.statement())
    if results.chosen_baseline and not results.noise_floor.table.empty:
        print("The noise floor is that of the run's own baseline, which --baseline does not change.")
    if with_warnings:
        for warning in results.noise_floor.warnings():
            warn(warning)


def _warn_about(results: "Results", lead: str = "") -> None:
    for warning in results.warnings():
        warn(lead + warning)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Print UTF-8 in any locale, since `import` expects it. A folder's name that is not UTF-8 keeps its bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        with system_errors_explained(), project_code.errors_located():
            app()
    except PqlabError as error:
        sys.exit(f"pqlab: {error}")
