"""What the encoder and the decoder both tell a profile."""

from rssmp_codec.bitstream.header import Header
from rssmp_codec.bitstream.speakers import channel_groups
from rssmp_codec.profiles.segment import Place


def place_of(header: Header, number: int, start: int, frames: int) -> Place:
    groups = channel_groups(header.format)
    return Place(
        header.format.sample_rate, groups, header.seed, header.model, number, start, frames
    )
