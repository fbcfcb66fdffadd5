"""The tables that stand for Faval's Figure 5 and for their Figures 10 to 12."""

import pandas as pd

from pqlab.studies.sidecar.analysis.cells import CONNECTIONS, PAPERS_SUITE
from pqlab.studies.sidecar.exhibits import words
from pqlab.studies.sidecar.published import PublishedSidecar
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import MISSING, estimate, number, paragraph

_SERIES = {"request": "Request to the NRF", "proxies": "In the two sidecars", "overall": "All pairs"}
_PUBLISHED_SERIES = {"request": "sbi_median", "proxies": "container_median", "overall": "overall_median"}


@exhibit
def series_table(run: SidecarRun, published: PublishedSidecar) -> Table:
    """Tabulate the three series of Faval's Figure 5 in ms: a request, its time in the sidecars, and all pairs.

    Args:
        run: A measured run of the sidecar study.
        published: A paper's figures, such as `pqlab.load("faval2026")`.
    """
    ours = words.of_main_variants(run, "series").sort_values("connection", ascending=False, kind="stable")
    columns = [("", "Connection"), ("", "Deployment")]
    for name in _SERIES.values():
        columns += [(name, "Median"), (name, "IQR")]

    rows = []
    for (connection, deployment), cell in ours.groupby(["connection", "deployment"], sort=False):
        by_series = cell.set_index("series")
        row = [str(connection).capitalize(), words.DEPLOYMENTS[str(deployment)]]
        for series in _SERIES:
            row += [number(by_series.loc[series, "median_ms"]), number(by_series.loc[series, "iqr_ms"])]
        rows.append(row)
    rows += _published_rows(published)

    what = (
        "Three series in ms, over the repetitions. A repetition gives the median request to the NRF, a request's "
        "mean time in the two sidecars by the clock, and the median of the requests to all functions together. "
        "The other functions get only queries about something that they do not hold."
    )
    caption = paragraph(
        words.caption(run, what, ours, intervals=None),
        f"The last rows: {published.provenance()}",
        "They call the series “SBI Communication”, “Container Metrics” and “Overall Statistics”. Their second "
        "one has a value even without a proxy, so it may not be the same quantity as ours.",
        words.beside_published(run),
    )
    return Table("sidecar-series", caption, columns, rows, ours, text_columns=2)


@exhibit
def callers_table(run: SidecarRun) -> Table:
    """Tabulate each caller's latency to the NRF and its time in the sidecars, in ms, as Faval's Figures 10 to 12 do.

    Args:
        run: A measured run of the sidecar study.
    """
    callers = words.of_main_variants(run, "callers")
    connection = next(name for name in reversed(CONNECTIONS) if name in set(callers["connection"]))
    callers = callers[callers["connection"] == connection]

    columns = [("", "Caller")]
    rows = {caller: [caller.upper()] for caller in sorted(callers["caller"].unique())}
    for deployment, of_deployment in callers.groupby("deployment", sort=False):
        metrics = {"request_ms": "Request"}
        if deployment != "native":
            metrics["proxies_clock_ms"] = "In sidecars"
        columns += [(words.DEPLOYMENTS[str(deployment)], heading) for heading in metrics.values()]
        cell_of = {cell["caller"]: cell for cell in of_deployment.to_dict("records")}
        for caller, row in rows.items():
            row += [estimate(cell_of.get(caller, {}), metric) for metric in metrics]

    what = (
        f"Each caller's request to the NRF {words.WHEN[connection]} (ms), as the mean of its operations' medians. "
        "“In sidecars” is the mean time by the clock in the caller's own sidecar, plus that in the NRF's, which is "
        "timed for all callers together."
    )
    caption = words.caption(run, what, callers, intervals="Intervals")
    return Table("sidecar-callers", caption, columns, list(rows.values()), callers)


def _published_rows(published: PublishedSidecar) -> list[list[str]]:
    figures = published.table("printed")
    figures = figures[figures["ca"].isna() | (figures["ca"] == PAPERS_SUITE["ca"])]
    rows = []
    for deployment, of_deployment in figures.groupby("deployment", sort=False):
        values_ms = of_deployment.set_index("metric")["value_ms"]
        row = ["Published", words.DEPLOYMENTS[str(deployment)]]
        for metric in _PUBLISHED_SERIES.values():
            median_ms = values_ms.get(metric)
            row += [MISSING if pd.isna(median_ms) else words.printed(median_ms), MISSING]
        rows.append(row)
    return rows
