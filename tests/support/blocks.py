"""Simulated trials of two cells, with noise, stalls, drift and shifts between replicates."""

import numpy as np

from pqlab.analysis.pairing import Pairs

NOISE = 0.03
SHIFT = 0.03
DRIFT = 0.05


def simulated_pairs(rng, ratio, replicates, blocks, stall_share=0.1):
    """Both cells share each block's speed. With several replicates, each cell also shifts from one to the next."""
    shape = (2, replicates, blocks)
    logs = rng.normal(0, NOISE, shape) + rng.normal(0, DRIFT, shape[1:])
    if replicates > 1:
        logs += rng.normal(0, SHIFT, (2, replicates, 1))
    stalls = np.where(rng.random(shape) < stall_share, rng.uniform(1.5, 4, shape), 1)
    a, b = (np.exp(logs) * stalls).reshape(2, -1)
    return pairs_of(ratio * a, b, np.repeat(np.arange(1, replicates + 1), blocks))


def pairs_of(a, b, replicates=None, disturbed=()):
    """`disturbed` are the positions of the disturbed blocks."""
    replicates = np.ones(len(a), int) if replicates is None else np.asarray(replicates)
    is_undisturbed = ~np.isin(np.arange(len(a)), disturbed)
    return Pairs(np.asarray(a, float), np.asarray(b, float), replicates, is_undisturbed, len(disturbed))
