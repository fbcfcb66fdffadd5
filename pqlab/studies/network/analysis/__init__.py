"""The network study's statistics. DataFrames go in and DataFrames come out."""
