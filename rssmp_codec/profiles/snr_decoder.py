"""The snr profile's payload: a step, and each group's approximant of the signal itself."""

from collections.abc import Sequence
from typing import NamedTuple

from rssmp_codec.arrays import Floats
from rssmp_codec.bitstream.layers import code_approximant
from rssmp_codec.bitstream.payload import STEPS, Preamble, code_preamble, step_size
from rssmp_codec.bitstream.range_coder import Coder, Reader
from rssmp_codec.dictionary.layer import Approximant
from rssmp_codec.profiles.layered import assemble, list_atoms, setting_of
from rssmp_codec.profiles.segment import Atoms, Place


class Content(NamedTuple):
    preamble: Preamble
    step: int
    approximants: Sequence[Approximant]


def code_content(coder: Coder, given: Content | None, place: Place) -> Content:
    preamble = code_preamble(coder, given.preamble if given else None, place.channels)
    step = coder.uniform(given.step if given else 0, STEPS)
    setting = setting_of(place, "snr")
    approximants = [
        code_approximant(coder, given.approximants[i] if given else None, len(group), setting, None)
        for i, group in enumerate(preamble.groups(place.groups))
    ]
    return Content(preamble, step, approximants)


def decode(payload: bytes, place: Place) -> Floats:
    preamble, step, approximants = code_content(Reader(payload), None, place)
    groups = (each.synthesise(step_size(step), place.frames) for each in approximants)
    return assemble(groups, preamble, place)


def atoms(payload: bytes, place: Place) -> Atoms:
    return list_atoms(*code_content(Reader(payload), None, place), place)
