"""The claims about primitives, in our own words, with a file for each paper.

The primary claims are those of the papers' abstracts.
"""
