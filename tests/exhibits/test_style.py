"""The colours, lines and markers of the figures."""

import pytest

from pqlab import algorithms
from pqlab.exhibits import old_style as style


@pytest.mark.fast
def test_each_algorithm_has_a_look_of_its_own():
    kems = algorithms.names("kem")
    signatures = algorithms.names("signature")
    assert len({(style.colour(kem), style.dashes(kem)) for kem in kems}) == len(kems)
    assert len(set(map(style.marker, signatures))) == len(signatures)
    assert style.colour("HQC") == style.colour("HQC-128")
