"""Hoque and Aydeger's testable claims, in our own words, each with the number that decides it.

A threshold that the paper does not state is what its wording would lead a reader to expect, and "up to X" means
within a quarter of X. The primary claims are those of the paper's abstract.
"""
