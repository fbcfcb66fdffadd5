import pytest
from support.primitives import ALL_BUT_THE_SLOWEST, REFERENCE_PRIMITIVES

import pqlab


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    """A run with one sample of every operation, and every cross-check, of all but the slowest algorithms."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUST_BACKTRACE", "1")  # A backtrace's memory must not count as an algorithm's.
        return pqlab.run(
            "primitives",
            testbed="local",
            profile="full",
            out=tmp_path_factory.mktemp("catalogue") / "run",
            kems=[entry.name for entry in ALL_BUT_THE_SLOWEST if entry.kind == "kem"],
            signatures=[entry.name for entry in ALL_BUT_THE_SLOWEST if entry.kind == "signature"],
            replacement_blocks=0,
            repetitions=1,
            replicates=1,
            iterations=1,
            experiments=["timing", "cross_check"],
            load_algorithms="none",
        )


@pytest.fixture(scope="session")
def reference_primitives():
    return pqlab.load(REFERENCE_PRIMITIVES).with_implementation("best")
