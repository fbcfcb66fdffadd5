"""Keeping runs: listing them, adding notes, and packing them into an archive."""
