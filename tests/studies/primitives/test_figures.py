"""The primitives' figures draw their tables' numbers, for any width and any choice of algorithms."""

import pandas as pd
import pytest
from support.figures import faults_of
from support.imports import OPENSSL_SPEED, SPEED_KEM, imported
from support.notebook_cells import drawn_bars

import pqlab
from pqlab import PqlabError, report
from pqlab.exhibits.selection import Selection
from pqlab.report import primitives
from pqlab.studies.primitives.exhibits import selection, words

FIGURES = [
    primitives.levels_figure,
    primitives.sizes_figure,
    primitives.threads_figure,
    primitives.energy_figure,
]
SIZE = "ciphertext_or_signature_bytes"


def pairs(xs, ys):
    return sorted((round(float(x), 6), round(float(y), 6)) for x, y in zip(xs, ys, strict=True))


def points(axes):
    marked = [line.get_xydata() for line in axes.lines if line.get_marker() not in ("None", "")]
    drawn = pd.concat(pd.DataFrame(xy, columns=["x", "y"]) for xy in marked).dropna()
    return pairs(drawn["x"], drawn["y"])


def upright_bars(axes):
    segments = []
    for collection in axes.collections:
        segments += [segment for segment in collection.get_segments() if len(segment) == 2]
    return pairs([low[1] for low, _ in segments], [high[1] for _, high in segments])


def intervals(cells, metric):
    return pairs(cells[f"{metric}_ci_low"], cells[f"{metric}_ci_high"])


def post_quantum(table):
    return table.query("family not in ['classical', 'hybrid']")


def panels(figure):
    return {(axes.get_title(), axes.get_ylabel()): axes for axes in figure._drawing().axes}


@pytest.mark.parametrize("width", ["page", 2.5], ids=["hosts side by side", "hosts above one another"])
def test_the_levels_are_the_summarys_and_the_papers(reference_primitives, width):
    drawn = panels(primitives.levels_figure(reference_primitives, width=width))
    summary = post_quantum(reference_primitives.table("summary"))
    published = pqlab.load("abbasi2025").trials().dropna(subset="nist_level")
    assert len(drawn) == 6
    for operation, label in [("encaps", "Encapsulation (µs)"), ("verify", "Verification (µs)")]:
        ours = summary[summary["operation"] == operation]
        assert points(drawn["server", label]) == pairs(ours["nist_level"], ours["mean_us"])
        assert upright_bars(drawn["server", label]) == intervals(ours, "mean_us")
        for host in ("E1", "E3"):
            axes = drawn[f"{host}, published", label]
            theirs = published[(published["operation"] == operation) & (published["host"] == host)]
            assert points(axes) == pairs(theirs["nist_level"], theirs["mean_us"])
            assert upright_bars(axes) == []
            assert axes.get_ylim() == drawn["server", label].get_ylim()


def test_the_sizes_are_the_tables_and_the_papers(reference_primitives):
    drawn = panels(primitives.sizes_figure(reference_primitives))
    published = pqlab.load("abbasi2025").under_our_names("sizes")
    both = pd.concat([post_quantum(reference_primitives.table("sizes")), published])
    for kind, label in [("kem", "Ciphertext (bytes)"), ("signature", "Signature (bytes)")]:
        sizes = both[both["kind"] == kind]
        assert points(drawn["", label]) == pairs(sizes["nist_level"], sizes[SIZE])


def test_the_throughput_is_the_tables(reference_primitives):
    (axes,) = primitives.threads_figure(reference_primitives).figure.axes
    cells = reference_primitives.table("threads")
    assert points(axes) == pairs(cells["threads"], cells["operations_per_s"])
    assert upright_bars(axes) == intervals(cells, "operations_per_s")


def test_the_energy_is_the_tables_and_says_that_it_is_estimated(reference_primitives):
    (axes,) = primitives.energy_figure(reference_primitives).figure.axes
    cells = reference_primitives.table("energy")
    assert [x for x, _ in points(axes)] == pytest.approx(sorted(cells["energy_uj_per_op"]))
    bars = drawn_bars(axes)
    for algorithm, of_algorithm in cells.groupby("algorithm"):
        lows, highs = zip(*bars[words.label(algorithm)], strict=True)
        assert pairs(lows, highs) == intervals(of_algorithm, "energy_uj_per_op")
    assert axes.get_title() == "server, estimated energy"


def test_one_kem_leaves_out_the_signatures_and_the_paper(reference_primitives):
    figure = primitives.levels_figure(reference_primitives, kems="mlkem768")
    assert list(panels(figure)) == [("server", "Encapsulation (µs)")]
    assert figure.caption.startswith("Time to encapsulate against")
    assert "Abbasi" not in figure.caption


def test_a_suite_chooses_both_its_algorithms_with_their_published_values(reference_primitives):
    figure = primitives.sizes_figure(reference_primitives, suites="kyber768 + dilithium3")
    ciphertexts, signatures = figure.figure.axes
    assert points(ciphertexts) == [(3, 1088), (3, 1088)]
    assert points(signatures) == [(3, 2701), (3, 3293)]
    assert figure.figure.legend_labels == ["Kyber", "Dilithium", "measured", "published"]


def test_threads_can_be_chosen_and_an_algorithm_keeps_its_colour(reference_primitives):
    figure = primitives.threads_figure(reference_primitives, signatures="falcon1024", threads=[1, 4]).figure
    (axes,) = figure.axes
    cells = reference_primitives.table("threads").query("algorithm == 'Falcon-1024' and threads in [1, 4]")
    assert points(axes) == pairs(cells["threads"], cells["operations_per_s"])
    assert axes.lines[0].get_color() == report.palette(["Falcon-1024"])["Falcon-1024"]


@pytest.mark.parametrize("figure", FIGURES)
@pytest.mark.parametrize(
    "limit", [{"kems": "Dilithium3"}, {"signatures": "RSA-3072"}, {"suites": "X25519 + Dilithium3"}], ids=str
)
def test_an_algorithm_that_the_figure_lacks_is_refused(reference_primitives, figure, limit):
    with pytest.raises(PqlabError, match=f"{next(iter(limit))}: this figure has nothing for"):
        figure(reference_primitives, **limit)


def test_of_many_algorithms_the_caption_says_how_many_are_shown_and_chosen_ones_all_are(reference_primitives):
    rows = reference_primitives.table("sizes")
    shown = selection.few_algorithms(rows, Selection())
    assert shown.note == f"It shows {len(shown.rows)} of the run's {len(rows)} algorithms."
    assert len(shown.rows) == 7

    kems = list(rows.query("kind == 'kem'")["algorithm"])
    chosen = selection.few_algorithms(rows, Selection(kems=kems))
    assert list(chosen.rows["algorithm"]) == kems
    assert chosen.note == ""


def test_a_bar_that_is_cut_off_is_owned_up_to(reference_primitives):
    cells = reference_primitives.table("threads")
    run = reference_primitives.view_of("best")
    for factor, is_cut in {1000: True, 1.01: False}.items():
        run._made["threads"] = cells.assign(operations_per_s_ci_high=factor * cells["operations_per_s"])
        assert ("goes on beyond it" in primitives.threads_figure(run).caption) == is_cut


def test_an_imports_sizes_are_never_called_measured():
    labels = primitives.sizes_figure(imported(SPEED_KEM)).figure.legend_labels
    assert labels[-2:] == ["imported", "published"]


def test_an_import_is_legible_in_a_column():
    assert faults_of(primitives.levels_figure(imported(OPENSSL_SPEED), width="column").figure) == []


def test_the_computation_is_legible_in_a_column_and_is_the_tables(reference_primitives):
    figure = primitives.computation_figure(reference_primitives, width="column").figure
    assert faults_of(figure) == []
    (axes,) = figure.axes
    cells = primitives.computation_table(reference_primitives).data
    best_us = cells.query("requested_implementation == 'best'").set_index("algorithm")["time_us"]
    points = next(line for line in axes.lines if line.get_marker() == "o")
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert points.get_xdata()[labels.index("ML-DSA-65")] == pytest.approx(best_us["ML-DSA-65"])
