"""What each conformance file of format 2 must show, by what the plain decoder read from it."""

import numpy as np

from tests.reference.container import PROFILES
from tests.reference.format2.payload import blocks_of

from .features_1 import is_two_full_segments


def group(file):
    return file.plain.payloads[0].groups[0]


def blocks(file):
    return blocks_of(group(file))


def rows(file):
    return [row for block in blocks(file) for row in block.rows]


def has_levels(block):
    return any(row.levels.any() for row in block.rows)


def sizes(file):
    return {block.span.size for block in blocks(file) if has_levels(block)}


def layers(file):
    return sum(any(map(has_levels, layer)) for layer in group(file).layers)


def lags(file):
    """For each block, those of the sources that it takes something from."""
    return [[lag for lag, gains in block.sources if gains.any()] for block in blocks(file)]


def borrows_between_frames(sources):
    return lambda file: any(len(own) == sources and own[-1] % 8 for own in lags(file))


def is_turned(file):
    return group(file).angles.any() and group(file).ratios.any() and file.audio.any(1).all()


def has_a_lone_half_of_a_pair(file):
    channels = [each.channels for each in file.plain.payloads[0].groups]
    return channels == [[0, 1], [2], [3], [5]] and not file.audio[4].any()


def sounds_at_a_seam(file):
    seam = file.audio[:, 32768 : 32768 + file.info.format.sample_rate // 100]
    return file.info.segments == 2 and np.abs(seam).max() > 1000


def has_gaps(file):
    return sum(end > first for first, end in group(file).gaps) > 1


def has_damping(file):
    noises = [noise for block in blocks(file) for noise in block.noises]
    return len({noise.damping for noise in noises if noise.bins}) > 2


def has_periods(file):
    """New ones, and one that is kept."""
    periods = [row.period for row in rows(file) if row.period]
    return len(set(periods)) > 1 and 0 in np.diff(periods)


def has_large_levels(file):
    """Over 12 `extra` bits, `large` reads both of its parts."""
    escapes, extra = sum(row.escapes for row in rows(file)), max(r.most_extra for r in rows(file))
    return escapes and extra > 12 and np.abs(file.levels).max() > 131071


def has_envelopes(joint):
    def check(file):
        left, right = group(file).envelope.powers
        return group(file).envelope.joint == joint and (left != right).any()

    return check


EVERY_PROFILE = {
    "mono": lambda file: file.info.format.channels == 1,
    "segments": sounds_at_a_seam,
    "clip": lambda file: file.info.format.sample_rate == 44100 and file.audio.any(1).sum() == 2,
}
LAYERED_PROFILES = {
    "pair": is_turned,
    "surround": has_a_lone_half_of_a_pair,
    "low-rate": lambda file: file.info.format.sample_rate == 1000,
    "high-rate": lambda file: file.info.format.sample_rate == 768000,
    "float": lambda file: file.info.format.sample_format == "f32" and file.audio.max() > 32768,
    "24-bit": lambda file: file.info.format.sample_format == "s24",
    "smallest-blocks": lambda file: 16 in sizes(file),
    "longest-blocks": lambda file: 65536 in sizes(file),
    "layers": lambda file: layers(file) > 1,
    "one-source": borrows_between_frames(1),
    "periods": has_periods,
    "offset": lambda file: min(group(file).offsets) < -1000 and max(group(file).offsets) > 1000,
}
FEATURES = {
    **{f"{profile}-{name}": has for profile in PROFILES for name, has in EVERY_PROFILE.items()},
    **{
        f"{profile}-{name}": has
        for profile in ("listen", "snr")
        for name, has in LAYERED_PROFILES.items()
    },
    "listen-pinned-ends": lambda file: group(file).openings.all() and group(file).closings.all(),
    "listen-gaps": has_gaps,
    "listen-joint-envelopes": has_envelopes(joint=1),
    "listen-separate-envelopes": has_envelopes(joint=0),
    "listen-loudness": lambda file: np.ptp(group(file).envelope.loudness) > 0,
    "listen-damping": has_damping,
    "listen-tags": lambda file: len(file.plain.audio.tags) == 3 and file.plain.audio.pictures,
    "listen-recording": is_two_full_segments,
    "snr-large-levels": has_large_levels,
    "snr-two-sources": borrows_between_frames(2),
    "snr-three-layers": lambda file: layers(file) == 3,
}
