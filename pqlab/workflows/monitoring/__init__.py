"""`pqlab sidecar monitoring`: the files with which Prometheus and Grafana watch a set of sidecars."""
