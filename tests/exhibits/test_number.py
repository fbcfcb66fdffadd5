"""`paper.number`, which writes one of a run's numbers as macros."""

import re
from functools import cache
from pathlib import Path

import pytest
import typst
from support.paths import DATA, REFERENCE
from support.pdfs import text_of

import pqlab
from pqlab import PqlabError, report
from pqlab.exhibits.paper import BUILD_LOG
from pqlab.report import load, primitives, sidecar
from pqlab.study import Text

CELL = {"kem": "mlkem512", "signature": "ml_dsa_44", "concurrency": "1"}
opened = cache(pqlab.load)


def number(name="hybrid latency", column="latency_ms", place=REFERENCE, **choice):
    return report.Paper("out").number(name, opened(place), column, **(choice or CELL))


def macros():
    return dict(re.findall(r"\\newcommand\{\\(\w+)\}\{(.*)\}", Path("out/numbers.tex").read_text()))


def test_a_number_is_its_tables_cell_in_latex_and_in_typst():
    number()
    written = macros()
    cell = "{pqHybridLatency} [{pqHybridLatencyLow}, {pqHybridLatencyHigh}]".format(**written)
    rows = report.end_to_end_table(opened(REFERENCE)).rows
    assert any(cell in row for row in rows if "ML-KEM-512" in " ".join(row) and "ML-DSA-44" in " ".join(row))
    assert written["pqHybridLatencySource"] == "measured"
    assert written["pqHybridLatencyNote"].endswith(r"Its 95\% interval holds across replicates.")

    source = rb'#import "numbers.typ": *; #pqHybridLatency \[#pqHybridLatencyLow, #pqHybridLatencyHigh\]'
    typst.compile(source, output="x.pdf", root="out", ignore_system_fonts=True)
    assert text_of("x.pdf") == cell


@pytest.mark.parametrize(
    ("place", "column", "choice", "table"),
    [
        (REFERENCE, "typical_ratio", CELL | {"table": "ratios", "metric": "latency_ms"}, report.ratios_table),
        (
            REFERENCE.with_name("load"),
            "handshakes_per_s",
            {"kem": "mlkem768", "signature": "ecdsa"},
            load.rates_table,
        ),
        (
            REFERENCE.with_name("sidecar"),
            "median_ms",
            {"deployment": "pqc_sidecar", "ca": "mldsa44", "connection": "Fresh", "implementation": "best"},
            sidecar.latency_table,
        ),
        (
            REFERENCE.with_name("primitives"),
            "working_memory_kb",
            {"table": "memory", "algorithm": "kyber768", "requested_implementation": "best", "decimals": 0},
            primitives.memory_table,
        ),
        (DATA / "own-study", "latency_ms", {"where": {"kex": "mlkem768x25519-sha256"}}, report.summary_table),
        ("hoque2026", "latency_ms", CELL, report.end_to_end_table),
    ],
)
def test_any_studys_number_is_rounded_as_its_table_rounds_it(place, column, choice, table):
    made = number("x", column, place, **choice)
    text = re.search("= (.*?), (measured|published)", repr(made))[1]
    assert any(text in row for row in table(opened(place)).rows)


@pytest.mark.parametrize(
    ("place", "column", "choice", "source"),
    [
        (REFERENCE, "energy_mj_per_conn", CELL, "estimated"),
        (REFERENCE, "client_mean_power_mw", CELL, "estimated"),
        (REFERENCE, "ratio", CELL | {"table": "ratios", "metric": "energy_mj_per_conn"}, "estimated"),
        ("hoque2026", "slope", {"table": "correlation", "concurrency": 1}, "published"),
        ("hoque2026", "energy_mj_per_conn", CELL, "published"),
    ],
)
def test_a_number_that_was_not_measured_says_so(place, column, choice, source, capsys):
    made = number("cost", column, place, **choice)
    assert macros()["pqCostSource"] == source
    assert f", {source}." in made._repr_html_()
    assert rf"\pqCost is {source}" in capsys.readouterr().err


def test_an_import_keeps_its_digits_and_gets_no_interval(capsys):
    number()
    Path("theirs.csv").write_text("kem,signature,latency_ms,source\nX25519,ECDSA,12.345,measured\n")
    report.Paper("out").number(
        "hybrid latency", pqlab.import_results("theirs.csv", out="theirs"), "latency_ms"
    )
    written = macros()
    assert list(written) == ["pqHybridLatency", "pqHybridLatencySource", "pqHybridLatencyNote"]
    assert (written["pqHybridLatency"], written["pqHybridLatencySource"]) == ("12.345", "imported")
    assert "has no interval" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (
            {"kem": "x25519"},
            r"12 rows .* Also give signature= \(ECDSA-P-256, .*\) and concurrency= \(1, 4, 10\)",
        ),
        (CELL | {"concurrency": 3}, "no row with concurrency=3 among those with kem=.* Choose from 1, 4, 10"),
        (CELL | {"table": "ratios", "column": "ratio"}, r"Also give metric= \(latency_ms"),
        ({"concurency": 1}, "Did you mean 'concurrency'"),
        ({"kem": ["X25519", "P-256"]}, "give `kem` one value"),
        (CELL | {"column": "latency"}, "Did you mean 'latency_ms'"),
        (CELL | {"column": "server_peak_temp_c"}, "has no server_peak_temp_c in that row"),
        (CELL | {"name": "95"}, "needs letters"),
        (CELL | {"decimals": -1}, "decimals cannot be -1"),
    ],
)
def test_a_choice_that_is_not_one_number_is_refused(options, says):
    with pytest.raises(PqlabError, match=says):
        number(**options)
    assert not Path("out").exists()


def test_numbers_and_texts_gather_in_one_file_and_digits_tell_them_apart():
    number("p95")
    report.Paper("out").add(Text("setup", {}, {"cells": "4"}))
    number("p99")
    assert {"pqPNineFive", "pqPNineNine", "pqSetupCells"} < set(macros())


@pytest.mark.parametrize("other", ["Hybrid-Latency", "hybrid latency low", "setup cells"])
def test_two_names_never_share_a_macro(other):
    report.Paper("out").add(Text("setup", {}, {"cells": "4"}))
    number()
    before = macros()
    with pytest.raises(PqlabError, match="would share the macro"):
        number(other, "rtt_ms")
    with pytest.raises(PqlabError, match="would share the macro"):
        report.Paper("out").add(Text("hybrid", {}, {"latency": "1"}))
    assert macros() == before


def test_a_build_refuses_two_values_under_one_name():
    Path("out").mkdir()
    Path("out", BUILD_LOG).touch()
    number()
    number()
    with pytest.raises(PqlabError, match="two different numbers have the name 'hybrid latency'"):
        number(column="rtt_ms")


def test_a_users_own_file_of_macros_is_never_overwritten():
    Path("out").mkdir()
    Path("out/numbers.tex").write_text(r"\newcommand{\mine}{1}")
    with pytest.raises(PqlabError, match="has lines of your own"):
        number()
    report.Paper("out").add(Text("setup", {}, {"cells": "4"}))
    assert macros() == {"mine": "1"}
    assert Path("out/text/setup.tex").exists()
