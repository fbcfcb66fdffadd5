"""The parameter `implementation`: portable code really runs, and its numbers never mix with the best code's."""

import copy
import io

import pandas as pd
import pytest
from support.nrf import StandInNrf

import pqlab
from pqlab import report
from pqlab.campaign.resuming import require_same
from pqlab.campaign.setup import contents_of
from pqlab.cli.showing import show
from pqlab.store.format import IDLE
from pqlab.study import Study
from pqlab.study.finding import make_study
from pqlab.text.comparisons import contrast_as_text
from pqlab.workflows.pooling.checks import require_poolable

BOTH = ["best", "portable"]
# BIKE's key generation and decapsulation are the client's, and its portable code takes many times as long.
BIKE = {"kems": "BIKE-L1", "signatures": "ECDSA", "repetitions": 1, "implementation": BOTH}
LEAST_SLOWDOWN = 3


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    settings = BIKE | {"kems": ["X25519", "BIKE-L1"], "concurrency": 1, "repetitions": 2}
    out = tmp_path_factory.mktemp("mixed") / "run"
    return pqlab.run("handshakes", testbed="local", out=out, replacement_blocks=0, **settings)


def require_slowdown(run, rows, column):
    """Check by CPU time, and not by a label, that the portable trials ran other code."""
    if "portable" in run.record.hosts[run.server].implementations["BIKE-L1"]:
        pytest.skip("this CPU has no faster code for BIKE")
    means = rows[rows["kem"] == "BIKE-L1"].groupby("implementation")[column].mean()
    assert means["portable"] > LEAST_SLOWDOWN * means["best"]


@pytest.mark.fast
@pytest.mark.parametrize("name", ["handshakes", "network", "load", "harness", "sidecar"])
def test_cells_are_crossed_only_if_both_are_asked_for(name):
    default = make_study(name, "quick", {})
    plain = contents_of(default)
    assert "implementation" not in default.requested
    assert make_study(name, "quick", {"implementation": "Best"}).requested == default.requested
    assert contents_of(make_study(name, "quick", {"implementation": "portable"})) == plain

    assert make_study(name, "quick", {"implementation": "Both"}).parameters.implementation == BOTH

    crossed = contents_of(make_study(name, "quick", {"implementation": "portable, best"}))
    for kind in ("cells", "control_cells", "energy_cells"):
        cells = [cell for cell in getattr(plain, kind) if cell != IDLE]
        expected = [cell | {"implementation": value} for cell in cells for value in BOTH]
        assert [cell for cell in getattr(crossed, kind) if cell != IDLE] == expected
    assert crossed.cells.count(IDLE) == plain.cells.count(IDLE)


@pytest.mark.fast
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("handshakes", {"stack": "openssl"}),
        ("handshakes", {"server_address": "127.0.0.1:4433", "server_ca": "ca.pem"}),
        ("load", {"client_stack": "bssl"}),
        ("harness", {"harnesses": "openssl"}),
    ],
)
def test_portable_code_needs_the_agent_at_both_ends(name, settings):
    with pytest.raises(pqlab.PqlabError, match="`implementation=portable` needs the agent at both ends"):
        make_study(name, "quick", settings | {"implementation": BOTH})


@pytest.mark.slow
def test_both_ends_run_portable_code(mixed):
    require_slowdown(mixed, mixed.trials(), "client_cpu_ms_per_conn")
    trials = mixed.trials()
    server_ms = trials[trials["kem"] == "BIKE-L1"].groupby("implementation")["server_cpu_ms_per_conn"].mean()
    assert server_ms["portable"] > 1.5 * server_ms["best"]


@pytest.mark.parametrize("name", ["summary", "trials", "ratios", "noise_floor", "breakdown"])
def test_a_table_of_the_whole_is_those_of_its_parts(mixed, name):
    whole = mixed.table(name)
    assert list(whole["implementation"].unique()) == mixed.implementations == BOTH
    for value in BOTH:
        of_part = mixed.with_implementation(value).table(name).drop(columns="implementation", errors="ignore")
        rows = whole.loc[whole["implementation"] == value, of_part.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, of_part, check_dtype=False, check_categorical=False)


def test_each_part_has_its_own_trials_and_both_have_the_idle_ones(mixed):
    assert set(mixed.table("summary")["trials"]) == {2}
    assert set(mixed.table("noise_floor")["blocks"]) == {2}
    hosts = mixed.table("hosts")
    assert not hosts.duplicated(["trial", "host"]).any()
    assert list(hosts["implementation"].isna()) == list(hosts["idle"])
    for value in BOTH:
        assert mixed.with_implementation(value).table("hosts")["idle"].sum() == hosts["idle"].sum() > 0


def test_a_part_says_which_code_it_is_of_and_stays_that_part(mixed):
    portable = pqlab.load(mixed.with_implementation("Portable"), intervals="bootstrap")
    assert portable.implementations == ["portable"]
    assert "liboqs portable for BIKE-L1" in portable.setup()["implementations"]
    assert "ran on portable code" in report.end_to_end_table(portable).caption
    assert "also measured portable code" in report.end_to_end_table(mixed).caption
    assert portable.with_implementation("best").table().equals(mixed.with_implementation("best").table())


def test_a_comparison_names_the_difference_and_a_contrast_pairs_the_two(mixed):
    differences = pqlab.compare(mixed.with_implementation("portable"), mixed).differences.set_index("aspect")
    assert list(differences.loc["implementation"]) == ["portable", "best"]
    assert list(pqlab.contrast(mixed, a="portable", b="best")["blocks"]) == [2, 2]
    assert list(pqlab.contrast(mixed, a="BIKE-L1", b="X25519")["implementation"]) == BOTH


def test_a_contrast_of_portable_code_says_so(mixed):
    table = pqlab.contrast(mixed.with_implementation("portable"), a="BIKE-L1", b="X25519")
    assert list(table["implementation"]) == ["portable"]
    assert "\nimplementation: portable\n" in contrast_as_text(table, (), "")
    assert "implementation" not in pqlab.contrast(mixed.with_implementation("best"), a="BIKE-L1", b="X25519")


def test_an_imported_summary_keeps_its_implementation_and_may_have_only_one(mixed, tmp_path):
    portable = mixed.with_implementation("portable")
    portable.table().to_csv(tmp_path / "portable.csv", index=False)
    imported = pqlab.import_results(tmp_path / "portable.csv", out=tmp_path / "imported")
    assert list(imported.table()["latency_ms"]) == pytest.approx(list(portable.table()["latency_ms"]))
    assert "implementation: portable" in imported.provenance()
    differences = pqlab.compare(imported, mixed).differences.set_index("aspect")
    assert list(differences.loc["implementation"]) == ["portable", "best"]

    mixed.table().to_csv(tmp_path / "both.csv", index=False)
    with pytest.raises(pqlab.PqlabError, match=r"has the implementation 'best', but .* has 'portable'"):
        pqlab.import_results(tmp_path / "both.csv", out=tmp_path / "refused")


def test_a_run_from_before_the_parameter_counts_as_best_in_a_pool(mixed):
    older = copy.copy(mixed.with_implementation("best"))
    older.implementation_column = ""
    older.manifest = older.manifest | {"parameters": older.record.parameters.copy()}
    del older.manifest["parameters"]["implementation"]
    with pytest.raises(pqlab.PqlabError, match="implementation is best in the first and best and portable"):
        require_poolable([older, mixed])


def test_a_refusal_to_go_on_names_the_release_that_measured_if_this_is_another(mixed):
    changed = {"requested": mixed.manifest["requested"] | {"energy_window_s": 99}}
    with pytest.raises(pqlab.PqlabError, match=r"is now 99\. Restore that"):
        require_same(mixed.manifest, changed, mixed.folder)
    older = {"version": "0.0.1", "commit": None, "since_utc": mixed.record.started_utc}
    with pytest.raises(pqlab.PqlabError, match=r"measured by pqlab 0\.0\.1.*go on with that release"):
        require_same(mixed.manifest | {"pqlab_releases": [older]}, changed, mixed.folder)


@pytest.mark.slow
def test_one_value_is_a_property_of_the_run_and_is_not_pooled_with_the_other(capsys):
    settings = BIKE | {"testbed": "local", "concurrency": 1, "attempts": 1, "min_duration_s": 0}
    best, portable = (
        pqlab.run("handshakes", out=value, **settings | {"implementation": value}) for value in BOTH
    )
    assert "implementation" not in best.table()
    assert "implementation" not in best.setup()
    for table in ("latency_quantiles", "attempts"):
        capsys.readouterr()
        show("portable", table=table, output_format="csv")
        assert set(pd.read_csv(io.StringIO(capsys.readouterr().out))["implementation"]) == {"portable"}
    trials = pd.concat([best.trials().assign(implementation="best"), portable.trials()])
    require_slowdown(best, trials, "client_cpu_ms_per_conn")
    with pytest.raises(
        pqlab.PqlabError, match="implementation is best in the first and portable in the second"
    ):
        pqlab.pool([best, portable], out="pool")
    with pytest.raises(pqlab.PqlabError, match="did not measure the portable code"):
        best.with_implementation("portable")


def test_the_harness_study_hands_it_to_a_new_process_too():
    settings = BIKE | {"switched_kem": "BIKE-L1", "harnesses": "process", "concurrency": 1, "attempts": 1}
    run = pqlab.run("harness", testbed="local", **settings)
    trials = run.trials()
    require_slowdown(run, trials[trials["harness"] == "process"], "client_cpu_ms_per_conn")


def test_the_load_study_runs_it():
    one_step = {"rates": 50, "step_arrivals": 3, "step_s": 0.02, "in_flight": 1}
    run = pqlab.run("load", testbed="local", **BIKE, **one_step)
    require_slowdown(run, run.table("steps"), "client_cpu_ms_per_conn")


@pytest.mark.slow
def test_the_sidecars_run_it(tmp_path):
    settings = BIKE | {"deployments": "pqc_sidecar", "cas": "ECDSA", "connections": "fresh", "requests": 3}
    with StandInNrf() as nrf:
        (tmp_path / "core.yml").write_text(
            f"hosts: {{vm: {{role: core, ssh: local, workdir: '{tmp_path}/work'}}}}\n"
            f"sbi: {{software: free5GC, functions: {{NRF: 'http://127.0.0.1:{nrf.port}/'}}}}"
        )
        run = pqlab.run("sidecar", testbed="core.yml", **settings)
    processes = run.table("processes")
    require_slowdown(run, processes[processes["part"] == "client_sidecar"], "cpu_ms")
    portable = run.with_implementation("portable")
    assert "The core's functions ran their own code" in portable.provenance()
    assert "ntru" not in portable.setup()["TLS stack"]


@pytest.mark.fast
def test_a_users_study_may_mean_something_else_by_implementations():
    class Libraries(Study):
        name = "libraries"
        implementations = ("ours", "theirs")

        def cells(self):
            return [{"library": library} for library in self.implementations]

        def measure(self, lab, trial):
            yield {"size_bytes": len(trial.cell["library"])}

    study = Libraries("quick", {})
    assert contents_of(study).cells == [{"library": "ours"}, {"library": "theirs"}]
