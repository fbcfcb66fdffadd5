"""An everyday mistake in a notebook gives one line, and is still the exception that Python would raise."""

import inspect
import pickle
from pathlib import Path

import pytest
from support.paths import REFERENCE, ROOT

import pqlab
from pqlab import PqlabError, report
from pqlab.public_calls import public

pytestmark = pytest.mark.fast


def as_a_notebook_shows(call, expected=PqlabError, **variables):
    with pytest.raises(expected) as raised:
        eval(call, {"pqlab": pqlab, "report": report, **variables})
    (line,) = raised.value._render_traceback_()
    assert "\n" not in line
    return line


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ("pqlab.load(run, interval='t')", "load: unknown argument 'interval'. Did you mean 'intervals'?"),
        ("pqlab.load(run, 'bootstrap')", "intervals=..."),
        ("pqlab.pool([run, run])", "'out'"),
        ("pqlab.run()", "'study'"),
        ("run.table(nam='trials')", "Did you mean 'name'?"),
        (
            "pqlab.load(None)",
            "`run` takes a path in quotes or a run or a published set, and got None",
        ),
        ("pqlab.load(run.table())", "got a DataFrame"),
        ("pqlab.compare(run, 3)", "compare: `b` takes"),
        ("pqlab.load_runs(3)", "`runs` takes"),
        ("pqlab.load_runs([3])", "`runs` takes"),
        ("pqlab.load_testbed(['local'])", "got a list"),
        ("pqlab.run('handshakes', out=3)", "`out` takes"),
        (
            "pqlab.import_trace('x', into=run.folder, host='server', offset_s='2')",
            "`offset_s` takes a number",
        ),
        ("pqlab.load(run, without_disturbed='no')", "`without_disturbed` takes True or False"),
        ("pqlab.load(run, calibrate='off')", "`calibrate` takes True or False"),
        ("pqlab.import_trace('x', into='y', host='server', align='False')", "`align` takes True or False"),
        ("report.claims_tables(run, {})", "`verdicts` takes a DataFrame, and got a measured"),
        ("report.suite_heatmap(run, metrc='rtt_ms')", "Did you mean 'metric'?"),
        ("report.suite_heatmap()", "suite_heatmap: missing a required argument"),
        ("report.Paper(3)", "Paper: `folder` takes a path"),
        ("report.Paper().add(run.table(), capton='x')", "Did you mean 'caption'?"),
        ("report.algorithms_table().save()", "missing a required argument"),
    ],
)
def test_a_wrong_call_names_the_argument(call, says, reference):
    assert says in as_a_notebook_shows(call, TypeError, run=reference)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ("pqlab.run('handshakes', testbd='local')", "Did you mean 'testbed'?"),
        ("pqlab.run('handshakes', concurency=1)", "Did you mean 'concurrency'?"),
        ("run.table('sumary')", "Did you mean 'summary'?"),
        ("pqlab.load('nowhere')", "unknown run 'nowhere'"),
        ("pqlab.check_parameters('take_down')", "Write False, without quotes"),
    ],
)
def test_a_wrong_name_or_value_gives_its_remedy(call, says, reference):
    assert says in as_a_notebook_shows(call, run=reference, take_down="false")


def test_a_misspelt_function_is_still_a_missing_attribute():
    assert "Did you mean 'load'?" in as_a_notebook_shows("pqlab.lod", AttributeError)
    assert not hasattr(pqlab, "lod")


@pytest.mark.parametrize(
    ("function", "path"),
    [
        (pqlab.load, str(REFERENCE.relative_to(ROOT))),
        (pqlab.load_runs, "data/reference"),
        (pqlab.load_testbed, "environment.yml"),
    ],
)
def test_a_path_from_the_projects_folder_is_corrected_for_a_notebook(function, path, monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    assert f"Did you mean '../{path}'?" in as_a_notebook_shows("function(path)", function=function, path=path)


@pytest.mark.parametrize("name", sorted(set(pqlab.__all__) - {"check_parameters"}))
def test_every_function_of_pqlab_explains_a_wrong_call(name):
    function = getattr(pqlab, name)
    if inspect.isfunction(function):
        assert as_a_notebook_shows("function(*range(20))", function=function).startswith(f"pqlab: {name}: ")
        assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("name", sorted(set(report.__all__) - {"Paper"}))
def test_every_function_of_report_explains_a_wrong_call(name):
    line = as_a_notebook_shows("function(misspelt=1)", function=getattr(report, name))
    assert line.startswith(f"pqlab: {name}: ")


def test_text_that_says_true_works_as_papermill_passes_it(reference):
    assert pqlab.load(reference.folder, traces="true").opened_with["traces"]


def test_a_fault_of_the_function_itself_keeps_its_traceback():
    @public
    def faulty(folder: str | Path, count: float = 1):
        return folder + count

    with pytest.raises(TypeError) as raised:
        faulty("a", count=2)
    assert type(raised.value) is TypeError


def test_a_script_gets_the_very_interrupt_that_was_raised():
    interrupt = KeyboardInterrupt()

    @public
    def interrupted():
        raise interrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        interrupted()
    assert raised.value is interrupt
    assert type(pickle.loads(pickle.dumps(interrupt))) is KeyboardInterrupt
