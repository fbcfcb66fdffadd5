"""Choosing the suites that fit a deployment's budget."""
