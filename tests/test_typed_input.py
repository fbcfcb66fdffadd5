"""Parsing the parameters and the YAML that users type."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pqlab
from pqlab.study.finding import find_study
from pqlab.typed_input import as_list, parse_settings, parse_yaml

pytestmark = pytest.mark.fast


@pytest.mark.parametrize(
    "typed", [[4, 1], "1,4", "[1, 4]", (1, 4, 4), np.array([1, 4]), range(1, 5, 3), ["1", 4.0]]
)
def test_a_grid_parameter_in_any_form(typed):
    assert find_study("handshakes")("QUICK", {"Concurrency": typed}).requested["concurrency"] == [1, 4]


def test_settings_are_yaml_and_several_fit_in_one_text():
    settings = parse_settings(["kems=[X25519, mlkem512] min-duration-s = 1e-1", "concurrency=4"])
    requested = find_study("handshakes")("quick", settings).requested
    assert requested["kems"] == ["X25519", "ML-KEM-512"]
    assert requested["min_duration_s"] == 0.1
    assert requested["concurrency"] == [4]


SETTINGS = st.dictionaries(
    st.sampled_from(["mtu", "delay_ms", "seed"]), st.lists(st.integers(0, 9999), min_size=1), min_size=1
)


@given(SETTINGS, st.data())
def test_settings_mean_the_same_however_they_are_spaced(settings, data):
    pairs = []
    for key, values in settings.items():
        gap = data.draw(st.sampled_from(["", " "]))
        value = f",{gap}".join(map(str, values))
        if data.draw(st.booleans()):
            value = f"[{value}]"
        pairs.append(f"{key}{gap}={gap}{value}")
    parsed = parse_settings([" ".join(pairs)])
    assert {key: list(map(int, as_list(value))) for key, value in parsed.items()} == settings


@given(st.text("ab:-[]{},&*! \n\"'#?<1", max_size=30))
def test_any_text_is_parsed_or_refused_but_never_crashes(text):
    try:
        parsed = parse_yaml(text, "it")
    except pqlab.PqlabError as error:
        parsed = str(error)
    assert parsed is None or isinstance(parsed, str | list | dict)
