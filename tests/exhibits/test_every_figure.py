"""Every one of pqlab's figures is legible at every width, and shows only the suites and loads that were chosen."""

import functools
import inspect

import pytest
from matplotlib import pyplot
from support.figures import faults_of
from support.paths import DATA
from support.public_names import public_objects
from support.saved_numbers import opened

import pqlab
from pqlab import PqlabError, report
from pqlab.study import Figure

_TALLEST_IN = 9.3
"""The text of a letter-sized page, less a short caption."""
FIGURES = {
    name.removeprefix("pqlab."): function
    for name, function in public_objects()
    if inspect.isfunction(function)
    and inspect.signature(function).return_annotation is Figure
    and function
    not in (report.figure, report.implementation_figure)  # No reference run has both implementations.
}


@functools.cache
def arguments_of(name):
    """Give a figure's function the reference run of its study, and whatever else it needs."""
    match name.split(".")[1:]:
        case ["added_time_figure"]:
            return opened("handshakes-5g"), opened("handshakes-lan")
        case ["against_concurrency"]:
            return opened("handshakes"), "latency_ms"
        case ["latency_energy"]:  # The reference runs' energy is a model's, which this figure does not plot.
            return (opened("hoque2026"),)
        case ["choice_figure"]:
            return (pqlab.choose_suites(opened("handshakes"), "iot-fleet"),)
        case ["summary_figure"]:
            return (pqlab.load(DATA / "own-study"),)
        case ["network", "packets_figure"]:
            return opened("network"), opened("abbasi2025-tls")
        case ["network", "against_reply" | "remedies_figure"]:
            return (opened("network-connections"),)
        case ["harness", "shape_figure" | "pattern_figure"]:
            return opened("harness"), opened("hoque2026")
        case [study, _]:
            return (opened(study),)
    return (opened("handshakes"),)


@pytest.mark.slow
@pytest.mark.parametrize(("width", "inches"), [("column", 3.4), ("page", 7.1)])
@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_is_legible_at_each_width(name, width, inches):
    open_before = pyplot.get_fignums()
    figure = FIGURES[name](*arguments_of(name), width=width).figure
    assert figure.get_figwidth() == inches
    assert figure.get_figheight() <= _TALLEST_IN
    assert faults_of(figure) == []
    assert pyplot.get_fignums() == open_before


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FIGURES if name != "report.meter_log_figure"])
def test_no_figure_ignores_a_limit(name):
    function = FIGURES[name]
    absent = {"kems": "my-kem", "signatures": "my-signature", "suites": "my-kem + my-signature"}
    absent |= dict.fromkeys(("concurrency", "rates", "threads", "bursts", "delay_ms"), 777)
    for limit in absent.keys() & inspect.signature(function).parameters.keys():
        with pytest.raises(PqlabError, match=r"my-kem|my-signature|777|Leave"):
            function(*arguments_of(name), **{limit: absent[limit]})


@pytest.mark.parametrize("figure_of", [report.latency_distributions, report.latency_energy])
def test_a_figure_that_is_resized_after_it_was_shown_is_laid_out_again(reference, figure_of):
    made = figure_of(opened("hoque2026") if figure_of is report.latency_energy else reference)
    made.render("png")
    made.figure.set_size_inches(3.5, 2.8)
    assert faults_of(made.figure) == []


@pytest.mark.slow
def test_four_panels_that_are_resized_to_a_column_stay_legible(reference):
    figure = report.against_concurrency(reference, "latency_ms").figure
    titles = [axes.get_title() for axes in figure.axes]
    figure.set_size_inches(3.5, 2.8)
    assert faults_of(figure) == []
    figure.set_size_inches(7.1, 2.8)
    assert faults_of(figure) == []
    assert [axes.get_title() for axes in figure.axes] == titles


@pytest.mark.parametrize(
    "limits",
    [
        {"suites": "hqc128 + sphincs+-128f", "concurrency": 4},
        {"suites": ("HQC-128", "SPHINCS+-128f"), "concurrency": "4"},
        {"suites": ["hqc-128+SPHINCS+-SHA2-128f-simple"], "concurrency": [4.0]},
        {"kems": "HQC-128", "signatures": ["sphincs128f"], "concurrency": range(4, 5)},
    ],
)
def test_a_limit_may_be_typed_in_any_usual_way(reference, limits):
    made = report.suite_heatmap(reference, **limits)
    (axes,) = made.figure.axes
    cell = reference.table().query(
        "kem == 'HQC-128' and signature.str.startswith('SPH') and concurrency == 4"
    )
    assert axes.collections[0].get_array().ravel().tolist() == cell["latency_ms"].tolist()
    assert "limited to HQC-128" in made.caption
    assert "highest concurrency" not in made.caption


def test_a_misspelt_limit_is_refused_with_the_choices(reference):
    with pytest.raises(PqlabError, match=r"nothing for 40\. Choose from 1, 4, 10"):
        report.suite_heatmap(reference, concurrency=40)
    with pytest.raises(PqlabError, match="kems"):
        report.suite_heatmap(reference, kem="X25519")
