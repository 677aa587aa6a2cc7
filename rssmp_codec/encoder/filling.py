"""Chooses how far up a block noise is to stand in for the atoms that are dropped, and how loud."""

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.masking import GUIDE_ZERO
from rssmp_codec.native.kernels import kernel
from rssmp_codec.native.maths import clip, f32, rough_log2
from rssmp_codec.syntax.layers import DAMPINGS, TOPS, UNDAMPED, bins_below

USUAL_EXCESS = (0.5, 1.5)
"""In doublings: by how much the envelope's promise passes the real power, when all is well.
A pair's second axis is filled more generously, as what it loses narrows the image."""
TOLERANCE, DOUBT = 1.2, 32
"""A damping stays while it is off by less than this, plus DOUBT over the bins that tell."""


@kernel
def choose_fill(
    weights: Floats, guides: Ints, used: int, faintest: float, axis: int, former: Ints, fill: Ints
) -> None:
    """Up to the highest part that has anything worth standing in for.

    The envelope is blurred in time and knows only channels. So it promises far too much just
    before an onset, and may do so for a pair's second axis.
    """
    chosen = bins = told = 0
    excess = found = 0.0
    for top in range(1, len(TOPS)):
        low, power = bins_below(top - 1, used), f32(0)
        part = weights[low : bins_below(top, used)]
        for k in range(len(part)):
            power += part[k] * part[k]
        promise = (guides[low + len(part) // 2] - GUIDE_ZERO) / 8
        if len(part) and power < len(part):
            excess += len(part) * (min(promise, 0) - rough_log2(f32(power / len(part) + 1e-12)))
            bins += len(part)
        if power > faintest * len(part) * (0.25 if top <= former[0] else 1):
            chosen, found, told = top, excess, bins
    wanted, damping = found / max(told, 1) - USUAL_EXCESS[axis] + UNDAMPED, former[1]
    if not former[0] or abs(wanted - damping) > TOLERANCE + DOUBT / (told + 4):
        damping = int(clip(wanted + 0.5, 0, DAMPINGS + 1))
    fill[0], fill[1] = chosen * (damping <= DAMPINGS), min(damping, DAMPINGS - 1)
