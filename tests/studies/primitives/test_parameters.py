"""The primitives study's parameters, and the cells that they give."""

import pytest

from pqlab import PqlabError, algorithms
from pqlab.studies.primitives.study import Primitives

pytestmark = pytest.mark.fast


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"kems": "none", "signatures": []}, "nothing to measure"),
        ({"experiments": "timng"}, "Did you mean 'timing'"),
        ({"kems": "X25519", "load_algorithms": "Kyber768"}, "must also be among"),
        ({"batch_algorithms": "FrodoKEM-1344-AES"}, "Lower `batch_sizes`"),
        ({"threads": [1, 1000]}, "less than or equal to 256"),
        ({"iterations": 0}, "iterations"),
    ],
)
def test_a_mistake_is_refused_before_any_host_is_touched(settings, says):
    with pytest.raises(PqlabError, match=says):
        Primitives("quick", settings)


def test_the_full_profile_is_abbasis_method():
    parameters = Primitives("full", {}).parameters
    assert parameters.iterations == 1000
    assert len(parameters.kems + parameters.signatures) == len(algorithms.CATALOGUE)
    assert parameters.threads[-1] == 16
    assert parameters.batch_sizes[-1] == 10_000


def test_a_curves_decapsulation_is_repeated_only_in_batches():
    settings = {
        "kems": "X25519",
        "signatures": "none",
        "batch_algorithms": "all",
        "load_operations": "decaps",
    }
    cells = Primitives("quick", settings).cells()
    assert [cell["experiment"] for cell in cells if cell.get("looped") == "decaps"] == ["batches"]
