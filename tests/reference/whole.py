"""The plain decoders joined up: a file's audio, and every level in it."""

from functools import partial
from unittest import mock

import numpy as np

from . import container, layers, listen, paper
from .basics import RangeReader


def decode_paper(reader, place):
    """`paper.decode` gives only samples, so its levels are noted as it reads them."""
    levels, read_levels = [], paper.read_levels

    def noting(*arguments):
        levels.append(read_levels(*arguments))
        return levels[-1]

    with mock.patch.object(paper, "read_levels", noting):
        return paper.decode(reader, place), levels


PROFILES = {"listen": listen.decode, "snr": layers.decode, "paper": decode_paper}


def decode(data):
    levels = [np.zeros(0, np.int64)]

    def segment(profile, payload, place):
        samples, more = PROFILES[profile](RangeReader(payload), place)
        levels.extend(more)
        return samples

    audio = container.decode(data, {name: partial(segment, name) for name in PROFILES})
    return audio, np.concatenate(levels)
