"""Meets a bitrate or a size."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import IO, NamedTuple

import numpy as np

from rssmp_codec.container.segments import Segment, pack_stream
from rssmp_codec.encoder.goals import ByteBudget
from rssmp_codec.errors import TargetError
from rssmp_codec.stream.draft import Draft
from rssmp_codec.stream.options import HIGHEST_KBPS
from rssmp_codec.stream.passes import Outline, Passes
from rssmp_codec.stream.shares import shares, whole_parts


class Window(NamedTuple):
    """As fractions of the target: the promise, and what is aimed at in order to keep it."""

    least: float
    most: float
    aimed_least: float
    aimed_most: float


BITRATE_WINDOW = Window(0.95, 1.02, 0.955, 1.019)
SIZE_WINDOW = Window(0.96, 1, 0.965, 1)
LOWEST_LISTENING_KBPS = 3
"""For each channel."""

_ROUNDS = 12
_LEEWAY, _FEWEST_TO_AVERAGE = 0.04, 4
"""Among so many segments, small misses of the budgets mostly cancel."""


def byte_budgets(
    outlines: Sequence[Outline], numbers: Sequence[int], least: float, most: float
) -> dict[int, ByteBudget]:
    """Budgets for these segments that add up to the given ones."""
    curves = [survey.payload_bytes for n in numbers if (survey := outlines[n].survey)]
    fractions = shares(curves, (least + most) / 2) if curves else np.ones(len(numbers))
    lows = whole_parts(fractions, max(math.ceil(least), 0))
    highs = whole_parts(fractions, max(math.floor(most), 0))
    return {
        number: ByteBudget(min(low, high), high)
        for number, low, high in zip(numbers, lows, highs, strict=True)
    }


def _worst(budgets: dict[int, ByteBudget], draft: Draft, excess: float) -> dict[int, ByteBudget]:
    """The fewest whose return to their budgets takes off so many bytes, which may be negative."""
    sign, left, chosen = math.copysign(1, excess), abs(excess), {}
    misses = {n: sign * (draft.size(n) - (b.least + b.most) / 2) for n, b in budgets.items()}
    for number in sorted(misses, key=lambda n: -misses[n]):
        if left > 0 and not budgets[number].least <= draft.size(number) <= budgets[number].most:
            chosen[number], left = budgets[number], left - misses[number]
    return chosen


class _TooSmall(Exception):
    def __init__(self, needed: float, seconds: float) -> None:
        self.needed, self.seconds = needed, seconds


def meet_bitrate(passes: Passes, kbps: float, scratch: IO[bytes]) -> Draft:
    try:
        return _meet(passes, lambda seconds: kbps * 125 * seconds, scratch, is_limit=False)
    except _TooSmall as error:
        nearest = _rounded_up(error.needed / 125 / error.seconds)
    raise TargetError(f"{kbps:g} kb/s cannot be met; the nearest is --bitrate {nearest:g}")


def meet_size(passes: Passes, limit: int, tag_bytes: int, scratch: IO[bytes]) -> Draft:
    def bytes_for(seconds: float) -> float:
        return min(size - tag_bytes, HIGHEST_KBPS * 125 * max(seconds, 1))

    size = limit
    while True:
        try:
            draft = _meet(passes, bytes_for, scratch, is_limit=True)
        except _TooSmall as error:
            size = math.ceil(error.needed) + tag_bytes
            if not passes.several:
                continue  # The smallest payload grows with its budget, and one is soon tried.
        if size == limit:
            return draft
        tags = f", as tags and pictures take {tag_bytes}" if 10 * tag_bytes > limit else ""
        raise TargetError(f"{limit} bytes cannot be met{tags}; the nearest is --size {size}")


def _meet(
    passes: Passes, bytes_for: Callable[[float], float], scratch: IO[bytes], is_limit: bool
) -> Draft:
    """Segments keep to their budgets where they can, so one round is the rule.

    Those that cannot, as they need less or are at their smallest, are left as they are, and the
    others make up for them in another round.
    """
    header = passes.header
    outlines = passes.outlines(with_energy=False)
    draft = Draft(scratch).update(
        Segment(number, outline.start, outline.frames, 0, b"")
        for number, outline in enumerate(outlines)
    )
    sounding = [number for number, outline in enumerate(outlines) if not outline.silent]
    if not (sounding or is_limit):
        return draft
    seconds = (outlines[-1].start + outlines[-1].frames) / header.format.sample_rate
    target, window = bytes_for(seconds), SIZE_WINDOW if is_limit else BITRATE_WINDOW
    counts_all = is_limit or seconds >= 1
    lowest = LOWEST_LISTENING_KBPS * header.format.channels * 125 * seconds
    # Under a second, a limit's fixed cost may be more than that, which only coding can tell.
    has_floor = header.profile == "listen" and sounding and (seconds >= 1 or not is_limit)
    if has_floor and target < lowest:
        raise _TooSmall(lowest, seconds)

    def payloads(numbers: Iterable[int]) -> int:
        return sum(map(draft.size, numbers))

    def framing() -> int:
        """Under a second, the fixed cost comes on top of a bitrate."""
        whole = sum(map(len, pack_stream(header, b"", draft, passes.several)))
        return whole - payloads(sounding) if counts_all else 0

    # A packet's length and number of atoms will each take up to a byte or two more.
    growth = 2 * int(math.log(max(8 * target / (len(sounding) or 1), 1), 128))
    fixed = framing() + growth * len(sounding) * counts_all
    smallest: set[int] = set()
    largest: set[int] = set()
    free, coded = sounding, False
    size = fixed
    for _ in range(_ROUNDS if sounding else 0):
        taken = fixed + payloads(sounding) - payloads(free)
        budgets = byte_budgets(
            outlines, free, window.aimed_least * target - taken, window.aimed_most * target - taken
        )
        if coded:
            nearest = np.clip(size / target, window.aimed_least + 0.005, window.aimed_most - 0.005)
            budgets = _worst(budgets, draft, size - float(nearest) * target)
        elif len(sounding) >= _FEWEST_TO_AVERAGE:
            budgets = {n: budget._replace(leeway=_LEEWAY) for n, budget in budgets.items()}
        draft.update(passes.code(budgets.get))
        coded, fixed = True, framing()
        smallest |= {n for n, budget in budgets.items() if draft.size(n) > budget.widened.most}
        largest |= {n for n, budget in budgets.items() if draft.size(n) < budget.widened.least}
        size = fixed + payloads(sounding)
        stuck = smallest if size > window.most * target else largest
        free = [number for number in sounding if number not in stuck]
        if window.least * target <= size <= window.most * target or not free or not budgets:
            break
    if size > window.most * target and counts_all:
        raise _TooSmall(size, seconds)
    return draft


def _rounded_up(value: float) -> float:
    """To three figures."""
    unit = 10.0 ** (math.floor(math.log10(value) + 1e-9) - 2)
    return math.ceil(round(value / unit, 6)) * unit
