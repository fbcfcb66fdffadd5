"""Which edits of a project's study keep its unfinished runs from resuming."""

import pytest
from support.projects import make_project

from pqlab.study.finding import make_study

pytestmark = pytest.mark.fast

STUDY = """
    from pathlib import Path

    from pqlab.study import CommandStudy, claim
    from studies import _helper

    PROGRAM = Path("/bin/sleep")
    OPTIONS = []
    OPTIONS.append("--first")
    THRESHOLD = 5


    class Sleeping(CommandStudy):
        title = "Sleeping"

        @property
        def repeats(self):
            return 11

        def command(self, lab, cell):
            return [PROGRAM, *OPTIONS, _helper.seconds(), self.repeats]  # A comment.


    @claim("It is quick", metric="latency_ms", at_most=THRESHOLD)
    def is_quick(cells, metric):
        return cells[metric].mean()
"""
HELPER = """
    def seconds(default=0.25):
        return default

    def unused():
        return "spare"
"""


@pytest.mark.parametrize(
    ("before", "after", "may_resume"),
    [
        ("/bin/sleep", "/bin/echo", False),
        ("--first", "--second", False),
        ("return 11", "return 222", False),
        ("default=0.25", "default=100.25", False),
        ("*OPTIONS, ", "", False),
        ("THRESHOLD = 5", "THRESHOLD = 60", True),
        ("].mean()", "].mean() / 2", True),
        ('title = "Sleeping"', 'title = "Naps"', True),
        ("# A comment.", "", True),
        ("spare", "still spare", True),
    ],
)
def test_only_an_edit_that_could_change_the_measurement_changes_the_hash(before, after, may_resume):
    assert before in STUDY + HELPER
    make_project(sleeping=STUDY, _helper=HELPER)
    original = make_study("sleeping", "quick", {}).code_sha256
    make_project(sleeping=STUDY.replace(before, after), _helper=HELPER.replace(before, after))
    assert (make_study("sleeping", "quick", {}).code_sha256 == original) is may_resume
