"""Tags as ID3v2, which MP3, WAV and AIFF files carry. Keys are those of Vorbis comments."""

# mutagen is only partly typed.
# mypy: disable-error-code="no-untyped-call, attr-defined, union-attr"

import io
from typing import Any

from mutagen import id3

from rssmp_codec.bitstream.tags import Picture, Tags, to_bytes
from rssmp_codec.errors import warn

_KEYS = {
    "TALB": "ALBUM",
    "TBPM": "BPM",
    "TCMP": "COMPILATION",
    "TCOM": "COMPOSER",
    "TCON": "GENRE",
    "TCOP": "COPYRIGHT",
    "TDOR": "ORIGINALDATE",
    "TDRC": "DATE",
    "TENC": "ENCODEDBY",
    "TEXT": "LYRICIST",
    "TIT1": "GROUPING",
    "TIT2": "TITLE",
    "TIT3": "SUBTITLE",
    "TKEY": "KEY",
    "TLAN": "LANGUAGE",
    "TMED": "MEDIA",
    "TMOO": "MOOD",
    "TPE1": "ARTIST",
    "TPE2": "ALBUMARTIST",
    "TPE3": "CONDUCTOR",
    "TPE4": "REMIXER",
    "TPOS": "DISCNUMBER",
    "TPUB": "ORGANIZATION",
    "TRCK": "TRACKNUMBER",
    "TSO2": "ALBUMARTISTSORT",
    "TSOA": "ALBUMSORT",
    "TSOP": "ARTISTSORT",
    "TSOT": "TITLESORT",
    "TSRC": "ISRC",
    "TSSE": "ENCODER",
}
_FRAME_IDS = {key: frame_id for frame_id, key in _KEYS.items()}
_DESCRIBED_KEYS = {"COMM": "COMMENT", "USLT": "LYRICS"}


def read_id3(file: Any) -> Tags:
    """From an ID3v2 tag at the file's start, or an ID3v1 tag at its end."""
    try:
        frames = id3.ID3(file)
    except id3.ID3NoHeaderError:
        return Tags()
    fields: list[tuple[str, str]] = []
    pictures = []
    for frame in frames.values():
        name = frame.FrameID
        if name == "APIC":
            pictures.append(Picture(frame.data, frame.mime, int(frame.type), frame.desc.rstrip()))
        elif name in _DESCRIBED_KEYS:
            plain = frame.desc in ("", "ID3v1 Comment")
            key = _DESCRIBED_KEYS[name] + ("" if plain else f":{frame.desc}")
            fields += [(key, text) for text in ([frame.text] if name == "USLT" else frame.text)]
        elif isinstance(frame, id3.TextFrame):
            key = frame.desc if name == "TXXX" else _KEYS.get(name, name)
            fields += [(key, str(text)) for text in frame.text]
        elif isinstance(frame, id3.UrlFrame):
            fields.append((name, frame.url))
    if frames.getall("CHAP"):
        warn("its chapters are not kept")
    return Tags(tuple(fields), tuple(pictures))


def is_unicode(text: str) -> bool:
    """False for text that carries bytes which were not UTF-8."""
    return to_bytes(text).decode("utf-8", "replace") == text


def _encoded(*texts: str) -> tuple[int, list[str]]:
    """Latin-1 is the one encoding of ID3 that leaves any bytes as they are."""
    if all(map(is_unicode, texts)):
        return id3.Encoding.UTF8, list(texts)
    return id3.Encoding.LATIN1, [to_bytes(text).decode("latin-1") for text in texts]


def _frame(key: str, values: list[str]) -> Any:
    encoding, (name, *texts) = _encoded(key, *values)
    if key.upper() == "COMMENT":
        return id3.COMM(encoding=encoding, lang="XXX", desc="", text=texts)
    if key.upper() == "LYRICS" and len(texts) == 1:
        return id3.USLT(encoding=encoding, lang="XXX", desc="", text=texts[0])
    if frame_id := _FRAME_IDS.get(key.upper()):
        frame = id3.Frames[frame_id](encoding=encoding, text=texts)
        # ID3's dates and genres have a syntax, and would lose text that does not follow it.
        if [str(text) for text in getattr(frame, "genres", frame.text)] == texts:
            return frame
    return id3.TXXX(encoding=encoding, desc=name, text=texts)


def pack_id3(tags: Tags) -> bytes:
    if not tags.fields and not tags.pictures:
        return b""
    frames = id3.ID3()
    for key, values in tags.as_dict().items():
        frames.add(_frame(key, values))
    for data, mime, kind, description in tags.pictures:
        encoding, (text,) = _encoded(description)
        while f"APIC:{text}" in frames:  # ID3 tells pictures apart by their descriptions.
            text += " "
        frames.add(id3.APIC(encoding, to_bytes(mime).decode("latin-1"), kind, text, data))
    packed = io.BytesIO()
    frames.save(packed, v1=0, padding=lambda _: 0)
    return packed.getvalue()
