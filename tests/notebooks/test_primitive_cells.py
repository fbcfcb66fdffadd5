"""What the cells of the primitives' notebooks compute is what the paper's tables hold."""

import nbformat
import pytest
from support.notebook_cells import NOTEBOOKS, drawn_bars, run_cells
from support.primitives import REFERENCE_PRIMITIVES, SMALL

import pqlab
from pqlab.report import primitives

NOTEBOOK = "31-analyse-primitives"
SHORT_LOOPS = {"loop_s": 0.005, "min_duration_s": 0.11, "threads": [1, 2]}


def measured(folder, **settings):
    return pqlab.run("primitives", testbed="local", out=folder / "run", **SMALL | SHORT_LOOPS | settings)


@pytest.fixture(scope="module", params=["reference", "two replicates on two hosts"])
def cells(request, tmp_path_factory):
    if request.param == "reference":
        return run_cells(NOTEBOOK, run_folder=str(REFERENCE_PRIMITIVES))
    run = measured(
        tmp_path_factory.mktemp("replicates"),
        kems=["X25519", "ML-KEM-768"],
        hosts=["server", "client"],
        experiments=["timing", "threads", "energy", "cross_check"],
        repetitions=2,
        replicates=2,
    )
    return run_cells(NOTEBOOK, run_folder=str(run.folder))


def of_host(cells, name):
    table = cells.run.table(name)
    table = table[table["host"] == cells.host]
    assert len(table) > 0
    return table


def with_interval(cell, metric):
    return pytest.approx([cell[metric], cell[f"{metric}_ci_low"], cell[f"{metric}_ci_high"]])


@pytest.mark.slow
def test_the_mean_times_and_their_bars_are_the_summarys(cells):
    bars = drawn_bars(cells.time_plot)
    for _, cell in of_host(cells, "summary").query("operation in ['encaps', 'verify']").iterrows():
        mean_us = cells.mean_us[cell["algorithm"], cell["operation"], cell["implementation"]]
        (bar,) = bars[cell["algorithm"]]
        assert [mean_us, *bar] == with_interval(cell, "mean_us")


@pytest.mark.slow
def test_the_bars_of_bytes_are_the_sums_of_the_sizes(cells):
    sizes = cells.run.table("sizes").set_index("algorithm")
    names = [label.get_text() for label in cells.bytes_plot.get_yticklabels()]
    expected = (sizes["public_key_bytes"] + sizes["ciphertext_or_signature_bytes"])[names]
    assert "X25519" in names
    assert [bar.get_width() for bar in cells.bytes_plot.patches] == list(expected)


def test_the_throughput_and_its_bars_are_the_tables(cells):
    table = of_host(cells, "threads")
    means = []
    for line in cells.thread_plot.lines:
        if line.get_marker() == "o":
            means.extend(line.get_ydata())
    highs = []
    for bars in cells.thread_plot.collections:
        highs.extend(high for _, (_, high) in bars.get_segments())
    assert sorted(means) == pytest.approx(sorted(table["operations_per_s"]))
    assert sorted(highs) == pytest.approx(sorted(table["operations_per_s_ci_high"]))


def test_the_speed_up_and_its_interval_are_the_tables(cells):
    table = of_host(cells, "threads").query("threads > 1")
    assert len(cells.speed_up) == len(table)
    for _, cell in table.iterrows():
        shown = cells.speed_up.loc[cell["algorithm"], cell["operation"], cell["threads"]]
        assert list(shown) == with_interval(cell, "relative_throughput")


def test_the_energy_and_its_bars_are_the_tables_and_name_their_source(cells):
    bars = drawn_bars(cells.energy_plot)
    for _, cell in of_host(cells, "energy").iterrows():
        mean_uj = cells.mean_uj.loc[cell["algorithm"], cell["operation"]]
        (bar,) = bars[f"{cell['algorithm']}, {cell['operation']}"]
        assert [mean_uj, *bar] == with_interval(cell, "energy_uj_per_op")
        assert cell["energy_source"] in cells.energy_plot.get_xlabel()


def test_the_ratio_of_python_to_the_agent_and_its_interval_are_the_tables(cells):
    table = of_host(cells, "liboqs_python")
    assert len(cells.python_ratio) == len(table)
    for _, cell in table.iterrows():
        shown = cells.python_ratio.loc[cell["algorithm"], cell["operation"]]
        assert list(shown) == with_interval(cell, "ratio")


@pytest.mark.slow
@pytest.mark.parametrize("experiment", ["timing", "threads", "energy", "cross_check"])
def test_one_block_of_one_experiment_leaves_the_other_answers_empty(experiment, tmp_path):
    run = measured(tmp_path, experiments=experiment, replicates=1)
    cells = run_cells(NOTEBOOK, run_folder=str(run.folder))
    answers = {"timing": cells.mean_us, "threads": cells.speed_up, "energy": cells.mean_uj}
    assert {name for name, answer in answers.items() if len(answer)} == {experiment} - {"cross_check"}
    assert cells.speed_up["low"].isna().all()


def try_by_hand(kem, signature):
    """Run notebook 32 as a reader does who has changed its two names."""
    variables = {}
    for cell in nbformat.read(NOTEBOOKS / "32-try-an-algorithm.ipynb", 4).cells:
        if cell.cell_type == "code" and "details_table" not in cell.source:
            exec(cell.source.replace("ML-KEM-768", kem).replace("ML-DSA-65", signature), variables)
    return variables


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (("mlkem768", "ml_dsa_65"), ("ML-KEM-768", "ML-DSA-65")),
        (("hqc128", "SPHINCS+-128f"), ("HQC-128", "SPHINCS+-SHA2-128f-simple")),
        (("bike l1", "crystals-dilithium2"), ("BIKE-L1", "Dilithium2")),
        (("frodokem-640-shake", "Falcon-padded-512"), ("FrodoKEM-640-SHAKE", "Falcon-padded-512")),
    ],
)
def test_any_algorithm_of_liboqs_can_be_tried_in_any_spelling(typed, meant):
    variables = try_by_hand(*typed)
    assert (variables["client"].details["name"], variables["server"].details["name"]) == meant
    assert variables["has_same_secret"] == ("refused" if meant[0] == "HQC-128" else False)


@pytest.mark.parametrize(
    ("kem", "signature", "says"),
    [
        ("mlkem769", "mldsa65", "Did you mean 'ML-KEM-768'"),
        ("x25519", "mldsa65", "liboqs has no X25519.*Choose from: BIKE-L1"),
        ("mlkem768", "ecdsa", "liboqs has no ECDSA-P-256"),
        ("mlkem768", "mlkem768", "unknown signature 'mlkem768'"),
    ],
)
def test_a_name_that_liboqs_lacks_gets_one_line(kem, signature, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        try_by_hand(kem, signature)


def test_versions_are_shown_short_and_kept_whole():
    table = primitives.details_table()
    shown = {row[0]: row[1] for row in table.rows}
    whole = table.data.set_index("algorithm")["version"]
    assert shown["Kyber768"] == "commit " + whole["Kyber768"].rpartition("/")[2][:7]
    assert shown["HQC-128"] == "hqc-submission_2023-04-30"
    assert max(map(len, shown.values())) < 30
