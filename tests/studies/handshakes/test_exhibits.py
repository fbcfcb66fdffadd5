"""What the reader sees: formats, escaping, styles and generated sentences."""

import csv
import io
import json
import re
import shutil

import pandas as pd
import pytest
from support.commands import pqlab_command
from support.paths import DATA, REFERENCE, ROOT

import pqlab
from pqlab import algorithms, report
from pqlab.exhibits import style
from pqlab.text import escaping, formatting


@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (0.4321, 0.4, 0.4642, "0.432 ± 0.033"),
        (12345.6, 12245.6, 12445.6, "12,346 ± 100"),
        (5.0, 4.9999, 5.0001, "5.00 ± 0.01"),
        (9.999, 9.899, 10.099, "10.0 ± 0.1"),
        (2.0, 1.5, 3.0, "2.00 [1.50, 3.00]"),
        (-0.5, None, None, "−0.500"),
        (None, None, None, "–"),
    ],
)
def test_a_value_and_its_interval(value, low, high, text):
    assert formatting.estimate({"x": value, "x_ci_low": low, "x_ci_high": high}, "x") == text


def test_text_stays_text_in_csv_and_numbers_stay_numbers():
    frame = pd.DataFrame({"host": pd.Categorical(["=1+1", "@pi", "a_b"]), "=x": [-1.5, 2, 3]})
    assert list(csv.reader(io.StringIO(escaping.csv_text(frame)))) == [
        ["host", "'=x"],
        ["'=1+1", "-1.5"],
        ["'@pi", "2.0"],
        ["a_b", "3.0"],
    ]


def test_every_symbol_in_our_own_words_is_one_that_latex_can_set():
    sources = [*ROOT.glob("pqlab/**/*.py"), *ROOT.glob("pqlab/**/*.yml"), *ROOT.glob("data/published/*.yml")]
    escaped = escaping.latex("".join(set().union(*(file.read_text() for file in sources))))
    # LaTeX itself knows Latin-1 and curly quotes.
    assert {it for it in escaped if ord(it) > 255} == set("“”")


def test_text_stays_text_in_latex():
    assert escaping.latex(r"=a_b#$&%{}\input") == r"=a\_b\#\$\&\%\{\}\textbackslash{}input"


def test_the_published_table_is_reprinted_as_printed():
    table = report.end_to_end_table(pqlab.load("hoque2026"))
    assert table.rows[3][0] == "HQC + SPHINCS+-128f"
    assert " ".join(table.rows[3][1:]) == "203 481 1,262 2,524 4,500 264 495 476 495 504 250 200 207 198 336"
    assert "Published by Hoque and Aydeger" in table.caption


def test_a_table_and_a_figure_show_the_same_interval(reference):
    cell = reference.table("summary").iloc[0]
    assert report.end_to_end_table(reference).rows[0][1] == formatting.estimate(cell, "latency_ms")
    bars = report.against_concurrency(reference, "latency_ms").figure.axes[0].collections[0].get_segments()[0]
    assert list(bars[:, 1]) == pytest.approx([cell["latency_ms_ci_low"], cell["latency_ms_ci_high"]])


def test_what_was_not_measured_says_so_and_loopback_is_not_called_5g(reference):
    table = report.resources_table(reference)
    assert {row[-1] for row in table.rows} == {"not measured"}
    assert "loopback" in table.caption
    assert "5G" not in table.caption


def test_each_algorithm_has_a_look_of_its_own():
    kems, signatures = algorithms.names("kem"), algorithms.names("signature")
    assert len({(style.colour(kem), style.dashes(kem)) for kem in kems}) == len(kems)
    assert len(set(map(style.marker, signatures))) == len(signatures)
    assert style.colour("HQC") == style.colour("HQC-128")


def test_sentences_follow_the_data(reference, monkeypatch):
    summary = reference.table("summary").query("concurrency == 1").set_index("latency_ms").sort_index()
    fastest, slowest = (formatting.suite_name(*summary.iloc[end][["kem", "signature"]]) for end in (0, -1))
    numbers = report.latency_text(reference).numbers
    assert (numbers["lowest load least suite"], numbers["lowest load most suite"]) == (fastest, slowest)

    upended = pqlab.load(REFERENCE)
    trials = reference.trials()
    monkeypatch.setattr(upended, "trials", lambda: trials.assign(latency_ms=1 / trials["latency_ms"]))
    text = report.latency_text(upended)
    assert (text.numbers["lowest load least suite"], text.numbers["lowest load most suite"]) == (
        slowest,
        fastest,
    )
    assert (text.numbers["slower"], text.numbers["faster"]) == (numbers["faster"], numbers["slower"])


def test_the_widgets_redraw_the_figure():
    pickers, picture, caption = report.explore(DATA).children
    runs, suites, metric, levels = (box.children[1] for box in pickers.children)
    seen = {bytes(picture.value)}
    for picker, value in [
        (metric, "energy_mj_per_conn"),
        (runs, list(runs.options)),
        (suites, [suites.options[0][1]]),
        (levels, [40]),
    ]:
        picker.value = value
        assert bytes(picture.value).startswith(b"\x89PNG")
        assert bytes(picture.value) not in seen
        seen.add(bytes(picture.value))
    assert "Published by" in caption.value
    runs.value = []
    assert "Choose a run" in caption.value


def test_show_gives_each_format(reference):
    outputs = {
        name: pqlab_command("show", REFERENCE, "--format", name).stdout
        for name in ("text", "csv", "json", "latex")
    }
    expected = list(reference.table("summary")["latency_ms"])
    assert list(pd.read_csv(io.StringIO(outputs["csv"]))["latency_ms"]) == pytest.approx(expected)
    records = json.loads(outputs["json"])
    assert [record["latency_ms"] for record in records] == pytest.approx(expected)
    assert records[0]["server_peak_temp_c"] is None
    assert "energy_mj_per_conn (estimated)" in outputs["text"]
    assert re.search(r"\\toprule\nkem & signature .* latency\\_ms", outputs["latex"])


def test_a_throttled_cell_is_flagged_wherever_it_counts():
    run = pqlab.load(DATA / "stand-in-pis")
    tables = [
        report.ratios_table(run),
        report.saturation_table(run),
        report.comparison_table(pqlab.compare(run, "hoque2026")),
    ]
    for exhibit in (*tables, report.suite_heatmap(run)):
        assert "†: a trial was throttled" in exhibit.caption
    assert all(row[1].endswith("†") for row in tables[0].rows), "the baseline enters every ratio"
    assert "A peak is the mean of the trials' highest readings" in report.resources_table(run).caption


def test_sentences_and_tables_own_up_to_failed_handshakes(reference, monkeypatch):
    run, trials = pqlab.load(REFERENCE), reference.trials()
    lost = trials["signature"].str.startswith("SPHINCS")
    trials = trials.assign(
        completed=trials["completed"].mask(lost, 0), latency_ms=trials["latency_ms"].mask(lost)
    )
    monkeypatch.setattr(run, "trials", lambda: trials)
    assert (
        "attempts that failed, with no value for 4 suites." in report.latency_text(run).paragraphs["abstract"]
    )
    assert "‡" in report.spread_table(run).caption


def test_each_side_of_two_machines_is_labelled_as_itself(tmp_path):
    folder = shutil.copytree(DATA / "stand-in-pis", tmp_path / "run")
    manifest = json.loads((folder / "manifest.json").read_text()) | {"path": "lan"}
    for host in manifest["hosts"].values():
        host["shares_machine_with"] = []
    manifest["hosts"]["stand-in-server"]["power"] |= {
        "sensor": None,
        "why_no_sensor": "the host has no power sensor",
    }
    for name in ("manifest.json", "manifest.copy.json"):
        (folder / name).write_text(json.dumps(manifest))
    run = pqlab.load(folder)
    exported = report.energy_table(run, "client").data
    assert set(exported["client_energy_covers"]) == {"client"}
    assert "PMIC" in exported["client_energy_method"][0]
    assert "energy_covers" not in exported
    text = report.energy_text(run).paragraphs["energy"]
    assert text.startswith("The server's energy was not measured")
    assert "the client's measured energy" in text
