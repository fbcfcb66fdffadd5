"""Runs, imports and published sets as named tables. This joins the store to the analysis."""
