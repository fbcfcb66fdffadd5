"""The statistics of the registration study. DataFrames go in, and DataFrames come out."""
