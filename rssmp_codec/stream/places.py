"""What a payload's encoder and decoder are both told of its stream."""

from rssmp_codec.container.header import Header
from rssmp_codec.container.speakers import channel_groups
from rssmp_codec.syntax.place import Place, groups_array


def place_of(header: Header, number: int, start: int, frames: int) -> Place:
    groups = groups_array(channel_groups(header.format))
    return Place(header.format.sample_rate, header.seed, number, start, frames, groups)
