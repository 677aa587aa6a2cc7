"""What a stream asks of a profile's encoder for one segment, and what it gets back.

Samples are float32 of shape (channels, frames), C-ordered, finite, with full scale at 1.
The command line's help imports this, so it must not import numpy.
"""

from typing import Literal, NamedTuple

from rssmp_codec.workers import ONE_THREAD, Workers

Effort = Literal["fast", "normal", "best"]
Pursuit = Literal["rss", "coarse", "lomp", "step", "jump"]


class Search(NamedTuple):
    """The encoder's choices. A payload carries whichever of them its decoder needs."""

    effort: Effort = "normal"
    scales: tuple[int, ...] | None = None
    """Ascending window sizes; None leaves them to the profile."""
    pursuit: Pursuit = "rss"
    hold: int = 1
    subsample: int = 1
    grain: float = 0
    """The step to which the decoded samples will be rounded; 0 for floats."""
    workers: Workers = ONE_THREAD
    """Those that have no other segment to code. The payload does not depend on them."""


class Quality(NamedTuple):
    """The listening profile's constant quality, 0 to 10."""

    value: float


class ByteBudget(NamedTuple):
    """A payload of at most `most` bytes, and at least `least` unless the signal needs less.

    Where even the smallest payload is over `most`, that one is returned.
    """

    least: int
    most: int
    leeway: float = 0
    """The share by which either may be passed, where that saves a second try."""

    @property
    def widened(self) -> ByteBudget:
        return ByteBudget(
            round(self.least * (1 - self.leeway)), round(self.most * (1 + self.leeway))
        )


class ErrorBudget(NamedTuple):
    """A summed squared error of at most `most`, and at least `least` where one atom allows.

    Where even the finest payload is over `most`, that one is returned, or TargetError raised.
    """

    least: float
    most: float


Goal = Quality | ByteBudget | ErrorBudget


class CodedSegment(NamedTuple):
    payload: bytes
    atoms: int
