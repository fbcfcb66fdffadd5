"""The network study's tables, figures and sentences."""
