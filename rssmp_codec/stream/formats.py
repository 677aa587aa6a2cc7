"""Which decoder reads a segment, by its stream's format and profile."""

import numpy as np

from rssmp_codec.arrays import Floats
from rssmp_codec.container.header import Header
from rssmp_codec.container.segments import Segment
from rssmp_codec.decoder.payloads import Atoms, decode_payload, payload_atoms
from rssmp_codec.stream.places import place_of


def samples_of(header: Header, segment: Segment, span: range) -> Floats:
    """Those of a span of the segment's own frames, by channel."""
    if not segment.payload:
        return np.zeros((header.format.channels, len(span)), np.float32)
    place = place_of(header, segment.number, segment.start, segment.frames)
    if header.profile != "paper":
        return decode_payload(header.version, header.profile, segment.payload, place, span)
    from rssmp_codec.paper import decoder

    return decoder.decode(segment.payload, place)[:, span.start : span.stop]


def atoms_in(header: Header, segment: Segment) -> Atoms:
    place = place_of(header, segment.number, segment.start, segment.frames)
    if header.profile != "paper":
        return payload_atoms(header.version, header.profile, segment.payload, place)
    from rssmp_codec.paper import decoder

    return decoder.atoms(segment.payload, place)
