"""What a study is written with. `docs/how-to/your-own-study.md` walks through an example.

    from pqlab.study import CommandStudy, Grid, claim

The names in `__all__` are part of the public interface.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pqlab.analysis.claims import claim
    from pqlab.analysis.needs import Needs
    from pqlab.exhibits.definition import exhibit
    from pqlab.exhibits.figure import Figure
    from pqlab.exhibits.table import Table
    from pqlab.exhibits.text import Text
    from pqlab.results.published import Published
    from pqlab.results.run import Run
    from pqlab.results.tables import table
    from pqlab.study.base import Study
    from pqlab.study.command import CommandStudy
    from pqlab.study.parameters import Grid

__all__ = [
    "CommandStudy",
    "Figure",
    "Grid",
    "Needs",
    "Published",
    "Run",
    "Study",
    "Table",
    "Text",
    "claim",
    "exhibit",
    "table",
]


def __getattr__(name: str) -> Any:
    # Each name is imported on first use, so that measuring loads no plotting and reading a run loads no SSH.
    match name:
        case "Study":
            from pqlab.study.base import Study

            return Study
        case "CommandStudy":
            from pqlab.study.command import CommandStudy

            return CommandStudy
        case "Grid":
            from pqlab.study.parameters import Grid

            return Grid
        case "Run":
            from pqlab.results.run import Run

            return Run
        case "Published":
            from pqlab.results.published import Published

            return Published
        case "table":
            from pqlab.results.tables import table

            return table
        case "claim":
            from pqlab.analysis.claims import claim

            return claim
        case "Needs":
            from pqlab.analysis.needs import Needs

            return Needs
        case "exhibit":
            from pqlab.exhibits.definition import exhibit

            return exhibit
        case "Table":
            from pqlab.exhibits.table import Table

            return Table
        case "Figure":
            from pqlab.exhibits.figure import Figure

            return Figure
        case "Text":
            from pqlab.exhibits.text import Text

            return Text
    raise AttributeError(f"module 'pqlab.study' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
