"""What can be checked of the page without booting a board."""

import pytest
from rehearsal.page import PAGE, Step, steps_of
from rehearsal.reader import LEFT_OUT

pytestmark = pytest.mark.fast


def test_commands_keep_their_words_and_know_their_machine():
    markdown = (
        "```sh\none \\\n  more  # why\ntwo\n```\n\n```yaml\nkey: 1\n```\n\n```sh\n# On each Pi\nthree\n```\n"
    )
    assert steps_of(markdown) == [
        Step("one \\\n  more  # why", is_for_boards=False),
        Step("two", is_for_boards=False),
        Step("three", is_for_boards=True),
    ]


def test_no_code_block_of_the_page_escapes_the_rehearsal():
    fences = [line for line in PAGE.read_text().splitlines() if "```" in line]
    assert set(fences[::2]) == {"```sh"}


def test_each_command_that_is_left_out_is_on_the_page():
    commands = {step.command for step in steps_of(PAGE.read_text())}
    assert set(LEFT_OUT) <= commands
