"""Zip archives of runs, which `pqlab pack` writes.

SHA256SUMS     a checksum of every other file, as `sha256sum` writes them
README.md      what the archive holds, and how to open it
manual/        pqlab's manual, with the data dictionary
NAME/          a run, as `store/format.py` lays it out

`x.zip/NAME` is the place of one run. `places.py` finds where the files of such a place can be read.
"""
