"""Importing pqlab's own summary of a primitives run."""

import pandas as pd
import pytest
from support.imports import assert_import_refused, imported

import pqlab
from pqlab.report import primitives

pytestmark = pytest.mark.fast


@pytest.fixture(scope="module")
def measured(reference_primitives):
    return reference_primitives


@pytest.mark.parametrize("saved_as", [{}, {"sep": ";", "decimal": ","}], ids=["clean", "decimal commas"])
def test_a_summary_comes_back_with_its_labels_and_intervals(measured, saved_as):
    expected = measured.table().drop(columns="source")
    results = imported(measured.table().to_csv(index=False, **saved_as))
    found = results.table()
    assert set(found["source"]) == {"imported"}
    assert found[expected.columns].isna().equals(expected.isna())
    expected = expected.dropna(axis="columns", how="all")
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False)
    assert results.setup()["repetitions"] == str(expected["trials"].max())
    assert len(results.warnings()) == 1, "no algorithm's version is in doubt"


def test_it_is_compared_and_tabulated_like_any_import(measured):
    cells = measured.table().query("algorithm == 'ML-KEM-512'")
    results = imported(cells.to_csv(index=False))
    assert list(pqlab.compare(measured, results).ratios["ratio"]) == pytest.approx([1, 1, 1])
    caption = primitives.operations_table(results, 1).caption
    assert "not measured by pqlab" in caption
    assert "95% t intervals" not in caption, "the file does not say how its intervals were found"


def test_repeated_lines_count_once_and_two_runs_in_a_file_are_refused(measured):
    cells = measured.table().head(3)
    rerun = cells.assign(mean_us=1.01 * cells["mean_us"])
    assert_import_refused(pd.concat([cells, rerun]).to_csv(index=False), says="line 5: .* other figures")
    assert list(imported(pd.concat([cells, cells]).to_csv(index=False)).table()["trials"]) == list(
        cells["trials"]
    )


def test_estimated_energy_and_published_figures_never_become_imported_timings(measured):
    assert_import_refused(measured.table("energy").to_csv(index=False), says="not a run's whole summary")
    published = measured.table().assign(source="published")
    assert_import_refused(published.to_csv(index=False), says="is not 'measured'")
