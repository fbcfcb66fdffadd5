"""The load study's tables, figures and sentences."""
