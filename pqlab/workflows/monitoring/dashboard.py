"""The panels laid out as a dashboard, in Grafana's JSON model. docs/how-to/sidecar-dashboard.json is a copy."""

from typing import Any

from pqlab.workflows.monitoring.panels import GRAPHS, JOB, STATUS, Panel

Json = dict[str, Any]

_SCHEMA_VERSION = 39
_DATA_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
# Sizes are in the cells of Grafana's grid.
_FULL_WIDTH = 24
_GRAPHS_IN_A_ROW = 3
_GRAPH_WIDTH = _FULL_WIDTH // _GRAPHS_IN_A_ROW
_GRAPH_HEIGHT = 8
_STATUS_HEIGHT = 4


def dashboard() -> Json:
    """Build the dashboard. It asks Prometheus which sidecars there are, so it is the same for any set."""
    graphs = [_graph(panel, place) for place, panel in enumerate(GRAPHS)]
    panels = [_status(), *graphs]
    return {
        "uid": JOB,
        "title": "pqlab sidecars",
        "schemaVersion": _SCHEMA_VERSION,
        "time": {"from": "now-15m", "to": "now"},
        "refresh": "5s",
        "annotations": {"list": []},
        "templating": {"list": [_data_source_menu(), _function_menu()]},
        "panels": [{"id": number, **panel} for number, panel in enumerate(panels, start=1)],
    }


def _data_source_menu() -> Json:
    return {"type": "datasource", "name": "datasource", "label": "Prometheus", "query": "prometheus"}


def _function_menu() -> Json:
    return {
        "type": "query",
        "name": "function",
        "label": "Function",
        "datasource": _DATA_SOURCE,
        "query": f'label_values(up{{job="{JOB}"}}, function)',
        "refresh": 2,  # Whenever the time range changes.
        "multi": True,
        "includeAll": True,
        "allValue": ".*",
        "current": {"text": "All", "value": "$__all"},
    }


def _status() -> Json:
    words = {"0": {"text": "Down", "color": "red"}, "1": {"text": "Up", "color": "green"}}
    return {
        "type": "stat",
        "title": STATUS.title,
        "description": STATUS.description,
        "gridPos": {"x": 0, "y": 0, "w": _FULL_WIDTH, "h": _STATUS_HEIGHT},
        "datasource": _DATA_SOURCE,
        "targets": [_query(STATUS, is_instant=True)],
        "fieldConfig": {"defaults": {"mappings": [{"type": "value", "options": words}]}, "overrides": []},
        "options": {
            "reduceOptions": {"calcs": ["lastNotNull"]},
            "textMode": "value_and_name",
            "colorMode": "background",
            "graphMode": "none",
            # The rest are Grafana's defaults, which its schema requires.
            "justifyMode": "auto",
            "orientation": "auto",
            "wideLayout": True,
            "showPercentChange": False,
            "percentChangeColorMode": "standard",
        },
    }


def _graph(panel: Panel, place: int) -> Json:
    row, column = divmod(place, _GRAPHS_IN_A_ROW)
    left = column * _GRAPH_WIDTH
    top = _STATUS_HEIGHT + row * _GRAPH_HEIGHT
    return {
        "type": "timeseries",
        "title": panel.title,
        "description": panel.description,
        "gridPos": {"x": left, "y": top, "w": _GRAPH_WIDTH, "h": _GRAPH_HEIGHT},
        "datasource": _DATA_SOURCE,
        "targets": [_query(panel, is_instant=False)],
        "fieldConfig": {"defaults": {"unit": panel.unit, "min": 0}, "overrides": []},
    }


def _query(panel: Panel, *, is_instant: bool) -> Json:
    return {
        "refId": "A",
        "expr": panel.query,
        "legendFormat": panel.legend,
        "instant": is_instant,
        "range": not is_instant,
    }
