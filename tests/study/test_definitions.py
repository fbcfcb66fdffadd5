"""A project's `@table`, `@exhibit` and `@claim` functions, on stored runs."""

import math
import re
import shutil
from pathlib import Path

import pytest
from support.paths import DATA, ROOT
from support.projects import EXAMPLE, make_project

import pqlab
from pqlab import PqlabError, report

pytestmark = pytest.mark.fast

HANDSHAKES = DATA / "stand-in-pis"
OWN_RUN = DATA / "own-study"
IMPORTS = "from pqlab.study import Run, Table, claim, exhibit, table\n"


def example_in_the_manual(containing):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/how-to/your-own-study.md").read_text(), re.DOTALL
    )
    (block,) = (block for block in blocks if containing in block)
    return block


def test_the_manuals_example_extends_the_handshake_study():
    make_project(handshakes=example_in_the_manual("def failures"))
    run = pqlab.load(HANDSHAKES)
    assert list(run.table("failures").columns) == list(run.table("attempts").columns)

    (slowest,) = report.own_exhibits(run)
    assert slowest.headings == ["kem", "signature", "concurrency", "latency_ms"]
    # Its power has a sensor, so nothing is said of estimates.
    assert slowest.caption.startswith(f"The five slowest cells. {run.provenance()} HQC-128 ran portable code")

    verdicts = pqlab.claims(run).set_index("id")
    lone = run.table("summary").query("concurrency == 1")["latency_ms"].mean()
    assert verdicts.loc["is-fast", "run_value"] == pytest.approx(lone)
    assert verdicts.loc["is-fast", "number"] == "Mean latency with one client"
    assert "energy-follows-latency" in verdicts.index
    assert "failures" not in pqlab.load("hoque2026").tables


def test_the_examples_claim_is_the_ratio_of_its_cells():
    make_project(ssh_login=EXAMPLE)
    run = pqlab.load(OWN_RUN)
    classical, hybrid = run.table("summary")["latency_ms"]
    (verdict,) = pqlab.claims(run).to_dict("records")
    assert verdict["run_value"] == pytest.approx(hybrid / classical)
    assert verdict["run_value_ci_low"] < verdict["run_value"] < verdict["run_value_ci_high"]
    assert "paper" not in report.claims_table(pqlab.claims(run), run).caption


def test_a_run_opens_whole_without_its_studys_file():
    run = pqlab.load(OWN_RUN)
    assert run.integrity_warnings() == []
    assert list(run.table("summary")["kex"]) == ["curve25519-sha256", "mlkem768x25519-sha256"]
    assert len(run.table("attempts")) == run.table("summary")["attempted"].sum() > 0
    assert report.study_text(run).paragraphs["about"].startswith("What does a post-quantum key exchange add")
    assert pqlab.claims(run).empty


def test_the_default_table_shows_a_shared_machines_energy_once_and_as_an_estimate():
    table = report.summary_table(pqlab.load(OWN_RUN))
    assert table.groups == [("", 2), ("Latency (ms)", 3), ("Machine energy (mJ, estimated)", 2)]
    assert table.rows[0][:3] == ["curve25519-sha256", "9 of 9", "187 [154, 226]"]


def verdict_on_published(table):
    make_project(ssh_login=EXAMPLE.replace("at_most=1.1", 'at_most=1.1, paper="doe2027"'))
    folder = Path("data/published")
    folder.mkdir(parents=True)
    (folder / "doe2027.csv").write_text(table.format("curve25519-sha256", "mlkem768x25519-sha256"))
    (folder / "doe2027.yml").write_text(
        "{study: ssh_login, table: doe2027.csv, authors: Doe, citation: A test}"
    )
    (verdict,) = pqlab.claims(pqlab.load(OWN_RUN)).to_dict("records")
    return verdict


@pytest.mark.parametrize(
    "table",
    ["kex,latency_ms\n{},10\n{},12.5\n", "Table 2\nTaken from;Doe\n\nKEX; Latency ms;\n{};10;\n\n{};12,5;\n"],
    ids=["clean", "from a spreadsheet"],
)
def test_a_claim_is_also_judged_on_the_projects_published_set(table):
    verdict = verdict_on_published(table)
    assert (verdict["published_value"], verdict["published_verdict"]) == (1.25, "contradicted")


def test_a_published_figure_that_is_no_number_is_named():
    with pytest.raises(PqlabError, match="line 3: 'about 12' under 'latency_ms' is not a number"):
        verdict_on_published("kex,latency_ms\n{},10\n{},about 12\n")


def test_a_study_may_replace_its_summary_and_its_warnings():
    own = """
@table
def summary(run):
    return run.table("attempts").groupby("kex")[["latency_ms"]].max()

class Cautious(Run):
    def warnings(self):
        return ["take care."]
"""
    make_project(ssh_login=EXAMPLE + IMPORTS + own)
    run = pqlab.load(OWN_RUN)
    assert list(run.table("summary").columns) == ["kex", "latency_ms"]
    assert run.warnings() == ["take care."]
    assert report.summary_table(run).headings == ["kex", "latency_ms"]


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("@table\ndef ratios(run): ...", "line 2: the table 'ratios' is already defined by pqlab"),
        ("@table\ndef attempts(run): ...", "line 2: the table 'attempts' is already defined by pqlab"),
        (
            "@table\ndef a(run): ...\n@table\ndef a(run): ...",
            "line 4: the name 'a' is already defined by studies/",
        ),
        ("@exhibit\ndef spread_table(run): ...", "the exhibit 'spread_table' is already defined by pqlab"),
        (
            "@claim('x', metric='m', at_most=1)\ndef no_throttling(c, m): ...",
            "'no-throttling' is already defined",
        ),
        (
            "@claim('x', metric='m', at_mots=1)\ndef a(c, m): ...",
            "line 2: TypeError: claim() got an unexpected",
        ),
        ("@claim('x', metric='m')\ndef a(c, m): ...", "line 2: a claim needs a threshold"),
        ("@claim('x', metric='m', at_most=1, scale='ration')\ndef a(c, m): ...", "Did you mean 'ratio'?"),
    ],
)
def test_a_mistake_in_a_definition_stops_before_anything_is_measured(source, says):
    make_project(handshakes=IMPORTS + source)
    with pytest.raises(PqlabError) as refusal:
        pqlab.run("handshakes", testbed="local", out="run")
    assert says in str(refusal.value)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("source", "use", "says"),
    [
        ("@table\ndef a(run):\n    return 1 / 0", lambda run: run.table("a"), "line 4: ZeroDivisionError"),
        (
            "@table\ndef a(run):\n    return run.table('atempts')",
            lambda run: run.table("a"),
            "line 4: unknown table",
        ),
        ("@table\ndef a(run):\n    return 1", lambda run: run.table("a"), "line 2: a table is a DataFrame"),
        ("@exhibit\ndef a(run):\n    return run.trials()", report.own_exhibits, "this returned DataFrame"),
        (
            "@table\ndef trials(run):\n    return run.table('trials')",
            lambda run: run.trials(),
            "default_trials()",
        ),
        (
            "@claim('x', metric='latency_ms', at_least=5)\ndef a(cells, metric):\n    return cells[metric]",
            pqlab.claims,
            "`at_least` would say nothing of the others",
        ),
        ("@exhibit\ndef a(run, metric): ...", report.own_exhibits, "called with the run alone"),
        (
            "@exhibit\ndef a(run):\n    return Table.from_frame('../a', '', run.trials())",
            report.own_exhibits,
            "cannot be an exhibit's key",
        ),
        (
            "@claim('x', metric='latency_ms', at_most=5)\ndef a(cells, metric):\n    return cells[metric].mean() < 5",
            pqlab.claims,
            "a claim returns its deciding number, but this returned bool",
        ),
    ],
)
def test_a_mistake_that_shows_only_on_a_run_names_its_line(source, use, says):
    make_project(ssh_login=IMPORTS + source)
    with pytest.raises(PqlabError) as refusal:
        use(pqlab.load(OWN_RUN))
    assert "studies/ssh_login.py, line" in str(refusal.value)
    assert says in str(refusal.value)


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        ('metric="latency_ms"', 'metric="latncy_ms"', "did you mean 'latency_ms'?"),
        ("means[HYBRID]", 'means["sntrup"]', "the cells have no 'sntrup' (studies/ssh_login.py, line 24)"),
        ("means[HYBRID]", 'cells["energy_mj_per_attempt"].mean()', "missing or estimated"),
        ("means[HYBRID]", "means.iloc[5]", "the cells have no such row"),
        ('metric="latency_ms"', 'metric="energy_mj_per_attempt"', "estimated energy decides no claim"),
    ],
)
def test_a_claim_that_the_run_cannot_decide_says_why(before, after, why):
    make_project(ssh_login=EXAMPLE.replace(before, after))
    (verdict,) = pqlab.claims(pqlab.load(OWN_RUN)).to_dict("records")
    assert verdict["run_verdict"] == "not measured"
    assert math.isnan(verdict["run_value"])
    assert why in verdict["run_why"]


def test_an_own_exhibit_says_that_the_runs_energy_is_estimated():
    source = "@exhibit\ndef a(run):\n    return Table.from_frame('a', 'Energy.', run.table('summary'))"
    make_project(ssh_login=IMPORTS + source)
    (table,) = report.own_exhibits(pqlab.load(OWN_RUN))
    assert table.caption.endswith("Any power or energy shown is estimated.")


def test_a_column_added_to_the_default_trials_gets_an_interval():
    make_project(ssh_login=IMPORTS + example_in_the_manual("default_trials"))
    run = pqlab.load(OWN_RUN)
    rates = run.trials().groupby("kex")["attempts_per_s"].mean()
    assert list(run.table("summary")["attempts_per_s"]) == pytest.approx(list(rates))
    assert run.table("summary")["attempts_per_s_ci_low"].notna().all()


def test_a_claim_is_judged_on_a_studys_own_trials():
    own = """
@table
def trials(run):
    return run.table("attempts").groupby(["kex", "repetition"])[["latency_ms"]].median()
"""
    make_project(ssh_login=EXAMPLE + IMPORTS + own)
    run = pqlab.load(OWN_RUN)
    classical, hybrid = run.trials().groupby("kex")["latency_ms"].mean()
    assert list(pqlab.claims(run)["run_value"]) == pytest.approx([hybrid / classical])


def test_a_run_without_a_trial_decides_no_claim():
    make_project(ssh_login=EXAMPLE)
    shutil.copytree(OWN_RUN, "run", ignore=shutil.ignore_patterns("trials"))
    assert list(pqlab.claims(pqlab.load("run"))["run_why"]) == ["the run has no finished trial"]
