"""The layers of a small network in floating point, for 16 cases side by side."""

from rssmp_codec.arrays import Floats
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import LANES, Lanes, greatest, has_few_registers, load, splat, store


@inline
def four_sums(weights: Floats, inputs: Floats, unit: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Of the units from this one on. Those that the caller drops are not worked out."""
    count = weights.shape[1] - 1
    first, second = weights[unit], weights[unit + 1]
    third, fourth = weights[unit + 2], weights[unit + 3]
    a, b = splat(first[count]), splat(second[count])
    c, d = splat(third[count]), splat(fourth[count])
    for n in range(count):
        values = load(inputs, n * LANES)
        a, b = a + values * first[n], b + values * second[n]
        c, d = c + values * third[n], d + values * fourth[n]
    return a, b, c, d


@kernel
def dense(weights: Floats, inputs: Floats, lowest: float, outputs: Floats) -> None:
    """A vector for each input and output. Rows of weights come in fours, and end in a bias."""
    for unit in range(0, len(weights), 4):
        a, b, c, d = four_sums(weights, inputs, unit)
        if has_few_registers():  # Two at a time then fit in them.
            _, _, c, d = four_sums(weights, inputs, unit)
        for n, sums in (unit, a), (unit + 1, b), (unit + 2, c), (unit + 3, d):
            store(outputs, n * LANES, greatest(sums, lowest))
