"""Tags and chunks for another rate or other channels: what counts frames is counted anew."""

import re
import struct
from collections.abc import Callable
from functools import partial

from rssmp_codec.audio.metadata.carried import SUBFORMAT, names_of
from rssmp_codec.audio.metadata.excerpts import LOOP_COUNT, LOOPS, RECORD, TIME_REFERENCE, TIMELESS
from rssmp_codec.audio.metadata.text_chunks import list_entries, pack_chunk
from rssmp_codec.container.header import AudioFormat, rescaled
from rssmp_codec.container.tags import Chunk, Tags
from rssmp_codec.errors import warn

Scale = Callable[[int], int]

_KEYS_IN_FRAMES = re.compile(r"LOOP_?(START|END|LENGTH)|TIME_?REFERENCE", re.I)
_LOUDNESS_KEYS = re.compile(r"(REPLAYGAIN|R128)_.*|(COMMENT:)?iTunNORM", re.I)
_KINDS_IN_FRAMES = "wav", "rifx", "w64", "aiff", "caf", "flac"
"""A chunk of these files that is not understood may count frames. Tags count time."""
_WITHOUT_FRAMES = {
    *(("wav", name) for name in TIMELESS["wav"]),
    ("aiff", "INST"),
    ("aiff", "COMT"),
}

_B_FORMAT = Chunk("wav", SUBFORMAT, bytes.fromhex("00002107d3118644c8c1ca000000"))

_SAMPLE_PERIOD = 8
_LEAD_IN, _DISC_FLAGS, _TRACK_COUNT = 128, 136, 395
_TRACK_BYTES, _INDEX_BYTES, _LEAD_OUT = 36, 12, 255


def is_ambisonic(tags: Tags) -> bool:
    return _B_FORMAT in tags.chunks


def _change(data: bytearray, layout: str, at: int, change: Scale) -> None:
    struct.pack_into(layout, data, at, change(*struct.unpack_from(layout, data, at)))


def _broadcast(data: bytearray, scale: Scale, _rate: int) -> None:
    _change(data, "<Q", TIME_REFERENCE, scale)


def _cues(data: bytearray, scale: Scale, _rate: int) -> None:
    for number in range(*struct.unpack_from("<I", data)):
        for field in 4, 20:
            _change(data, "<I", 4 + RECORD.size * number + field, scale)


def _loops(data: bytearray, scale: Scale, rate: int) -> None:
    struct.pack_into("<I", data, _SAMPLE_PERIOD, round(1e9 / rate))
    for number in range(*struct.unpack_from("<I", data, LOOP_COUNT)):
        at = LOOPS + RECORD.size * number
        _change(data, "<I", at + 8, scale)
        _change(data, "<I", at + 12, lambda last: max(scale(last + 1) - 1, 0))


def _labels(data: bytearray, scale: Scale, _rate: int) -> None:
    if not data.startswith(b"adtl"):
        return
    entries = [(name, bytearray(body)) for name, body in list_entries(bytes(data), "little")]
    for name, body in entries:
        if name == b"ltxt":
            _change(body, "<I", 4, scale)
    data[4:] = b"".join(pack_chunk("<", name, bytes(body)) for name, body in entries)


def _markers(data: bytearray, scale: Scale, _rate: int) -> None:
    at = 2
    for _ in range(*struct.unpack_from(">H", data)):
        _change(data, ">I", at + 2, scale)
        at += 8 + data[at + 6] // 2 * 2  # The name follows its length, padded to an even size.


def _cue_sheet(data: bytearray, scale: Scale, _rate: int) -> None:
    """At another rate it is no longer a CD's, which has a lead-in and a lead-out of its own."""
    struct.pack_into(">Q", data, _LEAD_IN, 0)
    data[_DISC_FLAGS] &= 0x7F
    at = _TRACK_COUNT + 1
    for tracks_left in reversed(range(data[_TRACK_COUNT])):
        _change(data, ">Q", at, scale)
        if not tracks_left:
            data[at + 8] = _LEAD_OUT
        at += _TRACK_BYTES
        for _ in range(data[at - 1]):
            _change(data, ">Q", at, scale)
            at += _INDEX_BYTES


_RECOUNTERS = {
    ("wav", "bext"): _broadcast,
    ("wav", "cue "): _cues,
    ("wav", "smpl"): _loops,
    ("wav", "LIST"): _labels,
    ("aiff", "MARK"): _markers,
    ("flac", "CUESHEET"): _cue_sheet,
}


def _recounted(chunk: Chunk, scale: Scale, rate: int) -> Chunk | None:
    if chunk.kind not in _KINDS_IN_FRAMES or chunk[:2] in _WITHOUT_FRAMES:
        return chunk
    if not (recount := _RECOUNTERS.get(chunk[:2])):
        return None
    try:
        recount(data := bytearray(chunk.data), scale, rate)
    except struct.error, IndexError:
        return None
    return chunk._replace(data=bytes(data))


def _at_rate(tags: Tags, old: int, new: int) -> Tags:
    scale = partial(rescaled, old_rate=old, new_rate=new)
    fields = tuple(
        (key, str(scale(int(value))))
        if _KEYS_IN_FRAMES.fullmatch(key) and re.fullmatch(r"\s*[0-9]{1,20}\s*", value)
        else (key, value)
        for key, value in tags.fields
    )
    pairs = [(chunk, _recounted(chunk, scale, new)) for chunk in tags.chunks]
    if left_out := names_of([chunk for chunk, recounted in pairs if not recounted]):
        warn(f"these may count frames at the old rate, and are left out: {left_out}")
    return Tags(fields, tags.pictures, tuple(recounted for _, recounted in pairs if recounted))


def for_format(tags: Tags, source: AudioFormat, target: AudioFormat) -> Tags:
    if source.channels != target.channels:
        tags = tags._replace(chunks=tuple(each for each in tags.chunks if each.name != SUBFORMAT))
        loudness = [key for key in tags.as_dict() if _LOUDNESS_KEYS.fullmatch(key)]
        if loudness and source.channels > 2:
            warn(f"a downmix has another loudness, so these are left out: {', '.join(loudness)}")
            tags = tags.without(loudness)
    if source.sample_rate != target.sample_rate:
        tags = _at_rate(tags, source.sample_rate, target.sample_rate)
    return tags
