"""The registration study's tables, figures and sentences."""
