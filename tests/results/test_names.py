"""Results that stand side by side have distinct names, even if their folders have one name."""

import shutil

import pytest
from support.paths import DATA, REFERENCE

import pqlab
from pqlab import report
from pqlab.report.load import hosts_table
from pqlab.results.names import distinct_name

pytestmark = pytest.mark.fast


def copies(*folders, source=DATA / "stand-in-pis"):
    return [pqlab.load(shutil.copytree(source, folder)) for folder in folders]


def names_of(sets):
    return [distinct_name(results, sets) for results in sets]


def test_a_name_gets_as_many_parents_as_tell_it_apart():
    runs = copies("old/pi/run", "new/pi/run", "pc/run", "pc/other", "mine/hoque2026")
    names = names_of([*runs, pqlab.load("hoque2026")])
    assert names == ["old/pi/run", "new/pi/run", "pc/run", "other", "mine/hoque2026", "hoque2026"]


def test_one_folder_that_is_open_twice_is_numbered():
    (run,) = copies("run")
    assert names_of([run, pqlab.load("run", calibrate=False)]) == ["run (1)", "run (2)"]


def test_every_table_of_two_runs_tells_them_apart():
    old, new = copies("old/run", "new/run")
    comparison = pqlab.compare(old, new)
    tables = [
        report.comparison_table(comparison),
        report.setup_table(comparison),
        report.anova_table(old, new),
        report.correlation_table(old, new),
        comparison,
    ]
    for table in tables:
        assert "old/run" in repr(table)
        assert "new/run" in repr(table)


def test_two_load_runs_of_the_same_hosts_get_distinct_headings():
    table = hosts_table(*copies("old/run", "new/run", source=REFERENCE.with_name("load")))
    assert table.headings[1].endswith("(old/run)")
    assert table.headings[2].endswith("(new/run)")
    assert set(table.data["run"]) == {"old/run", "new/run"}
