"""The table and the figure that split what the sidecars add into cryptography, wrapper calls and proxying."""

import pandas as pd
import seaborn as sns

from pqlab.exhibits import colours, plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import Selection
from pqlab.studies.sidecar.analysis.cells import VARIANT, main_variants
from pqlab.studies.sidecar.exhibits import words
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.study import Figure, Table, exhibit
from pqlab.text.formatting import capitalised, estimate

_KEY = "sidecar-breakdown"
_PARTS = {
    "added_cryptography_ms": "Cryptography",
    "added_wrapper_calls_ms": "Wrapper calls",
    "added_proxying_ms": "Proxying",
    "added_elsewhere_ms": "Elsewhere",
    "added_mean_ms": "In all",
}
_MARKERS = {"tls_sidecar": "^", "pqc_sidecar": "o", "pqc_wrappers": "s"}
_DEFINITIONS = (
    "The first three parts are timed by the clock inside the two sidecars: the public-key algorithms, what "
    "calling a wrapper adds to those, and the sidecars' other work. “Elsewhere” is the remainder, such as "
    "sending, waking and the NRF's own variation."
)
_OVER_NATIVE = " Against native HTTPS, the time of the functions' own TLS is subtracted from it."
_NOTHING_TO_SPLIT = "The run has no sidecar that was timed by the clock beside a classical deployment."


@exhibit
def breakdown_table(run: SidecarRun) -> Table:
    """Tabulate what each sidecar adds to the mean request, in ms, in parts that add up.

    Args:
        run: A measured run of the sidecar study.
    """
    added = words.of_main_variants(run, "breakdown")
    added = added.sort_values(["connection", "over"], ascending=[False, True], ignore_index=True)
    what = "What the sidecars add to the mean request, by part (ms)."
    if added.empty:
        return Table.absent(_KEY, words.caption(run, what, added, intervals=None), _NOTHING_TO_SPLIT)

    leading = ["Connection", "Over", "Deployment"]
    columns = [("", heading) for heading in [*leading, *_PARTS.values()]]
    rows = []
    for cell in added.to_dict("records"):
        connection = cell["connection"].capitalize()
        names = [connection, words.DEPLOYMENTS[cell["over"]], words.DEPLOYMENTS[cell["deployment"]]]
        rows.append([*names, *(estimate(cell, part) for part in _PARTS)])
    return Table(_KEY, _caption(run, what, added, "Intervals"), columns, rows, added, len(leading))


@figure_exhibit(table="breakdown")
def breakdown_figure(run: SidecarRun, *, chosen: Selection) -> Figure:
    """Plot the parts of what each sidecar adds to the mean request, in ms, with a fresh handshake if there is one.

    Args:
        run: A measured run of the sidecar study.
    """
    variants = main_variants(chosen.suites_of(run.table("summary")))
    added = run.table("breakdown").merge(variants, on=VARIANT)
    if added.empty:
        caption = words.caption(run, "What the sidecars add, by part.", added, intervals=None)
        return Figure.absent(_KEY, caption, _NOTHING_TO_SPLIT)

    connection = "fresh" if (added["connection"] == "fresh").any() else "pooled"
    added = added[added["connection"] == connection]
    deployments = list(added["deployment"].unique())
    names = [words.DEPLOYMENTS[deployment] for deployment in deployments]
    palette = colours.palette(words.DEPLOYMENTS)
    parts = plots.stacked(added, _PARTS)
    grid = sns.catplot(
        parts.assign(part=parts["metric"].map(_PARTS), name=parts["deployment"].map(words.DEPLOYMENTS)),
        kind="point",
        **plots.INTERVALS,
        x="value",
        y="part",
        order=list(_PARTS.values()),
        hue="name",
        hue_order=names,
        palette=[palette[deployment] for deployment in deployments],
        markers=[_MARKERS[deployment] for deployment in deployments],
        dodge=0.5 if len(deployments) > 1 else False,
        linestyle="none",
        markersize=4,
        markerfacecolor="none",
        markeredgewidth=0.9,
        err_kws={"linewidth": plots.BAR_WIDTH_PT},
        col="over",
        col_wrap=plots.panels_a_row(added["over"].nunique(), narrowest_in=2.3),
    )
    for baseline, axes in grid.axes_dict.items():
        axes.set_title(capitalised(f"over {words.IN_A_SENTENCE[baseline]}"))
        axes.axvline(0, color="grey", linewidth=0.6, zorder=0.8)
    grid.set_axis_labels("Added to the mean request (ms)", "")
    what = f"What the sidecars add to the mean request {words.WHEN[connection]}, by part."
    return Figure(_KEY, _caption(run, what, added, "Bars"), plots.finish(grid.figure, panel_height_in=2.1))


def _caption(run: SidecarRun, what: str, added: pd.DataFrame, intervals: str) -> str:
    what = f"{what} {_DEFINITIONS}"
    if (added["over"] == "native").any():
        what += _OVER_NATIVE
    return words.caption(run, what, added, intervals=intervals)
