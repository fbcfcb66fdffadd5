# Your paper's title, its authors, and any sections of your own. docs/how-to/your-own-paper.md explains them.
title: What Post-Quantum Cryptography Costs in 5G

# authors:
#   - name: YOUR NAME
#     affiliation: YOUR INSTITUTE
#     email: YOUR ADDRESS

# sections:
#   - file: motivation.typ   # a Typst file in this folder
#     after: introduction    # or background, method, results, claims, discussion or conclusion
