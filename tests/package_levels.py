"""What the package reads from a file's payloads, in the order of the conformance files."""

import io
from typing import NamedTuple

import numpy as np

from rssmp_codec.container.stream_reader import StreamReader
from rssmp_codec.decoder.payloads import records_of
from rssmp_codec.paper import payload as atom_list
from rssmp_codec.stream.places import place_of
from rssmp_codec.syntax.trace import LEVELS
from tests.reference import container


class Parsed(NamedTuple):
    levels: list
    blocks: list = ()
    """The records of atoms' levels: each has its channel, its start and its levels."""
    sequence: object = None

    @property
    def layers(self):
        """Of the first channel. Each goes back in time."""
        starts = [block.second for block in self.blocks if block.first == self.blocks[0].first]
        return 1 + int(np.sum(np.diff(starts) < 0))


def plain_place(place):
    """As the plain decoders take it."""
    groups = tuple(tuple(int(channel) for channel in row if channel >= 0) for row in place.groups)
    return container.Place(place.sample_rate, groups, place.seed, 2, *place[2:5])


def parse_layered(version, profile, payload, place):
    records = records_of(version, profile, payload, place, LEVELS)
    return Parsed([each.values for each in records], [each for each in records if each.first >= 0])


def parse(data):
    """A `Parsed` for each segment that has a payload."""
    segments = []
    for header, segment, _ in StreamReader(io.BytesIO(data)).sound_segments():
        place = place_of(header, segment.number, segment.start, segment.frames)
        if segment.payload and header.profile == "paper":
            about = place.channels, place.frames, place.seed, place.number
            read = atom_list.read(segment.payload, *about)
            segments.append(Parsed([read.atoms.weight], sequence=read.sequence))
        elif segment.payload:
            segments.append(parse_layered(header.version, header.profile, segment.payload, place))
    return segments


def flatten(levels):
    return np.concatenate([each.ravel() for each in levels]).astype(np.int64)


def levels_of(data):
    return flatten(each for segment in parse(data) for each in segment.levels)
