"""Abbasi's Figures 1 to 3, 5 and 6."""

import re
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from pqlab.exhibits import style
from pqlab.exhibits.figure import Figure
from pqlab.results.base import Results
from pqlab.studies.primitives.exhibits import words
from pqlab.studies.primitives.results import SCHEMES
from pqlab.study import exhibit

_SIGNATURE_COLOURS = {"ML-DSA": "#000000", "Dilithium": "#56B4E9", "Falcon": "#882255"}
_SIGNATURE_COLOURS |= {"SLH-DSA": "#332288", "SPHINCS+": "#777777"}
_OPERATION_LOOKS = {
    "key generation": (("keygen",), "o", style.PALETTE[0]),
    "encapsulate or sign": (("encaps", "sign"), "^", style.PALETTE[3]),
    "decapsulate or verify": (("decaps", "verify"), "s", style.PALETTE[5]),
}
_BARS = "Bars are"
_NO_TABLE = "The published figure comes with no table, so it cannot be drawn here."


@exhibit
def levels_figure(results: Results) -> Figure:
    """Abbasi's Figures 1 and 2, with a column of panels for each host."""
    key, what = (
        "primitives-levels",
        "Time to encapsulate (above) and to verify (below) against the NIST level.",
    )
    ours, published = _post_quantum(words.table_of(results, "summary")), words.published()
    if ours.empty:
        return Figure.absent(key, what, "These results time no post-quantum algorithm.")
    theirs = published.trials().dropna(subset="nist_level")
    sides = [(host, cells) for host, cells in ours.groupby("host", sort=False)]
    sides += [
        (f"{host}, published", cells)
        for host, cells in theirs.groupby("host", sort=False)
        if "E2" not in host
    ]
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 3.6, 2, len(sides), sharey="row", sharex=True)
        for row, (operation, name) in enumerate((("encaps", "Encapsulation"), ("verify", "Verification"))):
            shown = [cells[cells["operation"] == operation] for _, cells in sides]
            for axes, (title, _), cells in zip(panels[row * len(sides) :], sides, shown, strict=False):
                _draw_levels(axes, cells, "mean_us")
                axes.set(xlabel="NIST level") if row else axes.set(title=title)
            style.fit_scale(panels[row * len(sides)], "y", pd.concat(shown)["mean_us"])
            panels[row * len(sides)].set_ylabel(f"{name} (µs)")
        _add_legend(figure, panels)
    return Figure(key, f"{words.caption(results, what, ours, _BARS)} {published.provenance()}", figure)


@exhibit
def sizes_figure(results: Results) -> Figure:
    """Abbasi's Figure 3."""
    key, what = "primitives-sizes", "Ciphertexts and signatures against the NIST level."
    ours, published = _post_quantum(words.table_of(results, "sizes")), words.published()
    if ours.empty:
        return Figure.absent(key, what, "These results have the sizes of no post-quantum algorithm.")
    theirs, size = published.under_our_names("sizes"), "ciphertext_or_signature_bytes"
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 2.4, 1, 2)
        for axes, (kind, name) in zip(
            panels, (("kem", "Ciphertext"), ("signature", "Signature")), strict=True
        ):
            found, stated = (it[it["kind"] == kind] for it in (ours, theirs))
            _draw_levels(axes, found, size)
            _draw_levels(axes, stated, size, ls=":", marker="x")
            axes.set(xlabel="NIST level", ylabel=f"{name} (bytes)")
            style.fit_scale(axes, "y", pd.concat([found[size], stated[size]]))
        _add_legend(figure, panels)
    what += " Dotted lines with crosses are the published sizes. A standard and its submission overlap."
    return Figure(key, f"{words.caption(results, what)} {published.provenance()}", figure)


@exhibit
def threads_figure(results: Results) -> Figure:
    """Abbasi's Figure 5, with a panel for each host."""
    key, what = "primitives-threads", "Throughput against the number of threads."
    if (cells := words.table_of(results, "threads")).empty:
        return Figure.absent(key, what, words.not_measured("threads"))
    cells = words.headline(cells)
    counts = sorted(cells["threads"].unique())
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 2.6, 1, cells["host"].nunique(), sharey=True)
        for axes, (host, of_host) in zip(panels, cells.groupby("host", sort=False), strict=True):
            for (name, operation), line in of_host.groupby(["algorithm", "operation"], sort=False):
                look: dict[str, Any] = _look(name) | {
                    "label": f"{words.label(name)}, {operation}",
                    "ls": _dashes(operation),
                }
                bars = style.error_bars(line, "operations_per_s")
                axes.errorbar(line["threads"], line["operations_per_s"], yerr=bars, **look)
            axes.axvline(of_host["usable_cores"].iloc[0], color="0.6", lw=0.8, ls="--")
            axes.set(title=host, xlabel="Threads", xscale="log")
            axes.set_xticks(counts, map(str, counts))
            axes.set_xticks([], minor=True)
        style.fit_scale(panels[0], "y", cells["operations_per_s"])
        panels[0].set_ylabel("Operations a second")
        _add_legend(figure, panels, columns=4)
    what += " The upright line marks the host's logical cores."
    return Figure(key, f"{words.caption(results, what, cells, _BARS)} {_NO_TABLE}", figure)


@exhibit
def energy_figure(results: Results) -> Figure:
    """Abbasi's Figure 6, with a panel for each host that has a power reading."""
    key, what, energy = "primitives-energy", "The whole machine's energy per operation.", "energy_uj_per_op"
    if (cells := words.table_of(results, "energy")).empty:
        return Figure.absent(key, what, words.not_measured("energy"))
    if (cells := words.headline(cells.dropna(subset=energy))).empty:
        return Figure.absent(
            key, f"{what} {words.power_note(results)}", "Not measured: no trial has a power reading."
        )
    names = list(cells["algorithm"].unique())
    with style.applied():
        figure, panels = style.new_figure(
            style.PAGE_IN, 0.9 + 0.22 * len(names), 1, cells["host"].nunique(), sharey=True, sharex=True
        )
        for axes, (host, of_host) in zip(panels, cells.groupby("host", sort=False), strict=True):
            for shift, (label, (operations, marker, colour)) in enumerate(_OPERATION_LOOKS.items(), -1):
                points = of_host[of_host["operation"].isin(operations)]
                heights = [names.index(name) + 0.22 * shift for name in points["algorithm"]]
                look: dict[str, Any] = {
                    "marker": marker,
                    "color": colour,
                    "mfc": "none",
                    "ls": "",
                    "elinewidth": 0.6,
                    "label": label,
                }
                axes.errorbar(points[energy], heights, xerr=style.error_bars(points, energy), **look)
            axes.set(title=host, xlabel=f"Energy per operation (µJ, {of_host['energy_source'].iloc[0]})")
        style.fit_scale(panels[0], "x", cells[energy])
        panels[0].set_yticks(range(len(names)), map(words.label, names))
        panels[0].set_ylim(len(names) - 0.5, -0.5)
        _add_legend(figure, panels)
    return Figure(
        key, f"{words.caption(results, what, cells, _BARS)} {words.power_note(results)} {_NO_TABLE}", figure
    )


def _post_quantum(cells: pd.DataFrame) -> pd.DataFrame:
    return cells if cells.empty else cells[cells["nist_level"].notna() & (cells["family"] != "hybrid")]


def _scheme(algorithm: str) -> str:
    return next(
        (scheme for scheme in SCHEMES if algorithm.startswith(scheme)), re.sub(r"-?\d+$", "", algorithm)
    )


def _look(algorithm: str) -> dict[str, Any]:
    scheme = _scheme(algorithm)
    marker = "o^sDvP"[SCHEMES.index(scheme) % 6] if scheme in SCHEMES else "*"
    colour = _SIGNATURE_COLOURS.get(scheme) or style.colour(scheme if scheme in SCHEMES else algorithm)
    return {"color": colour, "marker": marker, "mfc": "none", "elinewidth": 0.6, "label": scheme}


def _dashes(operation: str) -> str:
    return {"keygen": ":", "decaps": "--", "sign": "--"}.get(operation, "-")


def _draw_levels(axes: Axes, cells: pd.DataFrame, metric: str, **changes: Any) -> None:
    for _, line in cells.sort_values("nist_level").groupby(cells["algorithm"].map(_scheme), sort=False):
        look = _look(line["algorithm"].iloc[0]) | changes
        axes.errorbar(
            line["nist_level"].astype(float),
            line[metric].astype(float),
            yerr=style.error_bars(line, metric),
            **look,
        )
    axes.set(xticks=[1, 2, 3, 5], xlim=(0.7, 5.3))


def _add_legend(figure: Canvas, panels: list[Axes], columns: int = 11) -> None:
    pairs = [pair for axes in panels for pair in zip(*axes.get_legend_handles_labels(), strict=True)]
    handles = {
        label: handle for handle, label in reversed(pairs)
    }  # The first of a label is the measured one.
    labels = sorted(
        dict.fromkeys(label for _, label in pairs),
        key=lambda label: SCHEMES.index(label) if label in SCHEMES else len(SCHEMES),
    )
    lines = [getattr(handles[label], "lines")[0] for label in labels]  # noqa: B009 (its line, without its bars)
    figure.legend(
        lines, labels, loc="outside upper center", ncols=columns, handlelength=1.4, columnspacing=0.8
    )
