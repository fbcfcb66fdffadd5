"""The ways in which the registration study protects the calls between the core's functions."""

DEPLOYMENTS = ("plain", "native", "tls_sidecar", "pqc_sidecar")
"""In the order of the cells, and of the tables."""
WITH_SIDECARS = ("tls_sidecar", "pqc_sidecar")
