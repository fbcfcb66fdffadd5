"""The built-in studies, one folder each. `docs/method/architecture.md` says what each file of a folder holds."""

NAMES = ("handshakes", "network", "primitives", "sidecar", "registration", "harness", "load")
"""In the order of the paper's sections."""
