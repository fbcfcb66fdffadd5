"""Each algorithm's colour, marker and line style. A suite has its KEM's colour and its signature's marker."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from pqlab import algorithms
from pqlab.exhibits.marker_shapes import SHAPES, Marker

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ("#000000", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "#0072B2", "#E69F00")
_BLACK, _SKY_BLUE, _GREEN, _VERMILION, _PINK, BLUE, _ORANGE = PALETTE
CYCLE = (BLUE, _VERMILION, _GREEN, _PINK, _ORANGE, _SKY_BLUE, _BLACK)
"""The colours of anything that is not an algorithm, in the order in which they are used."""

Dashes = tuple[float, ...]
"""The lengths of a line's dashes and gaps, as seaborn takes them. A solid line has none."""

# By the start of an algorithm's name.
_SCHEME_COLOURS: dict[algorithms.Kind, dict[str, str]] = {
    "kem": {
        "P-": _BLACK,
        "X25519": _SKY_BLUE,
        "ML-KEM": _GREEN,
        "HQC": _VERMILION,
        "BIKE": _PINK,
        "NTRU": BLUE,
        "FrodoKEM": _ORANGE,
        "Kyber": "#999933",
        "Classic-McEliece": "#5D4037",
        "RSA-OAEP": "#44AA99",
    },
    "signature": {
        "ECDSA": _BLACK,
        "RSA": "#44AA99",
        "ML-DSA": "#332288",
        "Dilithium": _SKY_BLUE,
        "Falcon": "#882255",
        "SLH-DSA": "#8C510A",
        "SPHINCS+": "#888888",
        "Ed25519": "#5F7F9F",
        "MAYO": "#117733",
        "CROSS": "#EE3377",
        "UOV": "#999933",
    },
}
# The sets that have a hue apart from their scheme's, by a pattern of the whole name.
_VARIANT_COLOURS = {
    r"HQC-[135]|HQC\W+2025\W?": "#A50F4F",
    r"SLH-DSA-SHA2-\d+s": "#E69F00",
    r"SLH-DSA-SHAKE-\d+f": "#9955DD",
    r"SLH-DSA-SHAKE-\d+s": "#DD3311",
}
_UNKNOWN_SCHEME_COLOUR = "#777777"


@dataclass(frozen=True)
class _Tint:
    """A colour to mix into another, and its share of the mixture."""

    colour: str
    share: float

    def mixed_into(self, base: str) -> str:
        ingredients = [to_rgb(base), to_rgb(self.colour)]
        mixture = np.average(ingredients, axis=0, weights=[1 - self.share, self.share])
        return to_hex(tuple(mixture))


_DARKER = _Tint("black", 0.25)
_PALER = _Tint("white", 0.45)
_DARKEST = _Tint("black", 0.65)
_TINTS_BY_LEVEL = (_Tint("white", 0), _DARKER, _PALER, _DARKEST)
# By a hybrid's classical part.
_HYBRID_TINTS = {
    "P-256": _Tint("#7B3294", 0.55),
    "P-384": _Tint("#F0C020", 0.55),
    "X25519": _Tint("#1E90FF", 0.55),
}
_HYBRID_DASHES: dict[str, Dashes] = {"P-256": (4, 1.5), "P-384": (4, 1.2, 1, 1.2), "X25519": (1, 1.2)}


def palette(names: Iterable[str]) -> dict[str, str]:
    """Give each algorithm or suite its colour. Any other names take turns with those of `CYCLE`."""
    other_colours = itertools.cycle(CYCLE)
    return {name: _colour_of_name(str(name)) or next(other_colours) for name in dict.fromkeys(names)}


def _colour_of_name(name: str) -> str | None:
    """`None` for a name that is no algorithm, scheme or suite."""
    first_part = name.partition(" + ")[0]
    for kind, schemes in _SCHEME_COLOURS.items():
        if first_part in schemes or algorithms.lookup(first_part, kind):
            return colour(first_part, kind)
    return _variant_hue(first_part)


def colour(name: str, kind: algorithms.Kind = "kem") -> str:
    """Choose an algorithm's colour. The hue is its scheme's, and the shade is its security level's.

    Args:
        name: The algorithm, or a scheme such as HQC. A hybrid has a tint of its post-quantum part's colour.
        kind: `kem` or `signature`.
    """
    algorithm = algorithms.lookup(name, kind)
    if algorithm is None:
        return _pure_colour(name, kind)
    if not algorithm.parts:
        return _pure_colour(algorithm.name, kind)
    classical, post_quantum = algorithm.parts
    return _HYBRID_TINTS[classical].mixed_into(_pure_colour(post_quantum, kind))


def _variant_hue(name: str) -> str | None:
    return next((hue for pattern, hue in _VARIANT_COLOURS.items() if re.fullmatch(pattern, name)), None)


def _hue(name: str, kind: algorithms.Kind) -> str | None:
    scheme_hues = (hue for scheme, hue in _SCHEME_COLOURS[kind].items() if name.startswith(scheme))
    return _variant_hue(name) or next(scheme_hues, None)


def _pure_colour(name: str, kind: algorithms.Kind) -> str:
    base = _hue(name, kind)
    if base is None:
        return _UNKNOWN_SCHEME_COLOUR
    levels = [other for other in algorithms.names(kind) if _hue(other, kind) == base]
    level = levels.index(name) if name in levels else 0
    tint = _TINTS_BY_LEVEL[level]
    if base == _BLACK and tint == _DARKER:  # Black cannot be darkened.
        tint = _PALER
    return tint.mixed_into(base)


def dashes(kems: Iterable[str]) -> dict[str, Dashes]:
    """Give each KEM its line style, as seaborn's `dashes=` takes it. Only a hybrid's line is broken.

    Args:
        kems: KEMs or suites, in any spelling. They may repeat.
    """
    by_name: dict[str, Dashes] = {}
    for name in kems:
        kem = algorithms.lookup(name.partition(" + ")[0], "kem")
        by_name[name] = _HYBRID_DASHES[kem.parts[0]] if kem and kem.parts else ()
    return by_name


def markers(signatures: Iterable[str]) -> dict[str, Marker]:
    """Give each signature its marker, as seaborn's `markers=` takes it.

    Args:
        signatures: Signatures or suites, in any spelling. They may repeat.
    """
    return {name: marker(name.rpartition(" + ")[2]) for name in signatures}


def marker(signature: str) -> Marker:
    """Choose the marker of one signature. One that the catalogue lacks gets a circle."""
    position = _position(signature, "signature")
    return SHAPES[position] if position < len(SHAPES) else "o"


def in_order(names: Iterable[str], kind: algorithms.Kind) -> list[str]:
    """List the distinct algorithms in the catalogue's order.

    Args:
        names: Their names, in any spelling. They may repeat.
        kind: `kem` or `signature`.
    """
    return sorted(dict.fromkeys(names), key=lambda name: _position(name, kind))


def _position(name: str, kind: algorithms.Kind) -> int:
    """Find an algorithm's place in the catalogue. A scheme's name, such as HQC, stands for its first entry."""
    known = algorithms.names(kind)
    algorithm = algorithms.lookup(name, kind)
    if algorithm:
        return known.index(algorithm.name)
    for index, entry in enumerate(known):
        if entry.startswith(name):
            return index
    return len(known)
