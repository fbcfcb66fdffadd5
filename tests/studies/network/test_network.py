"""The network study, over real TCP between two network stacks. A busy machine only ever adds time."""

import inspect

import pytest
from support.commands import as_options, assert_refused, pqlab_command
from support.labs import require_user_namespaces
from support.paths import ROOT

import pqlab
from pqlab import report
from pqlab.report import network
from pqlab.studies.network import parameters as network_grid
from pqlab.studies.network.study import Network
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.testbed.impairment.shapers import Relay, netem_arguments
from pqlab.workflows.paper.request import check_request

CLASSICAL = {"kems": "X25519", "signatures": "ECDSA"}


def measured(out="run", **settings):
    require_user_namespaces()
    return pqlab.run(
        "network", out=out, **{"repetitions": 1, "telemetry": False, "shaper": "relay"} | settings
    )


def every_exhibit(run):
    abbasi = pqlab.load("abbasi2025-tls")
    makers = [getattr(network, name) for name in network.__all__]
    exhibits = [
        make(run, abbasi) if "published" in inspect.signature(make).parameters else make(run)
        for make in makers
    ]
    for exhibit in exhibits:
        report.Paper("paper").add(exhibit)
        assert not {"nan", "inf", "None"} & set(repr(exhibit).replace("[", " ").replace("]", " ").split())
    return exhibits


def test_a_flight_past_ten_segments_costs_a_round_trip():
    run = measured(
        signatures=["ML-DSA-65", "SPHINCS+-128f"], delay_ms=250, attempts=1, congestion_control="reno"
    )
    cells = run.table("round_trips").set_index("signature")
    assert list(cells["server_flight_segments"]) == [7, 24]
    assert list(cells["predicted_round_trips"]) == list(cells["round_trips"].round()) == [2, 3]
    summary = run.table("summary")
    assert summary["achieved_rtt_ms"].between(500, 700).all()
    assert set(summary["congestion_control"]) == {"reno"}
    assert set(summary["path"]) == {"emulated"}
    assert "packet relay and congestion control reno" in run.provenance()


def test_packets_are_whole_and_no_larger_than_the_mtu():
    run = measured(kems="ML-KEM-768", signatures="ML-DSA-44", mtu=[1500, 1400, 512, 256], attempts=3)
    for cell in run.table("summary").itertuples():
        payload = cell.mtu - 52  # IP, TCP and its timestamps
        assert cell.mss_bytes == payload
        hello, finished = cell.bytes_sent - 64, 1
        assert cell.data_packets >= -(-hello // payload) + -(-cell.bytes_received // payload) + finished
        # The relay counts by itself, and would see fewer if segments were merged.
        assert cell.packets >= 3 * cell.all_packets - 3
    assert list(run.table("summary")["data_packets"].iloc[-1:]) == [1 + 6 + 1]


def test_tcp_sees_real_loss_and_the_run_ends_with_timeouts_as_rows():
    run = measured(
        **CLASSICAL,
        loss_percent=[30, 100],
        concurrency=150,
        attempts=1,
        timeout_s=0.8,
        stagger_ms=1,
        repetitions=2,
    )
    lossy, dead = run.table("summary").to_dict("records")
    assert lossy["achieved_loss_percent"] == pytest.approx(30, abs=5)
    assert 0 < lossy["completed"] < lossy["attempted"] == 300
    assert (dead["completed"], dead["achieved_loss_percent"], dead["median_of_all_ms"]) == (
        0,
        100,
        float("inf"),
    )
    attempts = run.table("attempts")
    assert set(attempts["outcome"]) == {"ok", "timeout"}
    assert attempts.query("outcome == 'ok'")["retransmissions"].sum() > 0
    fates = attempts.query("loss_percent == 30").pivot_table("connect_ms", "client", "repetition", "count")
    assert not fates[1].equals(fates[2])
    assert not any("failed" in warning for warning in run.warnings())
    assert ">800" in repr(every_exhibit(run)[network.__all__.index("loss_table")])
    assert len(pqlab.claims(run)) == 7


def test_a_rate_limit_takes_the_time_that_the_bytes_need_in_each_direction():
    run = measured(
        kems="FrodoKEM-640-AES", signatures="ECDSA", rate_kbit_s=2000, uplink_kbit_s=200, attempts=1
    )
    (cell,) = run.table("summary").itertuples()
    assert cell.latency_ms > 8 * (9616 / 200 + 9720 / 2000)
    every_exhibit(run)


def test_a_trial_that_the_shaper_missed_is_not_saved(monkeypatch):
    start_job = Relay.start_job
    monkeypatch.setattr(
        Relay, "start_job", lambda self, crew, host, _, *rest: start_job(self, crew, host, 9, *rest)
    )
    with pytest.raises(pqlab.PqlabError, match="was not impaired and is not saved"):
        measured(**CLASSICAL, delay_ms=5)


def test_options_are_set_against_the_plain_handshake_and_resumption_is_confirmed():
    run = measured(signatures="ML-DSA-44", resumption=[False, True], delay_ms=1, attempts=4, repetitions=2)
    (effect,) = run.table("option_effects").itertuples()
    assert (effect.resumed, effect.completed) == (8, 8)
    assert effect.added_bytes == pytest.approx(-(1312 + 2 * 2420), abs=300)
    assert "8 of 8" in repr(network.options_table(run))


@pytest.mark.parametrize("profile", ["quick", "full"])
def test_a_profile_changes_one_factor_at_a_time(profile):
    for cell in Network(profile, {"telemetry": False}).cells():
        conditions, options = network_grid.split(cell)
        changed = [
            conditions.loss_percent > 0,
            conditions.mtu != 1500,
            cell["preset"] == "none" and conditions.rate_kbit_s > 0,
        ]
        assert sum(changed) + len(options.model_dump(exclude_defaults=True)) <= 1


def test_naming_a_factor_measures_that_grid_and_nothing_else():
    cells = Network(
        "quick", CLASSICAL | {"delay_ms": "5, 500", "mtu": [512, 1500], "telemetry": False}
    ).cells()
    assert [(it["delay_ms"], it["mtu"], it["loss_percent"]) for it in cells] == [
        (5, 512, 0), (5, 1500, 0), (500, 512, 0), (500, 1500, 0)
    ]  # fmt: skip
    assert {it["timeout_s"] for it in cells} == {20}
    (preset, changed) = Network(
        "quick", CLASSICAL | {"links": "lte-m", "mtu": [1500, 512], "telemetry": False}
    ).cells()[::-1]
    assert (preset["preset"], changed["preset"], changed["loss_percent"]) == ("LTE-M", "none", 10)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"loss_percent": 101}, "loss_percent: the value should be less than or equal to 100"),
        ({"delay_ms": -1}, "delay_ms: the value should be greater than or equal to 0"),
        ({"delay_ms": "nan"}, "finite number"),
        ({"mtu": 68}, "mtu: the value should be greater than or equal to 160"),
        ({"delay_ms": 5, "jitter_ms": 6}, "Raise `delay_ms`"),
        ({"loss_percent": 80, "burst_packets": 2}, "Raise `burst_packets`"),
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


def test_on_the_users_own_hosts_it_runs_only_when_named_and_needs_a_link(bench):
    testbed = str(bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local"}}))
    for studies, measured in ((None, ["handshakes", "primitives"]), ("network", ["network"])):
        assert (
            list(
                check_request(
                    testbed=testbed, profile=None, studies=studies, settings={}, source=None
                ).measuring
            )
            == measured
        )
    assert_refused(pqlab_command("run", "network", "--testbed", testbed), "share one network stack")
    assert_refused(
        pqlab_command("run", "network", "--testbed", testbed, *as_options({"shaper": "relay"})),
        "has the relay",
    )


def test_netem_is_told_the_same_model_as_the_relay():
    bursty = Conditions(
        delay_ms=20, jitter_ms=5, loss_percent=10, burst_packets=4, rate_kbit_s=1000, uplink_kbit_s=64
    )
    assert netem_arguments(bursty, "client", is_ethernet=True) == (
        "limit 1000000 delay 20.000ms 5.000ms loss gemodel 2.77777778% 25.00000000% 100% 0% rate 64000bit -14"
    )
    assert netem_arguments(bursty, "server", is_ethernet=False).endswith("rate 1000000bit 0")


def test_the_reference_run_shows_from_the_command_line():
    shown = pqlab_command("show", ROOT / "data/reference/network")
    assert shown.returncode == 0
    assert all(name in shown.stdout for name in ("achieved_rtt_ms", "on_time_percent", "shaper: relay"))
    columns = set(pqlab.load(ROOT / "data/reference/network").table("summary"))
    assert columns >= set(pqlab.load("hoque2026").table("summary")) | {"delay_ms", "loss_percent", "mtu"}
