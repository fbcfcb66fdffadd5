"""The paper's diagram, validation, threats, guidance and table of claims follow the runs that they are given."""

import shutil

import pandas as pd
import pytest
from support.figures import faults_of
from support.paths import DATA, REFERENCE_5G
from support.run_folders import edit_manifest
from support.saved_numbers import opened

import pqlab
from pqlab import report
from pqlab.exhibits.outside_checks import OutsideCheck, validation_table, validation_text
from pqlab.results.disturbance import Disturbance
from pqlab.studies.handshakes.exhibits import validation
from pqlab.workflows.judging import UNLIKE_CODE
from pqlab.workflows.paper.framing.diagram import draw_testbed
from pqlab.workflows.paper.framing.runs import runs_table, span_in_words
from pqlab.workflows.paper.framing.threats import threats_text

pytestmark = pytest.mark.fast

PIS = DATA / "stand-in-pis"


def edited(folder, edit):
    copy = shutil.copytree(folder, "copy")
    edit_manifest(copy, edit)
    return pqlab.load(copy)


def texts_in(diagram):
    return [text.get_text() for text in diagram.figure.axes[0].texts]


def with_summary(monkeypatch, run, change):
    summary = change(run.table("summary").copy())
    table = run.table
    monkeypatch.setattr(run, "table", lambda name="summary": summary if name == "summary" else table(name))


def test_a_5g_run_is_drawn_with_its_programs_and_its_one_machine():
    run = opened("handshakes-5g")
    diagram = draw_testbed(run)
    texts = texts_in(diagram)
    assert f"5G core (UPF)\n{run.record.forwarders['open5gs-upfd on core']}\nmachine A" in texts
    assert "Server (UE)\nue2\nmachine A" in texts
    assert "back out to the other UE" in diagram.caption
    assert faults_of(diagram.figure) == []


def test_a_server_behind_the_upf_of_an_unwatched_network_is_drawn_so():
    def edit(manifest):
        manifest["five_g"] |= {"server_side": "n6", "ran": "real", "one_machine": False}
        manifest |= {"network_hosts": {}, "forwarders": {}}

    texts = texts_in(draw_testbed(edited(REFERENCE_5G, edit)))
    assert {"data network (N6)", "real RAN", "Base station\nhost not recorded"} <= set(texts)
    assert "Server\nue2\nmachine A" in texts


def test_two_machines_with_sensors_are_told_apart():
    def edit(manifest):
        manifest["path"] = "lan"
        manifest["hosts"]["stand-in-server"] |= {"machine_id": "another", "cpu": "Another CPU"}

    diagram = draw_testbed(edited(PIS, edit))
    assert texts_in(diagram) == [
        "LAN",
        "Client\nstand-in-client\nwith power readings\nmachine A",
        "Server\nstand-in-server\nwith power readings\nmachine B",
    ]
    assert "Machine B: Another CPU, 2 cores." in diagram.caption


@pytest.mark.parametrize("study", ["network", "primitives", "sidecar", "registration", "harness", "load"])
def test_any_study_may_lead_the_paper(study):
    runs = {study: opened(study)}
    assert f"of the {study} study" in draw_testbed(runs[study]).caption
    assert runs_table(runs).rows[0][0] == study
    assert "No connection that we timed crossed a 5G" in threats_text(runs).paragraphs["path"]


def test_the_first_page_says_what_the_testbed_lacked():
    over_5g = threats_text({"handshakes": opened("handshakes-5g")}).paragraphs["first page"]
    assert over_5g.startswith("All our hosts were on one machine (")
    assert over_5g.endswith("The 5G path had a real core, but no real radio. No power was measured.")

    def edit(manifest):
        manifest["path"] = "lan"
        manifest["hosts"]["stand-in-server"] |= {"machine_id": "another", "shares_machine_with": []}

    two_pis = threats_text({"handshakes": edited(PIS, edit)}).paragraphs["first page"]
    assert two_pis == "No connection that we timed crossed a 5G user plane."


def test_the_threats_are_those_of_the_runs():
    with_sensor = threats_text({"handshakes": pqlab.load(PIS)}).paragraphs
    assert with_sensor["energy"].startswith(
        "Power was read from a sensor or a meter in the handshakes study."
    )
    assert "fewer than 5 replicates of the handshakes study" in with_sensor["repeatability"]
    over_5g = threats_text({"handshakes": opened("handshakes-5g")}).paragraphs
    assert over_5g["energy"].startswith("We measured no host's power")
    assert "The RAN was emulated" in over_5g["path"]
    assert "shared one machine" in over_5g["hosts"]


@pytest.mark.parametrize(
    ("disturbed", "ending"),
    [
        ({2}, "gives the main result with and without them."),
        ({1, 2, 3}, "We have no undisturbed timings of the ssh_login study."),
    ],
)
def test_undisturbed_results_are_promised_only_if_there_are_any(monkeypatch, disturbed, ending):
    signs = {block: ["steal time"] if block in disturbed else [] for block in (1, 2, 3)}
    monkeypatch.setattr(Disturbance, "of", lambda trials, _limits: Disturbance(trials, signs))
    threats = threats_text({"ssh_login": pqlab.load(DATA / "own-study")})
    assert threats.paragraphs["repeatability"].endswith(ending)


def test_a_calibrated_sensor_still_counts_as_one():
    run = pqlab.load(PIS, calibrate=True)
    assert run.power_sources[run.server].label == "estimated"
    assert threats_text({"handshakes": run}).paragraphs["energy"].startswith("Power was read from a sensor")


@pytest.mark.parametrize(
    ("span_h", "words"), [(0.1, "6 min"), (0.5, "30 min"), (2.34, "2.3 h"), (30, "30 h")]
)
def test_a_span_has_a_fitting_unit(span_h, words):
    assert span_in_words(span_h) == words


@pytest.mark.parametrize(("added_bytes", "agrees"), [(0, True), (100, False), (-100, False)])
def test_the_check_against_the_captures_can_fail(monkeypatch, added_bytes, agrees):
    run = pqlab.load(PIS)
    with_summary(
        monkeypatch, run, lambda cells: cells.assign(bytes_received=cells["bytes_received"] + added_bytes)
    )
    (check,) = validation.outside_checks(run)
    assert check.agrees is agrees
    assert "the worst match of 2 suites" in check.quantity


def test_a_run_with_another_certificate_chain_is_not_set_against_the_captures():
    run = edited(PIS, lambda manifest: manifest["parameters"].update(intermediates=1))
    assert validation.outside_checks(run) == []


def test_the_validation_names_what_disagrees_and_says_when_it_has_nothing():
    checks = [
        OutsideCheck("Bytes", "A", "1", "1", "0", True),
        OutsideCheck("Trips", "B", "2", "3", "0", False),
    ]
    outcome = validation_text(checks).paragraphs["outcome"]
    assert outcome.startswith("Our runs allow 2 such checks, and pass 1. They fail “Trips”")
    assert [row[-1] for row in validation_table(checks).rows] == ["yes", "no"]
    assert "nothing validates them" in validation_text([]).paragraphs["outcome"]


def suite_for(run, need):
    return {row[0]: row[1] for row in report.guidance_table(run).rows}.get(need)


@pytest.mark.slow
def test_the_guidance_follows_the_data(monkeypatch):
    any_algorithms = "Secrecy and authentication, any algorithms"
    run = pqlab.load(REFERENCE_5G)
    assert suite_for(run, any_algorithms) == "ML-KEM-512 + Falcon-512"  # It is by far the smallest.
    assert suite_for(run, "Secrecy and authentication, standard algorithms") == "ML-KEM-512 + ML-DSA-44"

    def slow_falcon_down(cells):
        cells.loc[cells["signature"] == "Falcon-512", "latency_ms"] += 1000
        return cells

    with_summary(monkeypatch, run, slow_falcon_down)
    assert suite_for(run, any_algorithms) == "ML-KEM-512 + ML-DSA-44"
    assert "nergy" not in report.guidance_table(run).caption


@pytest.mark.slow
def test_a_step_of_the_migration_reads_well_without_the_one_before_it(monkeypatch):
    run = pqlab.load(REFERENCE_5G)
    suites = "(kem == 'X25519' and signature == 'ECDSA-P-256') or signature == 'ML-DSA-44'"
    with_summary(monkeypatch, run, lambda cells: cells.query(suites))
    steps = report.guidance_text(run).paragraphs["steps"]
    assert steps.startswith("A classical handshake (X25519 + ECDSA")
    assert (
        "ms. With a post-quantum key exchange and signature (ML-KEM-512 + ML-DSA-44), that becomes" in steps
    )


def test_a_run_without_a_post_quantum_suite_gives_no_guidance():
    run = pqlab.load(DATA / "two-replicates")
    assert set(run.table()["signature"]) == {"ECDSA-P-256"}
    with pytest.MonkeyPatch.context() as monkeypatch:
        with_summary(monkeypatch, run, lambda cells: cells[cells["kem"] == "X25519"])
        assert report.guidance_table(run).headings == ["Not available"]
        assert report.guidance_text(run).paragraphs["steps"] == ""


def verdict(name, published, run, here, **changes):
    row = {"id": name, "claim": name, "study": "mine", "paper": "theirs2026", "section": "", "variant_of": ""}
    row |= {"published_verdict": published, "run_verdict": run, "here_verdict": here, "provisional": False}
    return row | {"run_why": "", "here_why": ""} | changes


def test_one_table_gives_the_claims_and_the_text_counts_the_same():
    verdicts = pd.DataFrame(
        [
            verdict("A", "supported", "supported", "holds here too"),
            verdict("B", "contradicted", "not comparable", "differs here", provisional=True, section="4"),
            verdict("C", "not checkable", "inconclusive", "inconclusive", provisional=True),
            verdict("D", "not measured", "not measured", "not measured"),
            verdict("E", "supported", "supported", "holds here too", variant_of="A"),
            verdict("F", "supported", "supported", "holds here too", study="not run"),
            verdict("G", "not measured", "contradicted", "differs here", paper="", run_why=UNLIKE_CODE),
        ]
    )
    table = report.claims_overview_table(verdicts, ["mine"])
    assert table.rows == [
        ["Theirs", "A", "yes", "yes", "yes"],
        ["", "B (4)", "no", "–", "no*"],
        ["", "C", "–", "undecided", "undecided"],
        ["Ours", "G", "–", "no†", "no†"],
    ]
    assert "leaves out 1 claim" in table.caption
    text = report.claims_overview_text(verdicts, ["mine"]).paragraphs
    assert text["counts"].endswith(
        "1 holds and 2 do not. Of these verdicts, 1 is provisional. The data leave 1 undecided. Our runs cannot test 1."
    )
    assert text["like set-up"] == text["abstract"]
    assert "The papers make 4 of them, and we add 1." in text["counts"]
    assert text["abstract"] == "Of 1 published claim that we could decide in a similar set-up, 1 holds."
    contradicted = verdicts.replace({"run_verdict": {"not comparable": "contradicted"}})
    like_set_up = report.claims_overview_text(contradicted, ["mine"]).paragraphs["like set-up"]
    assert like_set_up.endswith("1 is provisional. As we state them, claims in Theirs (4) do not hold.")
    assert "no claims to test" in report.claims_overview_text(verdicts, []).paragraphs["counts"]
