"""The exhibits of runs over QUIC or with data: where the bytes go, the replies, and words that stay true."""

import copy

import pandas as pd
import pytest
from support.claims import APART, PI, as_if, verdicts_of
from support.figures import faults_of
from support.paths import FORMAT_2
from support.saved_numbers import opened

import pqlab
from pqlab import report
from pqlab.errors import PqlabError
from pqlab.tls.analysis.message_sizes import sizes_by_handshake
from pqlab.workflows.exploring.cells import Cells
from pqlab.workflows.exploring.metrics import metrics_of

REPLY_BYTES = 200_000


def measured(folder, **options):
    return pqlab.run(
        "handshakes",
        testbed="local",
        out=folder,
        kems=["X25519", "ML-KEM-512"],
        signatures=["ECDSA-P-256", "ML-DSA-44"],
        concurrency=[1, 2],
        repetitions=1,
        attempts=2,
        min_duration_s=0,
        telemetry=False,
        **options,
    )


@pytest.fixture(scope="module")
def with_data(tmp_path_factory):
    return measured(tmp_path_factory.mktemp("data") / "run", response_bytes=REPLY_BYTES, mutual_tls=True)


@pytest.fixture(scope="module")
def over_quic(tmp_path_factory):
    return measured(tmp_path_factory.mktemp("quic") / "run", transport="quic", hello_retry=True)


@pytest.fixture(scope="module")
def network():
    """The network reference run's cells, over both transports and with two replies, with made-up messages."""
    run = opened("network")
    cells = run.table("summary")[list(run.cell_columns)]
    cells = cells.drop(columns=["transport", "response_bytes"])
    cells = cells.merge(pd.DataFrame({"transport": ["tcp", "quic"]}), how="cross")
    cells = cells.merge(pd.DataFrame({"response_bytes": [0, 1000]}), how="cross")
    messages = pd.DataFrame(
        {"sender": ["client", "server"], "message": ["ClientHello", "Certificate"], "bytes": [300, 4000]}
    )
    edited = copy.copy(run)
    sizes = cells.merge(messages, how="cross")
    edited.table = lambda name: sizes if name == "message_sizes" else run.table(name)
    return edited


@pytest.mark.slow
@pytest.mark.parametrize("name", ["with_data", "over_quic"])
def test_each_suites_messages_add_up_to_its_bytes_on_the_wire(request, name):
    run = request.getfixturevalue(name)
    shown = report.messages_table(run).data.set_index(["kem", "signature"])
    on_wire = run.table("summary").groupby(["kem", "signature"])[["bytes_sent", "bytes_received"]].mean()
    on_wire = on_wire.loc[shown.index]

    assert len(shown) == 4
    assert list(shown["client_bytes"]) == pytest.approx(list(on_wire["bytes_sent"]))
    assert list(shown["server_bytes"]) == pytest.approx(list(on_wire["bytes_received"]))
    messages = shown.loc[:, "ClientHello (declined)":"Framing"]
    assert list(messages.sum(axis="columns")) == pytest.approx(list(on_wire.sum(axis="columns")))


def test_the_bars_end_at_the_tables_totals(over_quic):
    table = report.messages_table(over_quic).data
    figure = report.messages_figure(over_quic, kems="ML-KEM-512")
    last_segments = figure.figure.axes[0].containers[-1]
    ends = [bar.get_x() + bar.get_width() for bar in last_segments]
    assert ends == pytest.approx(list(table.loc[table["kem"] == "ML-KEM-512", "total_bytes"]))


def test_a_caption_says_what_the_bytes_of_its_transport_are(with_data, over_quic):
    assert "TCP payload" in report.messages_table(with_data).caption
    assert "UDP" not in report.messages_table(with_data).caption
    assert "UDP payload" in report.messages_table(over_quic).caption
    assert "TCP" not in report.messages_table(over_quic).caption


@pytest.mark.slow
def test_links_loads_and_replies_add_no_bars(network):
    cells = opened("network").table("summary")
    handshakes = cells[["kem", "signature", "handshake"]].drop_duplicates()
    shown = report.messages_table(network).data
    assert len(shown) == 2 * len(handshakes)
    assert list(shown["total_bytes"]) == pytest.approx([4300] * len(shown))


@pytest.mark.slow
@pytest.mark.parametrize("width", ["page", "column"])
def test_a_figure_of_many_handshakes_stays_readable(network, width):
    assert not faults_of(report.messages_figure(network, width=width).figure)


@pytest.mark.fast
def test_lossy_cells_count_only_for_a_handshake_that_has_no_others():
    sizes = pd.DataFrame({"kem": ["A", "A", "B"], "loss_percent": [0, 5, 5], "bytes": [100, 900, 700]})
    sizes = sizes.assign(sender="client", message="Framing")
    handshakes = sizes_by_handshake(sizes, ["kem", "loss_percent"], ["kem"])
    assert list(handshakes["total_bytes"]) == [100, 700]
    assert list(handshakes["lossy"]) == [False, True]


def test_older_runs_are_told_how_to_get_the_exhibits_under_keys_of_their_own():
    old = pqlab.load(FORMAT_2 / "handshakes")
    tables = [report.messages_table(old), report.messages_table(pqlab.load(FORMAT_2 / "network"))]
    assert all("Measure again" in repr(table) for table in tables)
    assert tables[0].key != tables[1].key
    assert report.messages_figure(old).key == tables[0].key
    assert "response_bytes=" in repr(report.replies_table(old))


def test_the_replies_table_has_each_cells_times(with_data):
    table = report.replies_table(with_data)
    assert len(table.rows) == 8
    assert "Time to last byte (ms)" in table.headings
    assert list(table.data["ttlb_ms"]) == list(with_data.table("summary")["ttlb_ms"])


@pytest.mark.parametrize(
    "exhibit",
    [
        report.end_to_end_table,
        report.energy_table,
        report.correlation_table,
        report.energy_text,
        report.latency_energy,
    ],
)
def test_a_connection_with_data_is_not_called_a_handshake(with_data, exhibit):
    made = exhibit(with_data)
    words = getattr(made, "caption", None) or repr(made)
    assert "per connection" in words
    assert "per handshake" not in words


def test_throughput_leaves_the_data_out_as_captions_say(with_data):
    cells = with_data.table("summary")
    kb_a_connection = cells["throughput_kb_s"] / cells["handshakes_per_s"]
    assert (kb_a_connection < REPLY_BYTES / 1000).all()
    assert "throughput leave the data out" in with_data.provenance()


def test_the_set_up_of_a_run_over_quic_has_none_of_tcps_steps(over_quic, reference):
    paragraphs = report.setup_text(over_quic).paragraphs
    method = " ".join(text for name, text in paragraphs.items() if name not in ("limits", "advice"))
    assert not any(word in method for word in ("TCP", "Nagle", "TLS bytes"))
    assert "QUIC" in paragraphs["abstract"]
    assert paragraphs["round trips"] == "at least 2 round trips"  # One of them is the retry's.
    assert "TCP connect" in report.setup_text(reference).paragraphs["latency"]


@pytest.mark.parametrize("name", ["with_data", "over_quic"])
def test_hoques_claims_are_not_judged_on_other_connections_even_on_like_hardware(request, name):
    run = as_if(request.getfixturevalue(name), path="5g", **PI, **APART)
    verdict = verdicts_of(run).loc["network-is-not-the-limit"]
    assert (verdict["run_verdict"], verdict["here_verdict"]) == ("not comparable", "not comparable")
    assert "needs plain handshakes over TCP" in verdict["run_why"]


@pytest.mark.slow
def test_an_exported_run_with_data_is_imported_and_compared_as_one(with_data, tmp_path):
    with_data.table("summary").to_csv(tmp_path / "summary.csv", index=False)
    imported = pqlab.import_results(tmp_path / "summary.csv", out=tmp_path / "imported")
    assert "per connection" in report.end_to_end_table(imported).caption
    ratios = report.comparison_table(pqlab.compare(imported, with_data), "ttlb_ms").data
    assert list(ratios.loc[ratios["metric"] == "ttlb_ms", "ratio"]) == pytest.approx([1] * 8)


def test_the_time_that_5g_adds_is_not_taken_from_other_handshakes(over_quic):
    with pytest.raises(PqlabError, match="made different handshakes"):
        opened("handshakes-5g").added_time(over_quic)


def test_the_explorer_says_what_a_network_metric_covers():
    cells = Cells.of([opened("network")])
    assert metrics_of(cells)["handshake_bytes"].unit == "TLS bytes"
    mixed = Cells(cells.sets, cells.rows.assign(transport="quic", ttlb_ms=1.0), cells.layout)
    metrics = metrics_of(mixed)
    assert metrics["handshake_bytes"].unit == "bytes"
    assert "handshake alone" in metrics["handshake_bytes"].remark
    assert "whole connection" in metrics["server_cpu_ms_per_conn"].remark
