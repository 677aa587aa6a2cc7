"""The slopes with which neighbouring MDCT blocks overlap."""

from functools import cache
from typing import Literal

import numpy as np

from rssmp_codec.arrays import Floats

Window = Literal["sine", "kbd"]

KBD_ALPHA = 2.5


@cache
def slope(window: Window, width: int) -> Floats:
    """The rising half of a window of `2 * width` samples. Its square and its mirror's sum to 1."""
    if window == "sine":
        rising = np.sin(np.pi / 2 * (np.arange(width) + 0.5) / width)
    else:
        area = np.cumsum(np.kaiser(width + 1, np.pi * KBD_ALPHA))
        rising = np.sqrt(area[:-1] / area[-1])
    return rising.astype(np.float32)


@cache
def slope_table(window: Window, widest: int) -> Floats:
    """Every slope up to `widest`, for compiled code: that of width w is `table[w : 2 * w]`."""
    widths = (1 << power for power in range(widest.bit_length()))
    return np.concatenate([np.zeros(1, np.float32), *(slope(window, width) for width in widths)])
