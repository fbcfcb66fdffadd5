"""What `pqlab show` prints for an empty table, and as LaTeX."""

import pytest
from support.paths import REFERENCE

import pqlab
from pqlab.cli.showing import show
from pqlab.discovery import built_in_names
from pqlab.text.headings import heading_of


def test_an_empty_table_says_why_in_place_of_its_headings(capsys):
    show(str(REFERENCE), table="forwarders")
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith(
        "pqlab: the table 'forwarders' of handshakes has no rows. It needs a run over a 5G"
    )


def test_an_empty_table_keeps_its_headings_for_a_program(capsys):
    show(str(REFERENCE), table="aborted", output_format="csv")
    printed = capsys.readouterr()
    assert "reason" in printed.out.strip().split(",")
    assert "Every trial that was started also finished." in printed.err


def test_the_share_of_a_run_over_lossy_links_says_that_it_needs_lossless_ones():
    run = pqlab.load(REFERENCE.with_name("network"))
    lossy = run.restricted_to(trial for trial in run.stored.trials if trial.cell.get("loss_percent"))
    assert lossy.table("post_quantum_share").empty
    assert "without loss" in lossy.why_empty("post_quantum_share")


@pytest.mark.parametrize("study", [*built_in_names(), "handshakes-5g-bssl"])
def test_each_table_that_one_trial_leaves_empty_has_a_reason_of_its_own(study):
    run = pqlab.load(REFERENCE.with_name(study))
    first_cell = next(trial for trial in run.stored.trials if "baseline" not in trial.cell)
    one_trial = run.restricted_to([first_cell])
    unexplained = []
    for name in run.tables:
        try:
            is_empty = one_trial.table(name).empty
        except pqlab.PqlabError:
            continue  # Its refusal says why.
        if is_empty and run.why_empty(name) == run.why_empty("no such table"):
            unexplained.append(name)
    assert unexplained == []


@pytest.mark.slow
@pytest.mark.parametrize("study", built_in_names())
def test_latex_is_one_table_with_headings_in_words(study, capsys):
    show(str(REFERENCE.with_name(study)), output_format="latex")
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith(r"\begin{tabular}") for line in lines) == 1
    assert "_" not in lines[lines.index(r"\toprule") + 1]
    rows = lines[lines.index(r"\midrule") + 1 : lines.index(r"\bottomrule")]
    assert len(rows) == len(pqlab.load(REFERENCE.with_name(study)).headline())


def test_a_latex_heading_says_that_energy_is_estimated(capsys):
    show(str(REFERENCE), output_format="latex")
    assert "Energy (mJ per connection, estimated)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("column", "heading"),
    [
        ("kem", "KEM"),
        ("rtt_ms", "RTT (ms)"),
        ("server_cpu_percent", "Server CPU (%)"),
        ("throughput_kb_s", "Throughput (kB/s)"),
        ("handshakes_per_s", "Handshakes (per second)"),
        ("server_peak_temp_c", "Server peak temperature (°C)"),
        ("duration_s", "Duration (s)"),
        ("logins_s", "Logins s"),
        ("bytes_per_ms", "Bytes per ms"),
    ],
)
def test_a_heading_names_a_unit_only_where_the_column_leaves_no_doubt(column, heading):
    assert heading_of(column) == heading
