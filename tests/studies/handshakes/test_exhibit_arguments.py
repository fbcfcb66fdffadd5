"""Each exhibit shows what it is given or refuses it plainly, and different content gets different keys."""

import inspect

import pandas as pd
import pytest
from support.commands import ONE_CELL
from support.paths import DATA, REFERENCE, REFERENCE_5G, ROOT

import pqlab
from pqlab import PqlabError, discovery, report
from pqlab.tls.exhibits.quantities import PLOTTABLE

HOQUES_TABLE = ROOT / "data" / "published" / "hoque2026_handshakes.csv"

EXHIBITS = [name for name in report.__all__ if discovery.study_of(getattr(report, name)) == "handshakes"]
OF_ANY_RESULTS = {
    "against_concurrency",
    "anova_table",
    "comparison_table",
    "correlation_table",
    "end_to_end_table",
    "energy_table",
    "latency_energy",
    "network_table",
    "peaks_table",
    "ratios_table",
    "replies_table",
    "resources_table",
    "saturation_table",
    "suite_heatmap",
}
OF_HOQUES_TABLES = {"published_text"}
OF_BOTH_IMPLEMENTATIONS = {"implementation_figure"}
OF_MEASURED_RUNS = set(EXHIBITS) - OF_ANY_RESULTS - OF_HOQUES_TABLES - OF_BOTH_IMPLEMENTATIONS


@pytest.fixture(scope="module")
def published():
    return pqlab.load("hoque2026")


def show(name, results):
    """Call an exhibit on `results`, with the usual value for each further argument that it needs."""
    exhibit = getattr(report, name)
    first, *others = inspect.signature(exhibit).parameters
    if first == "comparison":
        return exhibit(pqlab.compare(results, results))
    usual = {"metric": "latency_ms", "lan": None, "published": pqlab.load("hoque2026")}
    return exhibit(results, **{other: usual[other] for other in others if other in usual})


def shown_exhibits(results):
    """Name the exhibits that do not refuse `results`. Any error but a refusal fails the test."""
    shown = set()
    for name in EXHIBITS:
        try:
            show(name, results)
        except PqlabError as error:
            assert "this exhibit" in str(error) or "needs both implementations" in str(error), name
        else:
            shown.add(name)
    return shown


def imported(tmp_path, table):
    file = tmp_path / "table.csv"
    file.write_text(table)
    return pqlab.import_results(file, out=tmp_path / "theirs")


@pytest.mark.parametrize("run", ["network", "load", "harness", "sidecar", "primitives"])
def test_every_exhibit_refuses_a_run_of_another_study(run):
    results = pqlab.load(REFERENCE.with_name(run))
    for name in set(EXHIBITS) - {"comparison_table"}:
        with pytest.raises(PqlabError, match="this exhibit needs a handshakes run"):
            show(name, results)


def test_another_study_is_refused_in_any_argument(reference):
    network = pqlab.load(REFERENCE.with_name("network"))
    for exhibit in (report.anova_table, report.paths_table, report.five_g_text, report.hoques_set_up_text):
        with pytest.raises(PqlabError, match="network is a network run"):
            exhibit(reference, network)
    with pytest.raises(PqlabError, match="this exhibit needs a handshakes run"):
        report.comparison_table(pqlab.compare("abbasi2025", "abbasi2025"))


@pytest.mark.slow
def test_a_run_in_the_first_format_gets_every_exhibit_of_a_run():
    assert shown_exhibits(pqlab.load(DATA / "stand-in-pis")) == OF_ANY_RESULTS | OF_MEASURED_RUNS


@pytest.mark.slow
def test_a_run_of_one_trial_gets_every_exhibit_of_a_run(tmp_path):
    run = pqlab.run("handshakes", out=tmp_path / "run", testbed="local", **ONE_CELL)
    assert shown_exhibits(run) == OF_ANY_RESULTS | OF_MEASURED_RUNS


@pytest.mark.slow
def test_the_published_set_gets_the_exhibits_that_need_no_trials(published):
    assert shown_exhibits(published) == OF_ANY_RESULTS | OF_HOQUES_TABLES


@pytest.mark.slow
def test_an_import_of_hoques_table_stands_in_for_the_published_set(tmp_path, published):
    reversed_rows = pd.read_csv(HOQUES_TABLE).iloc[::-1]
    theirs = imported(tmp_path, reversed_rows.to_csv(index=False))
    assert shown_exhibits(theirs) == OF_ANY_RESULTS | OF_HOQUES_TABLES
    assert report.published_text(theirs).numbers == report.published_text(published).numbers
    assert report.hoques_set_up_table(pqlab.load(REFERENCE_5G).bssl_twin(), theirs).rows
    assert "trials" not in report.resources_table(theirs).caption, "a printed peak is no mean over trials"


@pytest.mark.parametrize(
    "table",
    [
        "kem,signature,latency_ms\nNewKEM,NewSignature,3\n",
        "kem,signature,energy_mj_per_conn\nX25519,ECDSA-P-256,3\nML-KEM-512,ECDSA-P-256,4\n",
        "kem,signature,concurrency,latency_ms\nX25519,ECDSA-P-256,1,0\nML-KEM-512,ML-DSA-44,4,5\n",
    ],
    ids=["unknown algorithms", "no latency", "ragged grid"],
)
def test_another_papers_table_is_not_described_as_hoques(tmp_path, table):
    theirs = imported(tmp_path, table)
    assert shown_exhibits(theirs) == OF_ANY_RESULTS
    with pytest.raises(PqlabError, match="theirs has other figures"):
        report.hoques_set_up_text(None, theirs)


@pytest.mark.fast
@pytest.mark.parametrize("exhibit", [report.anova_table, report.correlation_table])
def test_a_table_of_no_sets_is_refused(exhibit):
    with pytest.raises(PqlabError, match="Give it a run or a published set"):
        exhibit()


@pytest.mark.fast
def test_a_side_may_be_typed_in_any_case_and_a_typo_gets_a_hint(published):
    assert repr(report.energy_table(published, "Server")) == repr(report.energy_table(published))
    assert report.energy_table(published, "CLIENT").key == "energy-client-hoque2026"
    with pytest.raises(PqlabError, match="Did you mean 'server'"):
        report.energy_table(published, "sever")


@pytest.mark.slow
@pytest.mark.parametrize("exhibit", [report.suite_heatmap, report.against_concurrency])
def test_each_metric_gives_a_figure_its_own_key(tmp_path, exhibit):
    theirs = imported(tmp_path, "kem,signature,latency_ms\nX25519,ECDSA-P-256,3\n")
    assert len({exhibit(theirs, metric).key for metric in PLOTTABLE}) == len(PLOTTABLE)


@pytest.mark.slow
def test_the_default_heatmap_keeps_its_short_key(reference):
    assert report.suite_heatmap(reference).key == "heatmap-latency"
    assert report.suite_heatmap(reference, "latency_p99_ms").key == "heatmap-latency-p99-ms"


@pytest.mark.slow
def test_each_metric_gives_a_comparison_its_own_key(reference, published):
    comparison = pqlab.compare(reference, published)
    assert len({report.comparison_table(comparison, metric).key for metric in PLOTTABLE}) == len(PLOTTABLE)
    assert "covers only latency_ms" in report.comparison_table(comparison, "latency_p99_ms").rows[0][0]


@pytest.mark.slow
def test_a_key_that_users_papers_name_does_not_depend_on_the_sets(reference, published):
    assert report.setup_table(pqlab.compare(reference, reference)).key == "setup"
    assert report.comparison_table(pqlab.compare(reference, reference)).key == "runs-latency"
    assert report.anova_table(published).key == "anova"
    assert report.correlation_table(reference).key == "correlation"
