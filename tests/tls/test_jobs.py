"""The typed jobs of a TLS trial."""

import pydantic
import pytest

from pqlab.testbed.messages import JobPart
from pqlab.tls import jobs

pytestmark = pytest.mark.fast

JOBS_AND_PARTS = [
    kind for kind in vars(jobs).values() if isinstance(kind, type) and issubclass(kind, JobPart)
]


def unknown_fields(kind, fields):
    with pytest.raises(pydantic.ValidationError) as refusal:
        kind(**fields)
    return [error["loc"] for error in refusal.value.errors() if error["type"] == "extra_forbidden"]


@pytest.mark.parametrize("kind", JOBS_AND_PARTS)
def test_a_misspelt_field_is_refused_before_it_reaches_an_agent(kind):
    assert unknown_fields(kind, {"timeout": 1}) == [("timeout",)]


def test_a_misspelt_field_is_refused_inside_a_group():
    fields = {"tls": {"resumtion": True}, "writing": {"nagel": True}}
    assert unknown_fields(jobs.DialJob, fields) == [("tls", "resumtion"), ("writing", "nagel")]
