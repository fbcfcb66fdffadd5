"""Any comparison of unlike implementations says so in its caption, and no other does."""

import functools
import inspect
import re

import pandas as pd
import pytest
from matplotlib.figure import Figure as Plot
from support.claims import as_if
from support.public_names import public_objects
from support.saved_numbers import opened

import pqlab
from pqlab import algorithms, report
from pqlab.results.mixed_run import best_of
from pqlab.study import Figure, Table

SAYS_SO = "portable code"
# What a caption says of a run that measured both implementations.
OTHER_PART = re.compile("portable code, which these results leave out|rows marked “portable” ran")
ALIKE = {algorithm.name: "liboqs AVX2" for algorithm in algorithms.CATALOGUE}
UNLIKE = ALIKE | {
    algorithm.name: "liboqs portable"
    for algorithm in algorithms.CATALOGUE
    if algorithm.family == "classical" or algorithm.name == "ML-DSA-65"
}
# These set no suites' times beside each other. They show one suite, bytes, packets, the hosts or the catalogue.
COMPARE_NO_CODE = {
    *("algorithms_table", "forwarders_table", "meter_log_figure", "power_over_time", "setup_table"),
    *("harness.shape_figure", "harness.shape_table", "sidecar.ca_table", "messages_figure", "messages_table"),
    "harness.pattern_figure",
    "claims_overview_table",  # It has no times, and marks each verdict that rests on unlike code.
    *(
        "network.packets_figure",
        "network.packets_table",
        "network.quic_table",
        "network.round_trips_table",
        "network.window_table",
        "registration.resources_table",
    ),
}
# These need what no reference run has: a user's plot or study, both implementations, a named link, a disturbance,
# the handshake study with data, or several suites with bssl.
NOT_OF_A_REFERENCE_RUN = {
    *("figure", "summary_figure", "summary_table", "implementation_figure"),
    *("network.links_table", "with_and_without_table", "replies_table", "hoques_set_up_table"),
}
EXHIBITS = {
    name.removeprefix("pqlab.report."): function
    for name, function in public_objects()
    if inspect.isfunction(function)
    and inspect.signature(function).return_annotation in (Figure, Table)
    and "primitives" not in name
}


@functools.cache
def with_code(name, is_unlike):
    """A reference run, as if some of each study's algorithms had run portable code, or as if none had."""
    if name in ("handshakes-5g", "handshakes-lan"):
        opened("handshakes-5g").added_time(
            opened("handshakes-lan")
        )  # It is slow, and the copies then share it.
    return as_if(best_of(opened(name)), implementations=UNLIKE if is_unlike else ALIKE)


def arguments_of(name, is_unlike):
    run_of = functools.partial(with_code, is_unlike=is_unlike)
    run = run_of("handshakes")
    match name.split("."):
        case ["added_time_figure" | "added_time_table" | "paths_table"]:
            return run_of("handshakes-5g"), run_of("handshakes-lan")
        case ["drops_table"]:
            return (run_of("handshakes-5g"),)
        case ["against_concurrency"]:
            return run, "latency_ms"
        case ["choice_figure" | "choice_table"]:
            return (pqlab.choose_suites(run, "iot-fleet"),)
        case ["claims_table"]:
            return pqlab.claims(), run
        case ["comparison_table"]:
            return (pqlab.compare(run, opened("hoque2026")),)
        case ["network", "kems_table"]:
            return run_of("network"), opened("abbasi2025-tls")
        case ["network", "against_reply" | "thresholds_table" | "remedies_figure" | "remedies_table"]:
            return (run_of("network-connections"),)
        case ["sidecar", "published_table" | "series_table"]:
            return run_of("sidecar"), opened("faval2026")
        case [study, _]:
            return (run_of(study),)
    return (run,)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(EXHIBITS.keys() - COMPARE_NO_CODE - NOT_OF_A_REFERENCE_RUN))
def test_every_exhibit_that_compares_unlike_code_says_so(name):
    made = EXHIBITS[name](*arguments_of(name, is_unlike=True))
    assert SAYS_SO in made.caption
    assert "is the implementation." in made.caption
    if isinstance(made, Table):  # Figures get their sentence in the same way, and take far longer.
        caption = EXHIBITS[name](*arguments_of(name, is_unlike=False)).caption
        assert SAYS_SO not in OTHER_PART.sub("", caption)


@pytest.mark.fast
@pytest.mark.parametrize(
    ("limits", "says_so"),
    [
        ({"kems": "X25519,HQC-128", "signatures": "ECDSA"}, True),
        ({"kems": "X25519,ML-KEM-512"}, False),
        ({"kems": "HQC-128"}, False),  # All these suites share it, so it is no part of a gap between them.
    ],
)
def test_only_the_algorithms_that_a_figure_compares_count(reference, limits, says_so):
    caption = report.suite_heatmap(reference, concurrency=1, **limits).caption
    assert ("HQC-128 ran portable code" in caption) == says_so


@pytest.mark.fast
def test_a_users_own_plot_and_table_say_so_once(reference):
    plot = report.figure("mine", Plot().subplots(), reference, "Mine.")
    table = report.Paper(None).add(pd.DataFrame({"a": [1]}), key="mine", run=reference)
    again = report.Paper(None).add(plot, run=reference)
    for made in (plot, table, again):
        assert made.caption.count("HQC-128 ran portable code") == 1


@pytest.mark.slow
@pytest.mark.fast
def test_two_sets_are_not_passed_as_alike_unless_they_are(reference):
    def caption_beside(other):
        return report.comparison_table(pqlab.compare(reference, other)).caption

    codes = reference.record.hosts["server"].implementations
    without_neon = as_if(reference, implementations=codes | {"ML-DSA-44": "liboqs portable"})
    assert "The code of ML-DSA-44 is not optimised alike" in caption_beside(without_neon)
    assert "between them may be the implementation" in caption_beside(opened("hoque2026"))
    assert "gap between" not in caption_beside(as_if(reference))
