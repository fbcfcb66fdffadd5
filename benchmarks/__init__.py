"""pqlab's own speed. `make bench` runs these; `docs/reference/benchmarks.md` gives the method."""
