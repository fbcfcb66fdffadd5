"""Readers of other tools' benchmark output."""
