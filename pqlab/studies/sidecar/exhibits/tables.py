"""Tables of the sidecar study."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits.table import Table
from pqlab.results.base import Results
from pqlab.studies.sidecar.analysis import CELL, VARIANT
from pqlab.studies.sidecar.exhibits import words
from pqlab.study import exhibit
from pqlab.text.formatting import MISSING, estimate, number

_PARTS = {
    "client_sidecar": "Client sidecars",
    "server_sidecar": "NRF's sidecar",
    "nrf": "NRF",
    "mongodb": "MongoDB",
}
_PUBLISHED = {
    "median_ms": "Median request",
    "amf_nrf_ms": "AMF to NRF",
    "client_proxy_ms": "Client proxy",
    "server_proxy_ms": "Server proxy",
}
_LEADING = [("", "Connection"), ("", "Deployment")]


@exhibit
def latency_table(run: Results) -> Table:
    cells = _by_connection(words.as_run(run).table("summary"))
    headings = ["Median (ms)", "IQR (ms)", "CV (%)", "Mean (ms)"]
    columns = [*_LEADING, *(("Over the repetitions' medians", it) for it in headings)]
    columns += [
        ("Proxy time (ms)", "Client"),
        ("Proxy time (ms)", "Server"),
        ("", "TLS bytes"),
        ("", "Failed"),
    ]
    rows = [
        [
            *leading,
            *(number(cell[name]) for name in ("median_ms", "iqr_ms", "cv_percent")),
            *(estimate(cell, name) for name in ("mean_of_medians_ms", "client_proxy_ms", "server_proxy_ms")),
            number(cell["tls_bytes_per_request"]),
            f"{cell['attempted'] - cell['completed']:,}",
        ]
        for leading, cell in _rows(cells)
    ]
    what = (
        "Latency of register, discover and heartbeat requests to the NRF. "
        f"{words.PROXY_TIME} TLS bytes are those between the sidecars, both ways, per request."
    )
    return Table("sidecar-latency", words.caption(run, what, cells), columns, rows, cells, len(_LEADING))


@exhibit
def overhead_table(run: Results) -> Table:
    added, key = words.as_run(run).table("overhead"), "sidecar-overhead"
    what = "What the sidecars add to the median request (ms): the mean of the differences within repetitions."
    if added.empty:
        return Table.absent(
            key, words.caption(run, what, added, ""), "The run has no two deployments to compare."
        )
    baselines = list(added["over"].unique())
    texts = {
        (*(row[it] for it in CELL), row["over"]): estimate(row, "added_ms")
        for row in added.to_dict("records")
    }
    rows = [
        [*leading, *(texts.get((*(cell[it] for it in CELL), over), MISSING) for over in baselines)]
        for leading, cell in _rows(_by_connection(added[CELL].drop_duplicates()))
    ]
    columns = [*_LEADING, *(("", f"Over {words.IN_A_SENTENCE[over]}") for over in baselines)]
    return Table(key, words.caption(run, what, added), columns, rows, added, len(_LEADING))


@exhibit
def ca_table(run: Results, published: Results) -> Table:
    """Faval's Table III, with theirs beside it."""
    levels, key = _by_connection(words.as_run(run).table("ca_levels")), "sidecar-ca"
    what = "The PQC sidecar under each CA (ms). “Added” is the mean change from the first CA, within repetitions."
    if levels.empty:
        return Table.absent(key, words.caption(run, what, levels, ""), "The run has no PQC sidecar.")
    rows = [
        [*leading, estimate(cell, "server_proxy_ms"), number(cell["median_ms"]), estimate(cell, "added_ms")]
        for leading, cell in _rows(levels.assign(deployment="pqc_sidecar"))
    ]
    theirs = published.table("summary").query("deployment == 'pqc_sidecar'")
    rows += [
        ["Published", f"PQC sidecar, CA {ca}", words.printed(proxy_ms), words.printed(median_ms), MISSING]
        for ca, proxy_ms, median_ms in theirs[["ca", "server_proxy_ms", "median_ms"]].itertuples(index=False)
    ]
    columns = [*_LEADING, *(("", heading) for heading in ("Server proxy time", "Median request", "Added"))]
    caption = f"{words.caption(run, what, levels)} The last rows: {published.provenance()}"
    data = pd.concat([levels, theirs[theirs.columns.intersection(levels.columns)]], ignore_index=True)
    return Table(key, caption, columns, rows, data, len(_LEADING))


@exhibit
def resources_table(run: Results) -> Table:
    used = words.of_main_variants(words.as_run(run), "resources")
    parts = [part for part in _PARTS if part in set(used["part"])]
    what = (
        "CPU time per request, CPU use as a share of one core, and peak resident memory. The client sidecars' CPU "
        "is that of all together, and their memory that of one. Intervals are in the table `resources`."
    )
    key, caption = "sidecar-resources", words.caption(run, what, used, "")
    if not parts:
        return Table.absent(key, caption, "The run has no sidecar, and pqlab did not start the core.")
    metrics = {"cpu_ms_per_request": "ms", "cpu_percent": "%", "peak_memory_mb": "MB"}
    found = {(*(row[it] for it in CELL), row["part"]): row for row in used.to_dict("records")}
    rows = [
        [*leading]
        + [
            number(found.get((*(cell[it] for it in CELL), part), {}).get(metric, math.nan))
            for part in parts
            for metric in metrics
        ]
        for leading, cell in _rows(_by_connection(used[CELL].drop_duplicates()))
    ]
    columns = [*_LEADING, *((_PARTS[part], unit) for part in parts for unit in metrics.values())]
    return Table(key, caption, columns, rows, used, len(_LEADING))


@exhibit
def published_table(run: Results, published: Results) -> Table:
    ours = words.of_main_variants(words.as_run(run), "summary")
    theirs = words.of_main_variants(published, "summary")
    connections = list(ours["connection"].unique())
    rows = []
    for printed in theirs.to_dict("records"):
        own = ours[ours["deployment"] == printed["deployment"]].set_index("connection")
        for metric, name in _PUBLISHED.items():
            if not pd.isna(printed[metric]):
                measured = [number(own[metric].get(it, math.nan)) for it in connections]
                rows.append(
                    [
                        words.DEPLOYMENTS[printed["deployment"]],
                        name,
                        words.printed(printed[metric]),
                        *measured,
                    ]
                )
    columns = [("", "Deployment"), ("", "Measure (ms)"), ("", "Published")]
    columns += [("This run", it.capitalize()) for it in connections]
    what = (
        f"The published figures beside this run's. {published.provenance()} Their proxies call REST wrappers "
        "and are timed by the clock, where ours speak TLS and are timed by their CPU use."
    )
    data = pd.concat([theirs, ours], ignore_index=True)[[*CELL, *_PUBLISHED, "source", "path"]]
    return Table("sidecar-published", words.caption(run, what, ours, ""), columns, rows, data, 2)


def _by_connection(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.sort_values("connection", ascending=False, kind="stable", ignore_index=True)


def _rows(cells: pd.DataFrame) -> list[tuple[list[str], Mapping[str, Any]]]:
    names = words.variant_names(cells[VARIANT])
    return [
        ([cell["connection"].capitalize(), name], cell)
        for name, cell in zip(names, cells.to_dict("records"), strict=True)
    ]
