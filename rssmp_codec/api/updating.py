"""Keeps a coded file in step with its source. Seeing that it is needs neither numpy nor codecs."""

import dataclasses
import hashlib
import os
import time
from typing import Literal, NamedTuple

from rssmp_codec.api import files
from rssmp_codec.api.files import Path
from rssmp_codec.api.inspection import is_rss
from rssmp_codec.arguments import TagsLike, as_tags
from rssmp_codec.audio.kinds import RawFormat
from rssmp_codec.container.header import AudioFormat
from rssmp_codec.container.record import DIGEST_BYTES, UNKNOWN, Provenance, digest, read_record
from rssmp_codec.container.tags import NO_TAGS, Tags
from rssmp_codec.errors import FileError
from rssmp_codec.stream.info import Info
from rssmp_codec.stream.options import DEFAULTS, Options, check_encoding
from rssmp_codec.stream.progress import Progress, no_progress
from rssmp_codec.workers import Jobs

_SECOND = 10**9
_COARSEST_TICK = 2 * _SECOND
"""Of a disk's clock: FAT's."""


class Updated(NamedTuple):
    action: Literal["encoded", "retagged", "unchanged"]
    info: Info | None = None
    """None where the file is unchanged, as it was not read."""
    snr: float | None = None
    """Where it was encoded and verified."""


class Request(NamedTuple):
    """All that the coded file depends on, beside its source."""

    options: Options
    raw: RawFormat | None
    tags: Tags
    pictures: bool

    def digest(self) -> bytes:
        rest = self.raw and tuple(self.raw), bool(self.pictures)
        return digest(ascii((_spelled(self.options), rest)).encode() + self.tags.packets())

    def coding_digest(self, source: AudioFormat) -> bytes:
        """Asking for the channels or the rate that the source has is asking for nothing."""
        target = source.converted(self.options.channels, self.options.rate)
        options = _spelled(dataclasses.replace(self.options, channels=None, rate=None))
        return digest(ascii((options, self.raw and tuple(self.raw), *source, *target)).encode())


def _spelled(options: Options) -> list[tuple[str, object]]:
    """Alike for options that mean the same. Defaults are left out, so that new ones can come."""
    values = vars(options) | {"quality": options.chosen_quality, "profile": options.chosen_profile}
    values["scales"] = options.scales and sorted(map(int, set(options.scales)))
    for name in "quality", "bitrate", "size", "snr", "channels", "rate":
        values[name] = None if values[name] is None else float(values[name])
    return sorted((name, value) for name, value in values.items() if value != vars(DEFAULTS)[name])


def _stamp_of(path: str) -> bytes:
    """With the time of the last change of any kind, as taggers can set the other time back."""
    status = os.stat(path)
    changed = status.st_mtime_ns
    if not changed % _SECOND and abs(time.time_ns() - changed) < _COARSEST_TICK:
        return UNKNOWN  # It could change again within this tick.
    return digest(b"%d %d %d" % (status.st_size, changed, status.st_ctime_ns))


def _content_digest(path: str) -> bytes:
    with files.naming(path), open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").digest()[:DIGEST_BYTES]


def _record_of(target: str) -> Provenance | None:
    if not os.path.exists(target):
        return None
    with files.naming(target):
        with files.reading(target) as file:
            record = read_record(file)
        if not record and os.path.getsize(target) and not is_rss(target):
            raise FileError("it is not an .rss file; --force replaces it")
    return record


def update_file(
    source: Path,
    target: Path,
    options: Options = DEFAULTS,
    *,
    tags: TagsLike = NO_TAGS,
    pictures: bool = True,
    raw: str | None = None,
    verify: bool = False,
    force: bool = False,
    jobs: Jobs = 1,
    progress: Progress = no_progress,
) -> Updated:
    """Do the least that makes `target` what `encode_file` would. With `force`, always encode."""
    check_encoding(options, jobs, progress)
    source, target = files.required_path(source, "input"), files.required_path(target, "output")
    request = Request(
        options, None if raw is None else RawFormat.parse(raw), as_tags(tags), pictures
    )
    files.check_target(target, True, [source])
    with files.naming(source):
        if files.is_flowing(source) or files.is_flowing(target):
            raise FileError("updating needs regular files, not pipes or devices")
        new = Provenance(request.digest(), _stamp_of(source))
    old = None if force else _record_of(target)
    same_stamp = old and old.stamp == new.stamp != UNKNOWN
    new = new._replace(content=old.content if old and same_stamp else _content_digest(source))
    if old and (old.request, old.content) == (new.request, new.content):
        return Updated("unchanged")
    from rssmp_codec.api.renewing import renew

    return renew(source, target, request, old, new, verify, jobs, progress)
