"""The network study's tables, by subject."""
