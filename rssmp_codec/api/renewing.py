"""Brings a coded file up to date when its source or the request has changed."""

import hashlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from rssmp_codec.api import files
from rssmp_codec.api.encoding import check_encoding_target, prepared, sound_source
from rssmp_codec.api.inspection import info, replace_spans
from rssmp_codec.api.updating import Request, Updated
from rssmp_codec.arrays import Array
from rssmp_codec.container.packets import Scanner
from rssmp_codec.container.record import DIGEST_BYTES, UNKNOWN, Provenance, digest, ending_of
from rssmp_codec.container.stream_reader import StreamReader
from rssmp_codec.errors import DamagedError
from rssmp_codec.stream.bitrate_control import SIZE_WINDOW
from rssmp_codec.stream.encoder import write_stream
from rssmp_codec.stream.info import read_info
from rssmp_codec.stream.progress import Progress
from rssmp_codec.stream.source import Source
from rssmp_codec.workers import Jobs, Workers


class _Listener:
    """Takes the digest of a source's samples during the first pass that is made anyway."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._digest = UNKNOWN

    def blocks(self) -> Iterator[Array]:
        running = hashlib.sha256()
        for block in self._source.blocks():
            if self._digest == UNKNOWN:
                running.update(np.ascontiguousarray(block).data)
            yield block
        if self._digest == UNKNOWN:
            self._digest = running.digest()[:DIGEST_BYTES]

    def digest(self) -> bytes:
        if self._digest == UNKNOWN:
            for _ in self.blocks():
                pass
        return self._digest


def _retag(target: str, packets: bytes, limit: int | None) -> bool:
    """False if the file is damaged, or if the tags change the room that a `limit` leaves."""
    with files.reading(target) as file:
        reader = StreamReader(file)
        try:
            old_size = read_info(reader).bytes
        except DamagedError:
            return False
        spans = [*filter(None, [reader.record_span]), *reader.tag_spans]
        size = old_size - sum(stop - start for start, stop in spans) + len(packets)
        if limit and not min(SIZE_WINDOW.least * limit, old_size) <= size <= limit:
            return False
        replace_spans(target, file, spans, packets)
    return True


def _complete(part: BinaryIO, target: str, record: Provenance) -> None:
    """Write the record again, now that all of it is known. It follows the header."""
    with files.naming(target), open(part.name, "rb") as written:
        scanner = Scanner(written)
        scanner.take(0)
        part.seek(scanner.offset)
        part.write(record._replace(ending=ending_of(written)).pack())


def renew(
    source: str,
    target: str,
    request: Request,
    old: Provenance | None,
    new: Provenance,
    verify: bool,
    jobs: Jobs,
    progress: Progress,
) -> Updated:
    """`new` has the digests that can be taken without opening the sound."""
    check_encoding_target(target, True, source)
    options = request.options
    with sound_source(source, request.raw) as original:
        listener = _Listener(original)
        overheard = original._replace(blocks=listener.blocks)
        sound = prepared(overheard, options, request.tags, request.pictures)
        packets = sound.tags.packets()
        new = new._replace(coding=request.coding_digest(original.format), tags=digest(packets))
        if old and old.coding == new.coding:
            samples = old.sound if old.content == new.content else listener.digest()
            new = new._replace(sound=samples, ending=old.ending)
            if (old.sound, old.tags) == (new.sound, new.tags):
                return Updated("unchanged")
            if old.sound == new.sound and _retag(target, new.pack() + packets, options.size):
                return Updated("retagged", info(target))
        with files.writing(target, force=True) as file, Workers(jobs) as workers:
            encoded = write_stream(sound, file, options, workers, progress, verify, new.pack())
            _complete(file, target, new._replace(sound=listener.digest()))
    return Updated("encoded", *encoded)
