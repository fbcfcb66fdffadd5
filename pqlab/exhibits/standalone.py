"""A table or a text as a picture of its own, set by Typst as the paper sets it."""

import json
from importlib.resources import files
from typing import Any

from pqlab.errors import PqlabError
from pqlab.resources import shipped

_PRINT_DPI = 300
_MOST_ROWS = 500


def typeset(data: dict[str, Any], file_format: str) -> bytes:
    """Set a table's data, or a list of `paragraphs`, on one page that fits it, as `pdf`, `png` or `svg`."""
    import typst  # Showing an exhibit does not need it.

    if len(data.get("rows", ())) > _MOST_ROWS:
        raise PqlabError(f"a table of over {_MOST_ROWS} rows is too long for a picture. Save it as .csv.")
    sources: Any = {
        "main.typ": (files("pqlab.exhibits") / "standalone.typ").read_bytes(),
        "layout.typ": (shipped("paper") / "layout.typ").read_bytes(),
    }
    page = typst.compile(  # type: ignore[call-overload]
        sources,
        format=file_format,
        ppi=_PRINT_DPI,
        sys_inputs={"data": json.dumps(data)},
        ignore_system_fonts=True,
    )
    assert isinstance(page, bytes)
    return page
