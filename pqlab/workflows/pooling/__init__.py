"""`pqlab pool`: joins runs of one set-up into a new run, of which they are the replicates."""
