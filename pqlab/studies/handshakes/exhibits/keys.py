"""The keys of exhibits that show a metric of the caller's choice."""


def with_metric(name: str, metric: str) -> str:
    """Add a metric to a key, as in `heatmap-latency-p99-ms`. Mean latency is just `latency`."""
    if metric == "latency_ms":
        return f"{name}-latency"
    return f"{name}-{metric.replace('_', '-')}"
