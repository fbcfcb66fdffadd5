"""A project folder with the user's own files in `studies/`."""

import textwrap
from pathlib import Path

from pqlab.resources import shipped

SLEEPING = '''
    """Does a longer sleep take longer?"""

    from pqlab.study import CommandStudy, Grid


    class Sleeping(CommandStudy):
        class Parameters(CommandStudy.Parameters):
            seconds: Grid[float] = [0.05, 0.01]

        def command(self, lab, cell):
            return ["sleep", cell["seconds"]]
'''
EXAMPLE = (shipped("template") / "studies" / "ssh_login.py").read_text()


def make_project(**sources):
    """Make the current folder a project, without copying what `pqlab new` would. Keys name files in studies/."""
    for marker in ("notebooks/00-start.ipynb", "paper/paper.typ"):
        Path(marker).parent.mkdir(exist_ok=True)
        Path(marker).touch()
    for name, source in sources.items():
        write_study(name, source)


def write_study(name, source):
    file = Path("studies") / f"{name}.py"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(textwrap.dedent(source).lstrip("\n"))
