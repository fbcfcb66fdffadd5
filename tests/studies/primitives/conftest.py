import pytest
from support.primitives import REFERENCE_PRIMITIVES

import pqlab


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    """A run with one sample of every algorithm's operations, and every cross-check."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUST_BACKTRACE", "1")  # A backtrace's memory must not count as an algorithm's.
        return pqlab.run(
            "primitives",
            testbed="local",
            profile="full",
            out=tmp_path_factory.mktemp("catalogue") / "run",
            repetitions=1,
            replicates=1,
            iterations=1,
            experiments=["timing", "cross_check"],
            load_algorithms="none",
        )


@pytest.fixture(scope="session")
def reference_primitives():
    return pqlab.load(REFERENCE_PRIMITIVES)
