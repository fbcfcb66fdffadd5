"""The primitives study's tables, figures and sentences."""
