"""The sidecar study's tables, figures and sentences."""
