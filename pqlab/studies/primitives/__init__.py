"""The primitives study: each algorithm's operations by themselves, on each host."""
