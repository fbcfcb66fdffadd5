"""Names that tell results apart where several stand side by side."""

from collections.abc import Sequence
from pathlib import Path

from pqlab.results.base import Results
from pqlab.results.imported import Imported
from pqlab.results.run import Run
from pqlab.user_files import storable


def distinct_name(results: Results, among: Sequence[Results]) -> str:
    """Name `results` so that no other of `among` has that name.

    That is its own name if it can be. Folders of one name get their parents too, as `old/run` and `new/run`. One
    folder that is open twice, perhaps with other options, is numbered.
    """
    place = _place_of(results)
    places = [_place_of(other) for other in among]
    other_places = [other for other in places if other != place]
    length = 1
    while length < len(place) and any(other[-length:] == place[-length:] for other in other_places):
        length += 1
    name = results.name if length == 1 else storable(str(Path(*place[-length:])))

    openings = list(dict.fromkeys(other for other in among if _place_of(other) == place))
    return name if len(openings) <= 1 else f"{name} ({openings.index(results) + 1})"


def _place_of(results: Results) -> tuple[str, ...]:
    if isinstance(results, Run | Imported):
        return (*results.folder.resolve().parent.parts, results.name)
    return (results.name,)
