"""The syntax of the settings that turn an envelope into the shape of the coding noise."""

from typing import NamedTuple

import numpy as np

from rssmp_codec.bitstream.range_coder import Coder

KNOTS = np.array([0, 200, 500, 1100, 2300, 4700, 9000, 15000, 24000])
"""In Hz: the corners of the two curves."""
CODES = 64


class Masking(NamedTuple):
    """Every number is under CODES. Shares are in 64ths."""

    slow_share: int
    """How far the noise follows the envelope's slow course."""
    fast_share: int
    """How far it follows what is faster."""
    overall_share: int
    """How far it follows the mean of all bands, from -32."""
    side_share: int
    """How far it follows the slow difference within a pair."""
    band_blur: int
    offsets: list[int]
    """Added at each knot, in thirds of a doubling."""
    floors: list[int]
    """Below these, in doublings under 1, the envelope no longer lowers the noise."""


def code_masking(coder: Coder, given: Masking | None) -> Masking:
    count = len(Masking._fields) - 2 + 2 * len(KNOTS)
    values = np.hstack(list(given)) if given else np.zeros(count)
    shares, curves = np.split(coder.uniforms(values, np.full(count, CODES)), [-2 * len(KNOTS)])
    return Masking._make([*shares.tolist(), *curves.reshape(2, -1).tolist()])
