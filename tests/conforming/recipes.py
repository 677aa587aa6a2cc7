"""How each conformance file of format 2 is made."""

import io

import numpy as np

import rssmp_codec as rssmp
from rssmp_codec.container.segments import pack_stream
from rssmp_codec.container.stream_reader import StreamReader
from rssmp_codec.container.tags import NO_TAGS
from tests.reference import whole
from tests.reference.container import PROFILES, Place

from . import sounds
from .improvising import improvise
from .sounds import bell, music

TARGETS = {
    "listen": {"quality": 4},
    "snr": {"snr": 24},
    "paper": {"snr": 14, "scales": (32, 128, 512)},
}
TAGS = rssmp.Tags(
    (("TITLE", "Glöckchen"), ("ARTIST", "One"), ("ARTIST", "Two")),
    (rssmp.Picture(b"\x89PNG\r\n\x1a\n", "image/png", 3, "Cover"),),
)


def encode(profile, samples, rate=8000, sample_format="s16", tags=NO_TAGS, **choices):
    options = rssmp.Options(**{"profile": profile, **TARGETS[profile], **choices})
    return rssmp.encode(samples, rate, options, sample_format=sample_format, tags=tags)


def improvised_pair(layers, seed, exponent):
    """With one layer, it borrows."""
    sounding, pins, gaps, step, longest = [1, 1], [0] * 6, 0, 3072, 3
    head = [exponent + 150, *sounding, *pins, gaps, step, layers - 1, longest, 1]
    place = Place(8000, ((0, 1),), seed=0, model=2, index=0, start=0, frames=1500)
    payload = improvise("snr", place, np.random.default_rng(seed), head)
    template = io.BytesIO(encode("snr", music(place.frames, 2), place.sample_rate))
    header, segment, _ = next(StreamReader(template).sound_segments())
    return b"".join(pack_stream(header, b"", [segment._replace(payload=payload)], several=False))


def improvised(layers):
    """The first that is sound and that no few blocks drown out, brought to near full scale."""
    for seed in range(100):
        try:
            samples = np.abs(whole.decode(improvised_pair(layers, seed, 0)).audio.samples)
        except ValueError:
            continue
        if samples.max() < 100 * np.median(samples):
            return improvised_pair(layers, seed, -int(np.ceil(np.log2(samples.max()))))
    raise RuntimeError(f"no improvised payload of {layers} layers will do")


def files():
    for profile, clip in zip(PROFILES, ("percussion", "guitar", "bell"), strict=True):
        yield f"{profile}-mono", encode(profile, music(2000))
        yield f"{profile}-segments", encode(profile, sounds.over_a_seam(), seed=7)
        yield f"{profile}-clip", encode(profile, sounds.clip(clip), 44100)
    for profile in "listen", "snr":
        yield f"{profile}-pair", encode(profile, sounds.panned(2000), 44100, seed=2**64 - 1)
        yield f"{profile}-surround", encode(profile, music(700, 6) * [1, 1, 1, 1, 0, 1])
        yield f"{profile}-low-rate", encode(profile, music(1500), 1000)
        yield f"{profile}-high-rate", encode(profile, sounds.hum() + music(6000)[:, 0], 768000)
        yield f"{profile}-float", encode(profile, 12 * music(1000), sample_format="f32")
        yield f"{profile}-24-bit", encode(profile, music(1000), sample_format="s24")
        yield f"{profile}-smallest-blocks", encode(profile, music(1500), scales=(32,))
        yield f"{profile}-longest-blocks", encode(profile, sounds.hum(), 44100, scales=(131072,))
        yield f"{profile}-layers", encode(profile, bell(20000, 1), 16000, effort="best")
        yield f"{profile}-one-source", encode(profile, sounds.loop(), 44100, effort="best")
        yield f"{profile}-periods", encode(profile, sounds.glide(), 16000)
        yield f"{profile}-offset", encode(profile, np.add(music(2000, 2), [0.2, -0.1]))
    yield "listen-pinned-ends", encode("listen", 0.4 * np.cos(0.05 * np.arange(3000)), 44100)
    yield "listen-gaps", encode("listen", sounds.interrupted())
    yield "listen-joint-envelopes", encode("listen", sounds.swelling() * [1, 0.6])
    yield "listen-separate-envelopes", encode("listen", sounds.unrelated_pair())
    yield "listen-loudness", encode("listen", sounds.fading(), 1000)
    yield "listen-damping", encode("listen", bell(6000, 1))
    yield "listen-tags", encode("listen", music(500), tags=TAGS)
    yield "listen-recording", encode("listen", sounds.recording(), 44100, quality=2)
    yield "snr-large-levels", encode("snr", music(600, 2), sample_format="f64", snr=104)
    yield "snr-two-sources", improvised(layers=1)
    yield "snr-three-layers", improvised(layers=3)
