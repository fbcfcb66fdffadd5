"""The harness that a run recorded."""

import subprocess
import sys

import pytest

from pqlab.errors import PqlabError
from pqlab.store.manifest import parse_manifest
from pqlab.tls.harness import Harness, harness_of


@pytest.mark.fast
def test_a_run_that_recorded_no_harness_had_the_default(reference):
    older = {key: value for key, value in reference.manifest.items() if key != "harness"}
    assert harness_of(parse_manifest(older)) == Harness()


@pytest.mark.fast
def test_a_setting_of_a_later_release_is_ignored(reference):
    later = reference.manifest | {"harness": {"nagle": True, "corked": True}}
    assert harness_of(parse_manifest(later)) == Harness(nagle=True)


@pytest.mark.fast
def test_a_damaged_harness_is_named(reference):
    damaged = reference.manifest | {"harness": {"nagle": "perhaps"}}
    with pytest.raises(PqlabError, match=r"'harness\.nagle' .* is damaged"):
        harness_of(parse_manifest(damaged))


def test_reading_a_run_loads_no_ssh():
    program = "import sys, pqlab.tls.run, pqlab.tls.run_setup; sys.exit('paramiko' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
