"""The cells that the network study's parameters ask for, and the mistakes that they refuse."""

import pytest

import pqlab
from pqlab.studies.network import grid
from pqlab.studies.network.study import Network

pytestmark = pytest.mark.fast

CLASSICAL = {"kems": "X25519", "signatures": "ECDSA"}


def cells_of(profile="quick", **settings):
    return Network(profile, settings | {"telemetry": False}).cells()


@pytest.mark.parametrize("profile", ["quick", "full"])
def test_a_profile_changes_one_factor_at_a_time(profile):
    for cell in cells_of(profile):
        changes_to_link = [
            cell["loss_percent"] > 0,
            cell["mtu"] != 1500,
            cell["preset"] == "none" and cell["rate_kbit_s"] > 0,
        ]
        changed_options = grid.options_of(cell).model_dump(exclude_defaults=True)
        assert sum(changes_to_link) + len(changed_options) <= 1


def test_naming_a_factor_measures_that_grid_and_nothing_else():
    cells = cells_of(**CLASSICAL, delay_ms="5, 500", mtu=[512, 1500])
    links = [(cell["delay_ms"], cell["mtu"], cell["loss_percent"]) for cell in cells]
    assert links == [(5, 512, 0), (5, 1500, 0), (500, 512, 0), (500, 1500, 0)]
    assert {cell["timeout_s"] for cell in cells} == {20}


def test_a_preset_that_a_factor_changes_loses_its_name():
    changed, unchanged = cells_of(**CLASSICAL, links="lte-m", mtu=[1500, 512])
    assert unchanged["preset"] == "LTE-M"
    assert (changed["preset"], changed["loss_percent"]) == ("none", 10)


def test_cells_that_a_tunnels_mtu_makes_equal_are_measured_once():
    cells = grid.within_mtu(cells_of(**CLASSICAL, mtu=[512, 1400, 1500]), 1400)
    assert [cell["mtu"] for cell in cells] == [512, 1400]


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"loss_percent": 101}, "loss_percent: the value should be less than or equal to 100"),
        ({"delay_ms": -1}, "delay_ms: the value should be greater than or equal to 0"),
        ({"delay_ms": "nan"}, "finite number"),
        ({"mtu": 68}, "mtu: the value should be greater than or equal to 160"),
        ({"delay_ms": 5, "jitter_ms": 6}, "Raise `delay_ms`"),
        ({"loss_percent": 80, "burst_packets": 2}, "Raise `burst_packets`"),
        ({"burst_packets": 2}, "Set `loss_percent` too"),
        ({"links": "LTEM"}, "Did you mean 'LTE-M'"),
        ({"sweeps": "loss", "delay_ms": 5}, "Leave out one of the two"),
        ({"congestion_control": "bbr; reboot"}, "congestion_control"),
        (dict.fromkeys(("delay_ms", "rate_kbit_s", "uplink_kbit_s"), range(1, 1000)), "the limit is 100,000"),
        ({"testbed": "loopback"}, "has no link to impair"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(settings, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        pqlab.run("network", **settings)


@pytest.mark.parametrize(("profile", "settings"), [("quick", {"sweeps": "Abbasi"}), ("full", {})])
def test_abbasis_kems_have_their_baseline_at_each_delay_and_their_hybrids_at_none(profile, settings):
    cells = [
        cell for cell in cells_of(profile, **settings) if cell["mtu"] == 1500 and cell["concurrency"] == 1
    ]
    measured = {(cell["kem"], cell["delay_ms"]) for cell in cells}
    for kem in ("Kyber768", "NTRU-HPS-2048-677", "BIKE-L3"):
        assert {(kem, 0), (kem, 10), (kem, 30), (f"P256-{kem}", 0)} <= measured
    assert {("P-256", 0), ("P-256", 10), ("P-256", 30)} <= measured


def test_the_subset_of_connections_has_only_cells_of_the_whole_sweep():
    whole = cells_of(sweeps="connections")
    subset = cells_of(sweeps="connections_subset")
    assert 0 < len(subset) < len(whole) / 2
    assert all(cell in whole for cell in subset)
