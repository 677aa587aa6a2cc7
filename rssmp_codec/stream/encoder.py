"""From a source to the bytes of a stream."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import IO, BinaryIO, NamedTuple, cast

from rssmp_codec.container.header import Header, SampleFormat
from rssmp_codec.container.segments import Segment, pack_stream
from rssmp_codec.container.stream_reader import StreamReader
from rssmp_codec.encoder.goals import Quality, Search
from rssmp_codec.stream.bitrate_control import meet_bitrate, meet_size
from rssmp_codec.stream.info import Info
from rssmp_codec.stream.options import Options
from rssmp_codec.stream.passes import Passes
from rssmp_codec.stream.progress import Progress
from rssmp_codec.stream.samples import bits_of, is_float
from rssmp_codec.stream.snr_control import meet_snr
from rssmp_codec.stream.source import Source
from rssmp_codec.workers import Workers

_SCRATCH_IN_MEMORY = 1 << 24


class Encoded(NamedTuple):
    info: Info
    snr: float | None
    """Of the decoded file, where it was verified."""


def _search(options: Options, sample_format: SampleFormat) -> Search:
    grain = 0 if is_float(sample_format) else 2.0 ** (1 - bits_of(sample_format))
    scales = options.scales and tuple(sorted(set(options.scales)))
    pursuit = options.pursuit or "rss"
    return Search(options.effort, scales, pursuit, options.hold or 1, options.subsample or 1, grain)


def _segments(
    passes: Passes, options: Options, tag_bytes: int, scratch: Callable[[], IO[bytes]]
) -> Iterable[Segment]:
    if options.bitrate is not None:
        return meet_bitrate(passes, options.bitrate, scratch())
    if options.size is not None:
        return meet_size(passes, int(options.size), tag_bytes, scratch())
    if options.takes_one_pass:
        return passes.code(lambda _: Quality(options.chosen_quality))
    return meet_snr(passes, options.chosen_snr, scratch())


def write_stream(
    source: Source,
    file: BinaryIO,
    options: Options,
    workers: Workers,
    progress: Progress,
    verify: bool,
    record: bytes = b"",
) -> Encoded:
    """With `verify`, nothing is written until the real decoder has read all of it.

    `record` is a packet to go before the tags.
    """
    source.format.check()
    header = Header(source.format, options.chosen_profile, options.seed)
    tag_packets = record + source.tags.packets()
    passes = Passes(
        source, header, _search(options, source.format.sample_format), workers, progress
    )
    info = Info(header, source.tags, tag_bytes=len(tag_packets))

    def counted(segments: Iterable[Segment]) -> Iterator[Segment]:
        for segment in segments:
            info.count(segment)
            yield segment

    def scratch() -> IO[bytes]:
        from tempfile import SpooledTemporaryFile

        return stack.enter_context(SpooledTemporaryFile(_SCRATCH_IN_MEMORY))

    with ExitStack() as stack:
        target = cast(BinaryIO, scratch()) if verify else file
        segments = counted(_segments(passes, options, len(tag_packets), scratch))
        for data in pack_stream(header, tag_packets, segments, passes.several):
            target.write(data)
            target.flush()
            info.bytes += len(data)
        if not verify:
            return Encoded(info, None)
        from rssmp_codec.stream.decoder import EVERYTHING, select

        target.seek(0)
        difference = passes.measure(select(StreamReader(target).events(), EVERYTHING, False))
        target.seek(0)
        shutil.copyfileobj(target, file)
        return Encoded(info, difference.snr)
