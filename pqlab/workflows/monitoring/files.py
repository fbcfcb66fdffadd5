"""Writing Prometheus's configuration and the dashboard, both or neither."""

import json
from pathlib import Path

import yaml

from pqlab.errors import PqlabError
from pqlab.folders import disk_errors, new_folder
from pqlab.workflows.monitoring.dashboard import dashboard
from pqlab.workflows.monitoring.panels import JOB
from pqlab.workflows.monitoring.targets import Target

_SCRAPE_INTERVAL_S = 2
"""Short, because an experiment's burst of traffic lasts only seconds."""


def write_files(folder: Path, targets: list[Target]) -> list[Path]:
    """Write `prometheus.yml` and `dashboard.json`, and return their paths in that order.

    Args:
        folder: One that does not exist, or is empty.
        targets: The sidecars to scrape.
    """
    # `new_folder` replaces an empty folder, which would leave the user's shell in one that is gone.
    if folder.resolve() == Path.cwd():
        raise PqlabError("--out is the current folder. Name a new one, such as --out monitoring.")
    texts = {
        "prometheus.yml": _prometheus_configuration(targets),
        "dashboard.json": json.dumps(dashboard(), indent=2) + "\n",
    }
    with new_folder(folder) as staging, disk_errors(folder):
        staging.mkdir()
        for name, text in texts.items():
            (staging / name).write_text(text, encoding="utf-8")
    return [folder / name for name in texts]


def _prometheus_configuration(targets: list[Target]) -> str:
    """Put every setting in the one job, so that it can be copied into another configuration."""
    job = {
        "job_name": JOB,
        "scrape_interval": f"{_SCRAPE_INTERVAL_S}s",
        "static_configs": [
            {"targets": [target.address], "labels": {"function": target.function}} for target in targets
        ],
    }
    return yaml.safe_dump({"scrape_configs": [job]}, sort_keys=False)
