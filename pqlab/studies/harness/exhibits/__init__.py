"""The harness study's tables, figures and sentences."""
