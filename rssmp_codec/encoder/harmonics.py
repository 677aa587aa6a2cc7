"""Finds the distance at which a row's magnitudes repeat, as those of harmonics do."""

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.encoder.appraisal import sides
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    least,
    load,
    splat,
    store,
    to_floats,
    total,
    where,
)
from rssmp_codec.native.maths import f32, rough_log2
from rssmp_codec.native.memory import Memory, empty, mark, release, zeros
from rssmp_codec.syntax.contexts import MARGIN, ONE, SHORTEST_PERIOD
from rssmp_codec.syntax.layers import PERIODS

MOST_BINS, SMOOTHING = 1024, 12
NEW_EVIDENCE, FORMER_EVIDENCE = 20.0, 7.0
"""What makes a period worth its bits: its squared correlation, times the bins that tell."""


@inline
def _correlations(values: Floats, later: Floats) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """At 64 lags. Going a vector at a time lets each load serve four sums."""
    a = b = c = d = splat(f32(0))
    for first in range(LANES):
        w, x, y = load(later, first), load(later, first + LANES), load(later, first + 2 * LANES)
        for k in range(first, len(values), LANES):
            z, value = load(later, k + 3 * LANES), values[k]
            a, b, c, d = a + w * value, b + x * value, c + y * value, d + z * value
            w, x, y = x, y, z
    return a, b, c, d


@kernel
def choose_period(memory: Memory, magnitudes: Ints, count: int, former: int) -> int:
    """Of a context's row, whose first so many are coded. 0 for none."""
    if count // 2 <= SHORTEST_PERIOD:
        return 0
    marked, count = mark(memory), min(count, MOST_BINS)
    lags = min(count // 2 - SHORTEST_PERIOD + 4 * LANES - 1 & -4 * LANES, PERIODS)
    logs = empty(memory, count + 3 * MARGIN, np.float32)
    ripples = zeros(memory, count + SHORTEST_PERIOD + PERIODS + LANES, np.float32)
    powers = atoms = splat(f32(0))
    for k in range(LANES, count + MARGIN + 2 * LANES - 1, LANES):
        store(logs, k, rough_log2(to_floats(load(magnitudes, k) + ONE) * (1 / ONE)))
    for k in range(MARGIN, MARGIN + count, LANES):
        own = load(logs, k)
        ripple = own - (own + sides(logs, k, 1, SMOOTHING)) * (1 / (2 * SMOOTHING + 1))
        store(ripples, k - MARGIN, ripple)
        powers, atoms = powers + ripple * ripple, atoms + least(own, 1)
    products = empty(memory, PERIODS, np.float32)
    for lag in range(0, lags, 4 * LANES):
        later = ripples[SHORTEST_PERIOD + lag :]
        for n, sums in enumerate(_correlations(ripples[: count - SHORTEST_PERIOD - lag], later)):
            store(products, lag + n * LANES, where(sums > 0, sums * sums, f32(0)))
    scale = min(count, 3 * total(atoms)) / (total(powers) * total(powers) + 1e-9)
    period, most = 0, 0.0
    for lag in range(lags):
        cost = FORMER_EVIDENCE if SHORTEST_PERIOD + lag == former else NEW_EVIDENCE
        if products[lag] * scale - cost > most:
            period, most = SHORTEST_PERIOD + lag, products[lag] * scale - cost
    release(memory, marked)
    return period
