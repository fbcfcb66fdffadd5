"""The handshake study's statistics. DataFrames go in and DataFrames come out."""
