"""The tutorial's commands run as they are printed, in one shell, and give output of the printed form."""

import os
import pwd
import re
import subprocess
from pathlib import Path

import pytest
from support.paths import ROOT
from support.pdfs import text_of

_BLOCK = re.compile(r"^```(\w+)\n(.*?)\n```$", re.DOTALL | re.MULTILINE)
_NUMBER = re.compile(r"[−<]?\d[\d,.]*")
_VERDICT = re.compile(r"\b(higher|lower|equivalent|inconclusive)\b")


def without_results(text):
    """Keep the words of some output, whose numbers and verdicts differ from run to run."""
    return " ".join(_VERDICT.sub("", _NUMBER.sub("", text)).split())


@pytest.mark.slow
def test_the_tutorial_leads_from_a_checkout_to_a_figure_and_a_paper():
    commands = ["set -e"]
    printed_lines = []
    for language, text in _BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if language == "sh":
            commands.append(text)
        elif language == "python":
            commands.append(f"cat > figure.py <<'END'\n{text}\nEND")
        else:
            printed_lines += [line for line in text.splitlines() if line not in ("", "...")]

    # The test has a home of its own, and `make env` must still find the compilers that are installed.
    cache = os.environ.get("XDG_CACHE_HOME", f"{pwd.getpwuid(os.getuid()).pw_dir}/.cache")
    shell = subprocess.run(
        ["bash", "-c", "\n".join(commands)],
        cwd=ROOT,
        env=os.environ | {"XDG_CACHE_HOME": cache},
        capture_output=True,
        text=True,
    )
    assert shell.returncode == 0, shell.stderr

    output = without_results(shell.stdout)
    for line in printed_lines:
        assert without_results(line) in output
    project = Path.home() / "my-lab"
    assert "Measured over loopback" in (project / "generated/figures/latency.tex").read_text()
    assert "studies were not run." in text_of(project / "paper/build/paper.pdf")
    assert (project / "paper/build/supplement.pdf").exists()
