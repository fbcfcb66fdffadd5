"""What the study's exhibits and claims say of runs with QUIC, retries, other windows and data."""

import pytest
from support.labs import require_user_namespaces
from support.paths import REFERENCE

import pqlab
from pqlab.report import network
from pqlab.studies.network.analysis.cells import is_plain, sweep_of
from pqlab.studies.network.exhibits import views
from pqlab.studies.network.link import describe_link
from pqlab.studies.network.run import NetworkRun
from pqlab.testbed.impairment.conditions import Conditions

SMALL = {"kems": "X25519", "repetitions": 1, "warmup_attempts": 0, "telemetry": False, "shaper": "relay"}


def measure(tmp_path_factory, **settings):
    require_user_namespaces()
    return pqlab.run("network", out=tmp_path_factory.mktemp("network") / "run", **SMALL, **settings)


@pytest.fixture(scope="module")
def with_options(tmp_path_factory):
    options = {"transport": ["tcp", "quic"], "hello_retry": [False, True], "initcwnd": [0, 4]}
    return measure(
        tmp_path_factory, signatures="ML-DSA-44", delay_ms=30, attempts=3, response_bytes="1kB", **options
    )


@pytest.fixture(scope="module")
def as_measured():
    return pqlab.load(REFERENCE.parent / "network")


@pytest.fixture
def relabelled(as_measured, monkeypatch):
    """Open the reference run as if its plain handshakes, and no others, had been made with some options."""
    trials = as_measured.trials()
    monkeypatch.setattr(NetworkRun, "reduced_trials", as_measured.reduced_trials)

    def opened(**options):
        plain = trials[is_plain(trials)]
        monkeypatch.setattr(NetworkRun, "trials_with_energy", lambda _run: plain.assign(**options))
        return pqlab.load(as_measured.folder)

    return opened


@pytest.fixture(scope="module")
def abbasi():
    return pqlab.load("abbasi2025-tls")


@pytest.mark.slow
def test_each_added_round_trip_is_shown_with_its_cause(with_options):
    table = network.round_trips_table(with_options)
    causes = ["Retry", "Slow start", "Amplification limit"]
    assert table.headings[-6:] == ["Initial window", *causes, "Predicted", "Measured"]
    by_options = {
        row[0].removeprefix("X25519 + ML-DSA-44, ").removesuffix("a reply of 1 kB"): row[-6:-1]
        for row in table.rows
    }
    assert by_options[""] == ["10", "", "", "", "2"]
    assert by_options["an initial window of 4 packets, "] == ["4", "", "+1", "", "3"]
    assert by_options["QUIC, "] == ["10", "", "", "+1", "2"]
    assert by_options["QUIC, a declined first key share, "] == ["10", "+1", "", "+1", "3"]
    assert "Segments" not in table.headings


@pytest.mark.slow
def test_the_prose_counts_extra_round_trips_from_each_handshakes_own_least(with_options):
    numbers = network.network_text(with_options).numbers
    assert (numbers["extra round trip"], numbers["predicted"]) == ("2", "4")
    assert (numbers["quic window"], numbers["quic amplification"]) == ("2", "2")
    assert numbers["quic extra round trip"] == "4"


def test_a_retry_is_confirmed_and_a_reply_is_no_option(with_options):
    rows = {row[2]: row for row in network.options_table(with_options).rows}
    assert rows["A declined first key share"][3] == "3 of 3"
    assert rows["QUIC"][3] == ""
    assert rows["QUIC"][1] == "30 ms each way, a reply of 1 kB"


@pytest.mark.slow
def test_nothing_is_said_of_tcp_over_quic(relabelled, abbasi):
    run = relabelled(transport="quic")
    paragraphs = network.network_text(run).paragraphs
    assert "TCP" not in paragraphs["setup"]
    for name in ("abstract", "delay", "loss"):
        assert "QUIC" in paragraphs[name]
    assert "over QUIC" in paragraphs["mtu"]
    assert "Data packets" not in network.packets_table(run, abbasi).caption
    assert "QUIC" in network.size_fit_table(run).caption
    assert network.against_size(run).figure.axes[0].get_xlabel().startswith("UDP bytes")

    assert "from one round trip" in network.deadline_table(run).caption
    curve = run.table("deadline_curve")
    assert 2 < (curve["deadline_ms"] / curve["delay_ms"]).min() <= 4


@pytest.mark.slow
def test_packets_with_data_are_not_called_a_handshakes(relabelled, abbasi):
    run = relabelled(response_bytes=20_000)
    assert network.packets_table(run, abbasi).caption.startswith("Packets in one connection")
    figure = network.packets_figure(run, abbasi)
    assert "handshake and data" in figure.caption
    assert len(figure.figure.axes) == 1
    assert "handshake and data" in network.network_text(run).paragraphs["mtu"]
    assert "Times end with the handshake" in network.loss_table(run).caption


@pytest.mark.parametrize("options", [{"transport": "quic"}, {"response_bytes": 20_000}])
def test_the_claim_about_reliability_needs_bare_handshakes_over_tcp(relabelled, options):
    verdicts = pqlab.claims(relabelled(**options))
    assert "over TCP without data" in verdicts.to_csv()


def test_a_sweep_with_options_still_has_its_smallest_suite_first(relabelled):
    cells = views.by_loss(relabelled(chain="web"))
    assert cells.groupby(["kem", "signature"])["handshake_bytes"].transform("median").is_monotonic_increasing


@pytest.mark.fast
def test_of_equal_sweeps_the_plainest_is_shown(make_trials):
    rows = []
    for options in ({"transport": "quic"}, {"response_bytes": 9}, {"chain": "web", "resumption": True}):
        rows += [{"chain": "web", "mtu": mtu} | options for mtu in (1300, 1500)]
    sweep = sweep_of(make_trials(rows), "mtu")
    assert list(sweep["resumption"]) == [True, True]


@pytest.mark.fast
def test_a_gigabit_link_is_written_out():
    assert describe_link(Conditions(rate_kbit_s=1e6)) == "1,000,000 kbit/s"
