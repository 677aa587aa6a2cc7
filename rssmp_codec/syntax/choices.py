"""Side information: small numbers, each under one of the model's tables."""

from rssmp_codec.arrays import Ints
from rssmp_codec.errors import DamagedError
from rssmp_codec.native.kernels import kernel
from rssmp_codec.syntax.coder import Coder, symbol
from rssmp_codec.syntax.trace import CHOICE, note

ALPHABET = 32

# Where each kind's tables start.
SIZES = 0
FALLS = SIZES + 13 * 6
TOPS = FALLS + 13 * 6
FILLS = TOPS + 3 * 24
SOURCES = FILLS + 24
LAGS = SOURCES + 3
GAINS = LAGS + 2
TURNS = GAINS + 5 * 5
RATIOS = TURNS + 2
LOUDNESS = RATIOS + 16
DAMPINGS = LOUDNESS + 2
PERIODS = DAMPINGS + 2 * 12
FINE_TURNS = PERIODS + 2 * 3
CONTEXTS = FINE_TURNS + 2


@kernel
def choose(coder: Coder, choices: Ints, context: int, value: int, size: int) -> int:
    """A value that must be below `size`."""
    value = symbol(coder, value, choices[context])
    if value >= size:
        raise DamagedError("a field is out of range")
    note(coder.trace, CHOICE, context, value, coder.trace[:0])
    return value
