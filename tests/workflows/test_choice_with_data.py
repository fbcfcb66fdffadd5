"""Choosing a suite by the time to the last byte."""

import pytest
from support.labs import require_user_namespaces
from support.paths import REFERENCE

import pqlab
from pqlab import report

LINK = {"delay_ms": 20}
SMALL = {"kems": "X25519", "signatures": ["ECDSA", "ML-DSA-44"], "repetitions": 1, "warmup_attempts": 0}
WEB = {"chain": "web", "request_bytes": 500}


@pytest.fixture(scope="module")
def replies(tmp_path_factory):
    """Two replies behind a web chain, over TCP and with QUIC as a remedy."""
    require_user_namespaces()
    out = tmp_path_factory.mktemp("replies") / "run"
    grid = {"transport": ["tcp", "quic"], "response_bytes": ["1kB", "50kB"]}
    return pqlab.run("network", out=out, attempts=3, shaper="relay", **SMALL, **LINK, **WEB, **grid)


@pytest.fixture(scope="module")
def without_link(tmp_path_factory):
    out = tmp_path_factory.mktemp("handshakes") / "run"
    load = {"concurrency": 1, "attempts": 3, "min_duration_s": 0.1}
    return pqlab.run("handshakes", out=out, transport="quic", response_bytes="1kB", **SMALL, **WEB, **load)


@pytest.mark.slow
def test_a_reply_is_judged_without_remedies_and_the_caption_names_its_options(replies):
    cells = replies.table("summary").query("transport == 'tcp' and response_bytes == 1000")
    times_ms = cells.set_index("signature")["ttlb_ms"]
    choice = pqlab.choose_suites(replies, level=0, link=LINK, response_bytes="1kB", ttlb_ms=times_ms.mean())
    suites = choice.suites.set_index("signature")
    assert suites["ttlb_ms"].to_dict() == times_ms.to_dict()
    assert list(suites.index[suites["fits"]]) == [times_ms.idxmin()]
    assert suites.loc[times_ms.idxmax(), "why_not"].startswith("its time to last byte is over")
    assert (suites["handshakes_per_s"] <= 1e3 / suites["ttlb_ms"]).all()

    table = report.choice_table(choice)
    assert "with a web chain, a request of 500 bytes and a reply of 1 kB" in table.caption
    assert "Time to last byte (ms)" in table.headings
    assert any(heading.startswith("Connection's energy") for heading in table.headings)

    axes = report.choice_figure(choice).figure.axes[0]
    assert sorted(axes.collections[0].get_offsets()[:, 1]) == sorted(times_ms)
    assert list(axes.lines[-1].get_ydata()) == [times_ms.mean()] * 2


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ({"ttlb_ms": 500}, "several sizes of `response_bytes`: 1 kB and 50 kB"),
        ({"response_bytes": "2kB"}, "of 2 kB. It has 1 kB and 50 kB"),
        ({"response_bytes": "1kB", "request_bytes": 0}, "It has 500 bytes"),
        ({"response_bytes": "1 parsec"}, "such as 50kB"),
        ({}, "give `response_bytes`"),
        ({"ttlb_ms": 500, "link": None}, "The run has: 20 ms each way"),
    ],
)
def test_a_reply_that_is_not_clear_or_not_measured_is_refused(replies, typed, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        pqlab.choose_suites(replies, **{"link": LINK} | typed)


@pytest.mark.parametrize("run", [REFERENCE, REFERENCE.parent / "network"])
def test_a_run_without_data_has_no_time_to_last_byte(run):
    with pytest.raises(pqlab.PqlabError, match="no connection with data"):
        pqlab.choose_suites(run, ttlb_ms=100)


def test_a_runs_only_reply_needs_no_name(without_link):
    suites = pqlab.choose_suites(without_link, level=0, ttlb_ms=10_000).suites
    assert sorted(suites["ttlb_ms"]) == sorted(without_link.table("summary")["ttlb_ms"])
    assert suites["fits"].all()


@pytest.mark.parametrize("typed", [{"ttlb_ms": 500}, {"response_bytes": 1000}, {"handshakes_per_s": 1}])
def test_no_time_of_data_is_estimated(without_link, typed):
    with pytest.raises(pqlab.PqlabError, match=r"cannot be estimated.*pqlab run network"):
        pqlab.choose_suites(without_link, link=LINK, **typed)


def test_the_estimate_over_quic_adds_the_round_trips_that_the_link_really_costs(without_link, replies):
    choice = pqlab.choose_suites(without_link, level=0, link=LINK)
    estimated_ms = choice.suites.set_index("signature")["latency_ms"]
    added_ms = estimated_ms - without_link.table("summary").set_index("signature")["latency_ms"]
    counts = replies.table("round_trips").query("transport == 'quic' and response_bytes == 1000")
    taken = counts.set_index("signature")["round_trips"].round()
    assert (added_ms / (2 * LINK["delay_ms"])).to_dict() == pytest.approx(taken.to_dict())
    assert "ttlb_ms" not in choice.suites
    assert "Handshake's size (UDP bytes)" in report.choice_table(choice).headings
    with pytest.raises(pqlab.PqlabError, match="needs an `mtu` of 1,280"):
        pqlab.choose_suites(without_link, link={"mtu": 600})
