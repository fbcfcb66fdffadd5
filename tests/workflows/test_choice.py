"""Choosing a suite from a run."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.paths import DATA, REFERENCE

import pqlab
from pqlab import report
from pqlab.studies.network.columns import PLAIN
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.workflows.choice import budget, selection
from pqlab.workflows.choice.link_time import link_ms

NETWORK = REFERENCE.parent / "network"
CLASSICAL = ("X25519", "ECDSA-P-256")


def by_suite(choice):
    return choice.suites.set_index(["kem", "signature"])


def test_each_suite_fits_or_says_why_not(reference):
    suites = by_suite(pqlab.choose_suites(reference, level=1, handshake_bytes=5000))
    assert list(suites.index[suites["fits"]]) == [("ML-KEM-512", "Falcon-512")]
    assert list(suites.index[suites["on_front"]]) == [("ML-KEM-512", "Falcon-512")]
    assert suites.loc[("X25519", "Falcon-512"), "why_not"] == "it is not quantum-safe"
    assert suites.loc[("ML-KEM-512", "ML-DSA-44"), "why_not"] == "its size is over 5,000 bytes"
    assert "not FN-DSA" in suites.loc[("ML-KEM-512", "Falcon-512"), "warning"]
    assert "IND-CCA2" in suites.loc[("HQC-128", "ML-DSA-44"), "warning"]
    assert suites.loc[("ML-KEM-512", "ML-DSA-44"), "warning"] == ""

    relaxed = by_suite(pqlab.choose_suites(reference, level=1, classical_signature=True))
    assert relaxed.loc[("ML-KEM-512", "ECDSA-P-256"), "fits"]
    assert not relaxed.loc[CLASSICAL, "fits"]


def test_a_mean_within_the_budget_is_not_enough(reference):
    suite = ("HQC-128", "ML-DSA-44")
    cell = reference.table("summary").set_index(["kem", "signature", "concurrency"]).loc[(*suite, 4)]
    mean_ms = cell["latency_ms"]
    upper_end_ms = cell["latency_ms_ci_high"]

    def judged(limit_ms):
        return by_suite(pqlab.choose_suites(reference, latency_ms=limit_ms, clients=2)).loc[suite]

    assert "latency is over" in judged(0.99 * mean_ms)["why_not"]
    assert "interval reaches past" in judged((mean_ms + upper_end_ms) / 2)["why_not"]
    within = judged(upper_end_ms)
    assert within["fits"]
    assert within["concurrency"] == 4


def test_what_was_not_measured_never_fits(reference):
    suites = pqlab.choose_suites(reference, level=0, clients=500).suites
    assert set(suites["why_not"]) == {"it was not measured with 500 or more clients"}
    report.choice_figure(pqlab.choose_suites(reference, clients=500)).render("png")


@pytest.mark.slow
def test_a_link_is_measured_in_a_network_run_and_labelled_an_estimate_otherwise(reference):
    estimated = pqlab.choose_suites(reference, level=0, link={"delay_ms": 30})
    measured = pqlab.choose_suites(NETWORK, level=0, link={"delay_ms": 30})
    assert "Latency (ms, estimated)" in report.choice_table(estimated).headings
    assert "Latency (ms)" in report.choice_table(measured).headings
    measured_ms = by_suite(measured).loc[CLASSICAL, "latency_ms"]
    assert by_suite(estimated).loc[CLASSICAL, "latency_ms"] == pytest.approx(measured_ms, rel=0.05)
    with pytest.raises(pqlab.PqlabError, match="has no cell over that link"):
        pqlab.choose_suites(NETWORK, link={"delay_ms": 31})


def added_ms(bytes_sent, bytes_received, link, sizes=None, **options):
    cell = PLAIN | options | {"bytes_sent": bytes_sent, "bytes_received": bytes_received}
    return link_ms(cell, sizes or {}, link)


@pytest.mark.fast
def test_a_links_time_by_hand():
    assert added_ms(264, 615, Conditions(delay_ms=50)) == 200
    assert added_ms(264, 14481, Conditions(delay_ms=50)) == 300
    slow = Conditions(delay_ms=50, rate_kbit_s=1000, uplink_kbit_s=100)
    assert added_ms(264, 1500, slow) == pytest.approx(200 + 8 * 252 / 100 + 8 * 1604 / 1000)


@pytest.mark.fast
def test_a_links_time_follows_the_options():
    link = Conditions(delay_ms=50)
    assert added_ms(264, 14481, link, initcwnd=11) == 200
    assert added_ms(264, 6560, link, initcwnd=4) == 300

    # Without the retry's 95 bytes, the server's flight just fits ten segments.
    retry = {("client", "ClientHello (declined)"): 230, ("server", "HelloRetryRequest"): 90}
    assert added_ms(500, 14480 + 95, link, retry, hello_retry=True) == 300
    assert math.isnan(added_ms(500, 700, link, hello_retry=True))

    hello = {("client", "ClientHello"): 270}
    assert added_ms(20_000, 615, link, hello, mutual_tls=True) == 200


@pytest.mark.fast
def test_a_links_time_over_quic_has_its_limit_and_its_padding():
    def over_quic(certificate_bytes, link):
        sizes = {
            ("client", "ClientHello"): 270,
            ("server", "Certificate"): certificate_bytes,
            ("server", "Framing"): 9000,
        }
        return added_ms(2400, 9000 + certificate_bytes, link, sizes, transport="quic")

    assert over_quic(3450, Conditions(delay_ms=50)) == 100
    assert over_quic(3451, Conditions(delay_ms=50)) == 200
    assert over_quic(700, Conditions(rate_kbit_s=1000)) == pytest.approx(2 * 8 * 1228 / 1000)


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=12))
def test_the_front_holds_a_best_suite_for_any_weights_and_no_beaten_one(points):
    costs = pd.DataFrame(points)
    front = costs[selection.pareto_front(costs)].to_numpy()
    for weights in ([1, 1, 1], [9, 1, 3], [1, 20, 2]):
        assert (front @ weights).min() == (costs.to_numpy() @ weights).min()
    for point in front:
        assert not any(np.all(other <= point) and np.any(other < point) for other in costs.to_numpy())
    assert selection.pareto_front(costs.assign(unknown=math.nan)).equals(selection.pareto_front(costs))


@pytest.mark.parametrize("example", budget.examples())
def test_each_example_is_marked_as_one_and_energy_keeps_its_label(example, reference):
    for run, heading in ((reference, "Energy (mJ, estimated)"), (DATA / "stand-in-pis", "Energy (mJ)")):
        table = report.choice_table(pqlab.choose_suites(run, example))
        assert f"the example budget {example}" in table.caption
        assert heading in table.headings or table.data["energy_mj"].isna().all()


@pytest.mark.parametrize(
    ("run", "typed", "says"),
    [
        (REFERENCE, {"latency": 5}, "Did you mean 'latency_ms'"),
        (REFERENCE, {"level": 6}, "level: the value should be less than or equal to 5"),
        (REFERENCE, {"link": "lte"}, "Did you mean 'LTE-M'"),
        (REFERENCE, {"link": {"delay": 5}}, "Did you mean 'delay_ms'"),
        (REFERENCE, {"link": {"jitter_ms": 5}}, "Raise `delay_ms`"),
        (REFERENCE, {"example": "iot"}, "Choose from: iot-fleet"),
        ("hoque2026", {}, "no measured run of handshakes"),
    ],
)
def test_a_mistake_names_its_remedy(run, typed, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        pqlab.choose_suites(run, **typed)


@pytest.mark.slow
def test_a_rate_is_what_the_budgets_own_clients_can_make_over_its_link(reference):
    for run, link in ((reference, {"delay_ms": 25}), (NETWORK, {"delay_ms": 15.5})):
        suites = pqlab.choose_suites(run, level=0, link=link, handshakes_per_s=20).suites
        assert not suites["fits"].any()
        assert suites["handshakes_per_s"].max() < 1e3 / (4 * link["delay_ms"])


def test_an_estimate_over_a_lossy_link_says_what_it_leaves_out(reference):
    assert "if no packet is lost" in repr(pqlab.choose_suites(reference, link="LTE-M"))
    with pytest.raises(pqlab.PqlabError, match="less than 100"):
        pqlab.choose_suites(reference, link={"loss_percent": 100})


def test_the_budget_of_a_choice_reads_as_a_dict(reference):
    choice = pqlab.choose_suites(reference, "iot-fleet", energy_mj=20)
    assert choice.budget["energy_mj"] == 20
    assert choice.budget["handshakes_per_s"] is None
    assert choice.budget["link"]["loss_percent"] == 10


@pytest.mark.fast
@pytest.mark.parametrize("exhibit", [report.choice_table, report.choice_figure])
def test_an_exhibit_that_is_given_no_choice_says_where_to_get_one(exhibit, reference):
    with pytest.raises(pqlab.PqlabError, match=r"Get one from `pqlab\.choose_suites`"):
        exhibit(reference)


def test_the_figure_shows_the_tables_costs_and_rings_the_front(reference):
    choice = pqlab.choose_suites(reference, level=1, latency_ms=150, clients=4, link={"delay_ms": 25})
    suites = choice.suites
    panels = report.choice_figure(choice).figure.axes
    for axes, cost in zip(panels, ["handshake_bytes", "energy_mj"], strict=True):
        points, *_, bars, rings = axes.collections
        costs = suites[[cost, "latency_ms"]]
        assert sorted(points.get_offsets().tolist()) == sorted(costs.to_numpy().tolist())
        is_large = points.get_sizes() > points.get_sizes().min()
        assert sorted(points.get_offsets()[is_large, 1]) == sorted(suites.loc[suites["fits"], "latency_ms"])
        assert rings.get_offsets().tolist() == costs[suites["on_front"]].to_numpy().tolist()
        ends = [list(bar[:, 1]) for bar in bars.get_segments()]
        assert ends == suites[["latency_ms_ci_low", "latency_ms_ci_high"]].to_numpy().tolist()
        assert list(axes.lines[-1].get_ydata()) == [150, 150]


def test_a_limited_figure_keeps_the_front_of_all_the_suites(reference):
    figure = report.choice_figure(pqlab.choose_suites(reference, level=1), kems="hqc128", width="column")
    points, _bars = figure.figure.axes[0].collections  # No HQC suite is on the front, so there is no ring.
    assert len(points.get_offsets()) == 4
    assert "the Pareto front of all the suites" in figure.caption


def test_a_figure_without_a_size_or_an_energy_says_so(reference):
    choice = pqlab.choose_suites(reference, level=1)
    choice.suites[["handshake_bytes", "energy_mj"]] = float("nan")
    (axes,) = report.choice_figure(choice).figure.axes
    assert "neither the size nor the energy" in axes.texts[0].get_text().replace("\n", " ")
