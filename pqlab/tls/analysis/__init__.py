"""Statistics of TLS trials. DataFrames go in and DataFrames come out."""
