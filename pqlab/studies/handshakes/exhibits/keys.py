"""The keys of exhibits whose arguments change what they show. The paper's own choice has the short key."""

from collections.abc import Sequence

from pqlab.results.base import Results
from pqlab.studies.handshakes.published import HOQUES_SET
from pqlab.tls.exhibits import labels


def with_metric(name: str, metric: str) -> str:
    """Add a metric to a key, as in `heatmap-latency-p99-ms`. Mean latency is just `latency`."""
    if metric == "latency_ms":
        return f"{name}-latency"
    return f"{name}-{metric.replace('_', '-')}"


def with_sets(name: str, sets: Sequence[Results]) -> str:
    """Add the name of each published set and import to a key, unless they are a run and then Hoque's tables."""
    published_names = [results.name if results.is_published else None for results in sets]
    if published_names == [None, HOQUES_SET]:
        return name
    key = name
    for results in sets:
        key = labels.keyed(results, key)
    return key
