"""What the studies with sidecars share: the sidecar's jobs, its certificates and its suites."""
