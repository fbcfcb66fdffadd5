"""The sidecar study's deployments, in the order of the tables."""

CLASSICAL_DEPLOYMENTS = ("native", "tls_sidecar")
POST_QUANTUM_DEPLOYMENTS = ("pqc_sidecar", "pqc_wrappers")
DEPLOYMENTS = (*CLASSICAL_DEPLOYMENTS, *POST_QUANTUM_DEPLOYMENTS)
