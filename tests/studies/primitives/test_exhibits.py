"""The primitives' tables, figures and sentences, on each kind of results."""

import re

import pytest
from support.imports import LEO_TABLE, OPENSSL_SPEED, SPEED_KEM, imported
from support.primitives import EXHIBITS_OF_RESULTS, make_exhibit

import pqlab
from pqlab import PqlabError
from pqlab.algorithms import CATALOGUE
from pqlab.report import primitives
from pqlab.studies.primitives.exhibits.series import series_of


def row_of(table, algorithm, below=0):
    first_cells = [row[0] for row in table.rows]
    return table.rows[first_cells.index(algorithm) + below]


@pytest.mark.slow
def test_the_published_times_stand_beside_the_right_rows(catalogue):
    level_3 = primitives.operations_table(catalogue, 3)
    assert row_of(level_3, "Kyber768", below=1)[-4:] == ["0.05", "0.22", "0.90", "0.03"]
    assert row_of(level_3, "ML-KEM-768")[-4:] == ["–", "–", "–", "–"], "ML-KEM is not Kyber"
    assert row_of(level_3, "Falcon (level 3)")[3:] == ["–", "–", "0.18", "0.70", "2.85", "0.09"]
    assert row_of(primitives.classical_table(catalogue), "RSA-3072")[3::2] == ["240.25", "0.32", "0.01"]
    encryption = row_of(primitives.classical_table(catalogue), "RSA-OAEP-3072")
    assert encryption[3::2] == ["240.25", "0.32", "0.01"]
    assert "–" not in encryption


@pytest.mark.slow
def test_the_published_sizes_stand_beside_the_right_rows(catalogue):
    dilithium = row_of(primitives.sizes_table(catalogue, 1), "Dilithium2")
    assert dilithium[2:5] == ["1,312", "2,528", "2,420"]
    assert dilithium[5:] == ["1,184", "2,800", "2,044"]


def test_a_size_of_over_a_million_bytes_is_written_in_full(catalogue):
    assert row_of(primitives.standards_table(catalogue), "UOV-V-pkc")[4:6] == ["2,436,704", "2,436,704"]


def test_a_comparison_of_unlike_code_says_so(reference_primitives):
    said = "HQC-128 ran portable code and the others code optimised for the CPU"
    assert said in primitives.operations_table(reference_primitives, 1).caption
    assert "ran portable code" not in primitives.levels_figure(reference_primitives, kems="Kyber768").caption


@pytest.mark.fast
def test_a_line_against_the_level_has_one_set_at_each_level():
    post_quantum = [entry for entry in CATALOGUE if entry.family not in ("classical", "hybrid")]
    assert len({(series_of(entry.name), entry.nist_level) for entry in post_quantum}) == len(post_quantum)


@pytest.mark.fast
def test_the_parameter_sets_that_are_gone_are_named():
    gone = [row[:2] for row in primitives.parameter_sets_table().rows if row[2] == "no"]
    assert gone == [
        ["CRYSTALS-Dilithium", "1"],
        ["CRYSTALS-Dilithium", "3"],
        ["CRYSTALS-Dilithium", "5"],
        ["Falcon", "3"],
    ]


@pytest.mark.parametrize("text", [SPEED_KEM, LEO_TABLE, OPENSSL_SPEED], ids=["liboqs", "leo", "openssl"])
def test_every_exhibit_but_the_findings_takes_an_import(text):
    results = imported(text)
    for name in EXHIBITS_OF_RESULTS:
        if name.endswith("findings_text"):
            with pytest.raises(PqlabError, match="needs a measured primitives run"):
                make_exhibit(name, results)
        else:
            assert make_exhibit(name, results).key.startswith("primitives-")


@pytest.mark.fast
@pytest.mark.parametrize("name", [name for name in EXHIBITS_OF_RESULTS if name != "comparison_table"])
def test_the_published_set_is_not_set_beside_itself(name):
    with pytest.raises(PqlabError, match="abbasi2025 is a published set"):
        make_exhibit(name, pqlab.load("abbasi2025"))


def test_the_comparison_table_takes_only_a_comparison_of_primitives():
    with pytest.raises(PqlabError, match="needs a comparison"):
        primitives.comparison_table(pqlab.load("abbasi2025"))
    with pytest.raises(PqlabError, match="needs a primitives run"):
        primitives.comparison_table(pqlab.compare("hoque2026", "hoque2026"))


@pytest.mark.fast
def test_an_imports_sizes_are_never_headed_as_measured():
    results = imported(SPEED_KEM)
    assert ("Imported (bytes)", 3) in primitives.sizes_table(results, 1).groups
    assert primitives.sizes_table(results, 3).rows == [
        ["These results have the sizes of no algorithm at this level."]
    ]


@pytest.mark.fast
@pytest.mark.parametrize("level", [0, 2, "high"])
def test_a_level_that_has_no_table_is_refused(level):
    results = imported(SPEED_KEM)
    for exhibit in (primitives.sizes_table, primitives.operations_table):
        with pytest.raises(PqlabError, match="level"):
            exhibit(results, level)


def test_a_notebook_breaks_inside_intervals_only_to_keep_every_column_in_view(reference_primitives):
    assert re.search(r"\[[\d.]+, [\d.]+\]", primitives.classical_table(reference_primitives)._repr_html_())
    assert ",&nbsp;" in primitives.liboqs_python_table(reference_primitives)._repr_html_()
