"""What a stream says about itself, and the limits on it."""

import zlib
from typing import Literal, NamedTuple, get_args

from rssmp_codec.container.fields import Fields, pack_numbers
from rssmp_codec.errors import FormatError, UpgradeError

Profile = Literal["listen", "snr", "paper"]
SampleFormat = Literal["s16", "s24", "s32", "f32", "f64"]
PROFILES: tuple[Profile, ...] = get_args(Profile)
SAMPLE_FORMATS: tuple[SampleFormat, ...] = get_args(SampleFormat)

MODELS = {1: (1,), 2: (2,)}
"""Each format's. A released one never changes or goes."""
VERSION, MODEL = 2, 2
"""What the encoder writes."""

LOWEST_RATE = 1_000
HIGHEST_RATE = 768_000
MOST_CHANNELS = 64
LARGEST_MASK = 2**32 - 1
LARGEST_SEED = 2**64 - 1
ID_BYTES = 4


def rescaled(frames: int, old_rate: int, new_rate: int) -> int:
    """A length or a position at another rate, to the nearest frame."""
    return (2 * frames * new_rate + old_rate) // (2 * old_rate)


class AudioFormat(NamedTuple):
    sample_rate: int
    channels: int
    sample_format: SampleFormat
    channel_mask: int = 0
    """The speakers, as in WAV; 0 where the source does not name them."""

    def check(self) -> None:
        for name, value, least, most in (
            ("sample rate", self.sample_rate, LOWEST_RATE, HIGHEST_RATE),
            ("number of channels", self.channels, 1, MOST_CHANNELS),
            ("channel mask", self.channel_mask, 0, LARGEST_MASK),
        ):
            if not least <= value <= most:
                raise FormatError(f"the {name} is {value}; rssmp takes {least} to {most}")

    def converted(self, channels: int | None, rate: int | None) -> AudioFormat:
        """None leaves either as it is."""
        result = self._replace(sample_rate=int(rate or self.sample_rate))
        if channels and channels != self.channels:
            return result._replace(channels=int(channels), channel_mask=0)
        return result

    @property
    def overlap(self) -> int:
        """The frames that two neighbouring segments share."""
        return self.sample_rate // 100

    def __str__(self) -> str:
        channels = {1: "mono", 2: "stereo"}.get(self.channels, f"{self.channels} channels")
        layout = f" (mask {self.channel_mask:#x})" if self.channel_mask else ""
        return f"{self.sample_rate} Hz, {channels}{layout}, {self.sample_format}"


class Header(NamedTuple):
    format: AudioFormat
    profile: Profile
    seed: int
    version: int = VERSION
    model: int = MODEL
    stream_id: bytes = b""
    """Tells streams of several segments apart; empty in a stream of one."""

    @property
    def key(self) -> int:
        """Where the checksums of this stream's audio start from."""
        return zlib.crc32(self.pack())

    def pack(self) -> bytes:
        rate, channels, sample_format, mask = self.format
        kind = PROFILES.index(self.profile) + 4 * SAMPLE_FORMATS.index(sample_format)
        numbers = pack_numbers(self.version, self.model, kind, rate, channels, mask, self.seed)
        return numbers + self.stream_id

    @staticmethod
    def unpack(body: bytes) -> Header:
        fields = Fields(body)
        if (version := fields.number("version", least=1)) not in MODELS:
            raise UpgradeError(f"it is in format {version}; upgrade rssmp to read it")
        if (model := fields.number("model", least=1)) not in MODELS[version]:
            raise UpgradeError(f"it uses model {model}; upgrade rssmp to read it")
        sample_format, profile = divmod(fields.number("kind"), 4)
        if profile >= len(PROFILES) or sample_format >= len(SAMPLE_FORMATS):
            raise UpgradeError("its profile or sample format is unknown; upgrade rssmp to read it")
        audio_format = AudioFormat(
            fields.number("sample rate", HIGHEST_RATE, LOWEST_RATE),
            fields.number("number of channels", MOST_CHANNELS, 1),
            SAMPLE_FORMATS[sample_format],
            fields.number("channel mask", LARGEST_MASK),
        )
        seed = fields.number("seed", LARGEST_SEED)
        stream_id = fields.take("stream id", ID_BYTES) if fields.left else b""
        fields.finish()
        return Header(audio_format, PROFILES[profile], seed, version, model, stream_id)
