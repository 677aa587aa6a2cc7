"""The coding noise's shape, worked out in integers from the envelope, and each block's steps."""

from typing import Annotated, NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.bands import Bands, bin_of, hertz_of, in_vectors, interpolate
from rssmp_codec.decoder.format2.envelope import UNIT
from rssmp_codec.dictionary.mdct import Block
from rssmp_codec.native.kernels import entry, inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    float_bits,
    greatest,
    least,
    load,
    ramp,
    splat,
    store,
    to_floats,
    total,
    where,
)
from rssmp_codec.native.maths import clip, doublings, exp2, f32
from rssmp_codec.native.memory import Memory, empty, fill, mark, release, zeros
from rssmp_codec.syntax import head
from rssmp_codec.syntax.contexts import GUIDE, MARGIN
from rssmp_codec.syntax.envelope import MOST_BANDS
from rssmp_codec.syntax.head import ANGLE, ANGLES, KNOTS, LOUDNESS_FRAMES, RATIO, ZONES, zone_start

SILENT = -128 * UNIT
SLOW_REACH = 3
LARGEST_SHAPE = 80 * UNIT
GUIDE_ZERO = 96
"""The guide is the log of the envelope's power over the squared step: 8 to a doubling, from -12."""


class Masking(NamedTuple):
    """A group's. In the snr profile it has no frames."""

    bands: Bands
    settings: Ints
    envelopes: Annotated[Ints, "channels envelope_frames width"]
    shapes: Annotated[Ints, "channels envelope_frames width"]
    """The log of each squared step, where the payload's own step is 1."""


@kernel
def _curve(memory: Memory, codes: Ints, unit: int, bands: Bands) -> Ints:
    curve = zeros(memory, MOST_BANDS, np.int32)
    for band in range(len(bands.centres)):
        hertz, knot = hertz_of(bands, band), 0
        while KNOTS[knot + 1] <= hertz:
            knot += 1
        rise = unit * (codes[knot + 1] - codes[knot]) * (hertz - KNOTS[knot])
        curve[band] = unit * codes[knot] + rise // (KNOTS[knot + 1] - KNOTS[knot])
    return curve


@inline
def _added(first: Lanes, second: Lanes, lift: int) -> Lanes:
    """The log of a sum, roughly: the greater, and up to `lift` more where the two are close."""
    nearness = greatest(4 * lift - abs(first - second), 0)
    return greatest(first, second) + (nearness * nearness * (4096 // lift) >> 16)


@inline
def loudness_at(codes: Ints, frame: int) -> int:
    knot, past = frame // LOUDNESS_FRAMES, frame % LOUDNESS_FRAMES
    return int(
        -(UNIT // LOUDNESS_FRAMES)
        * (codes[knot] * (LOUDNESS_FRAMES - past) + codes[knot + 1] * past)
    )


@kernel
def _spread(source: Ints, count: int, away: int, fall: int, lift: int, target: Ints) -> None:
    """Add to each band the one that is `away` above it, less its fall. Rows start with a margin."""
    for frame in range(len(source)):
        for k in range(0, count, LANES):
            bands, row = ramp() + (k + away), source[frame]
            other = where(
                (bands >= 0) & (bands < count), load(row, LANES + k + away) - fall, SILENT
            )
            store(target[frame], LANES + k, _added(load(row, LANES + k), other, lift))


@kernel
def _heard(memory: Memory, masking: Masking, channel: int, loudness: Ints) -> Ints:
    """The envelope once it has spread across the bands and forwards in time, above a floor."""
    settings, count, frames = masking.settings, len(masking.bands.centres), masking.shapes.shape[1]
    rows = zeros(memory, (2, frames, in_vectors(count) + 2 * LANES), np.int32)
    heard, lift = rows[0], 2 * settings[head.KNEE] + 2
    for frame in range(frames):
        for k in range(0, count, LANES):
            store(heard[frame], LANES + k, load(masking.envelopes[channel, frame], k))
    for away in 1, 2, 4:
        _spread(heard, count, -away, 8 * away * (settings[head.UPWARD] + 1), lift, rows[1])
        _spread(rows[1], count, away, 16 * away * (settings[head.DOWNWARD] + 1), lift, heard)
    floors = _curve(memory, settings[head.FLOORS :], -UNIT // 2, masking.bands)
    for k in range(0, count, LANES):
        lingering, bands = splat(SILENT), ramp() + k
        for frame in range(frames):
            own = load(heard[frame], LANES + k)
            below = where(bands > 0, load(heard[frame], LANES + k - 1), own)
            above = where(bands < count - 1, load(heard[frame], LANES + k + 1), own)
            own += (below + above - 2 * own) * settings[head.BLUR] >> 7
            lingering = _added(own, lingering - 8 * (settings[head.FORWARD] + 1), lift)
            floor = load(floors, k) + loudness_at(loudness, frame)
            store(rows[1, frame], k, where(bands < count, _added(lingering, floor, UNIT), 0))
    result: Ints = rows[1]
    return result


@entry
def shape_noise(
    memory: Memory, masking: Masking, loudness: Annotated[Ints, "channels knots"]
) -> None:
    """Works out the shapes. They follow a change of gain exactly, if the loudness does."""
    settings, count, frames = masking.settings, len(masking.bands.centres), masking.shapes.shape[1]
    slow_share, overall_share = settings[head.SLOW_SHARE], settings[head.OVERALL_SHARE] - 32
    for channel in range(len(loudness)):
        marked, heard = mark(memory), _heard(memory, masking, channel, loudness[channel])
        offsets = _curve(memory, settings[head.OFFSETS :], UNIT // 4, masking.bands)
        for frame in range(frames):
            shape, overall = masking.shapes[channel, frame], 0
            for k in range(0, count, LANES):
                slow = splat(0)
                for away in range(-SLOW_REACH, SLOW_REACH + 1):
                    row = heard[clip(frame + away, 0, frames - 1)]
                    slow += load(row, k) * (SLOW_REACH + 1 - abs(away))
                slow >>= 4
                quick = load(heard[frame], k) - slow
                store(shape, k, slow * slow_share + quick * settings[head.FAST_SHARE])
                overall += total(slow)
            common = overall_share * (overall // count)
            common += (64 - slow_share - overall_share) * loudness_at(loudness[channel], frame)
            for k in range(0, count, LANES):
                value = (load(shape, k) + common >> 6) + load(offsets, k)
                store(shape, k, clip(value, -LARGEST_SHAPE, LARGEST_SHAPE))
        release(memory, marked)


@inline
def _log(values: Lanes) -> Lanes:
    """In UNITs, linear within each octave."""
    return float_bits(to_floats(values)) >> 17


@kernel
def _over_block(rows: Ints, hop: int, block: Block, power: int, means: Ints) -> None:
    """The log of a power mean over the block's window. The power is in 32nds."""
    rise, fall, end = max(block.rise >> 1, hop), max(block.fall >> 1, hop), block.start + block.size
    first, last = (block.start - rise // 2) // hop + 1, (end + fall // 2 - 1) // hop + 1
    stride, sign = max(block.size // (16 * hop), 1), 1 if power > 0 else -1
    for k in range(0, len(means), LANES):
        peak, sums, weights = splat(SILENT), splat(0), 0
        for frame in range(first, last, stride):
            peak = greatest(peak, sign * load(rows[clip(frame, 0, len(rows) - 1)], k))
        for frame in range(first, last, stride):
            rising = 16 * (frame * hop - block.start) >> doublings(rise)
            weight = clip(min(rising, 16 * (end - frame * hop) >> doublings(fall)) + 8, 1, 16)
            under = (peak - sign * load(rows[clip(frame, 0, len(rows) - 1)], k)) * abs(power) >> 5
            sums += (128 - (under & 63) << 7 >> least(under >> 6, 16)) * weight
            weights += weight
        store(
            means,
            k,
            sign * (peak + ((_log(sums) - _log(weights << 14)) * (2048 // abs(power)) >> 6)),
        )


@kernel
def _pair_guides(contexts: Ints, pairing: Ints, rate: int, size: int, used: int) -> None:
    """From the channels' guides to those of the turned axes."""
    first, second = contexts[0, GUIDE, MARGIN:], contexts[1, GUIDE, MARGIN:]
    for zone in range(len(ZONES)):
        swapped = ANGLES // 2 - abs(pairing[ANGLE, zone] % ANGLES - ANGLES // 2)
        weaker = 8 * pairing[RATIO, zone]
        stronger = min(weaker >> 1, 8)
        end = min(zone_start(zone + 1, size, rate), used)
        for k in range(zone_start(zone, size, rate), end, LANES):
            one, other, inside = load(first, k), load(second, k), ramp() < end - k
            moved = (other - one) * swapped >> doublings(ANGLES // 2)
            store(first, k, where(inside, clip(one + moved + stronger, 0, 255), one))
            store(second, k, where(inside, clip(other - moved + stronger - weaker, 0, 255), other))


@inline
def bins_used(masking: Masking, size: int) -> int:
    return (
        bin_of(masking.bands, len(masking.bands.centres) - 1, size)
        if masking.shapes.shape[1]
        else size
    )


@kernel
def step_logs(memory: Memory, masking: Masking, block: Block, step: int) -> Ints:
    """By channel and band, the log of the squared step. The snr profile has one band."""
    logs = zeros(memory, (len(masking.shapes), max(masking.shapes.shape[2], 1)), np.int32)
    for channel in range(len(logs)):
        if masking.shapes.shape[1]:
            power = -masking.settings[head.SOFTNESS] - 1
            _over_block(masking.shapes[channel], masking.bands.hop, block, power, logs[channel])
        for band in range(logs.shape[1]):
            logs[channel, band] += head.UNIT_STEP - step
    return logs


@kernel
def put_steps(memory: Memory, masking: Masking, size: int, logs: Ints, steps: Floats) -> None:
    """Each channel's, for the bins in use and on to a vector."""
    marked, used = mark(memory), bins_used(masking, size)
    row = empty(memory, used + 2 * LANES, np.int32)
    for channel in range(len(steps)):
        if masking.shapes.shape[1]:
            interpolate(masking.bands, logs[channel], size, row)
            store(row, used, splat(0))
            for k in range(0, used, LANES):
                store(steps[channel], k, exp2(to_floats(load(row, k)) * (1 / (2 * UNIT))))
        else:
            fill(steps[channel, :used], exp2(f32(logs[channel, 0] / (2 * UNIT))))
    release(memory, marked)


@kernel
def put_guides(
    memory: Memory, masking: Masking, pairing: Ints, block: Block, logs: Ints, contexts: Ints
) -> None:
    """Each axis's. In the snr profile they stay zero."""
    if not masking.shapes.shape[1]:
        return
    marked, used = mark(memory), bins_used(masking, block.size)
    guides = empty(memory, logs.shape[1], np.int32)
    for channel in range(len(contexts)):
        _over_block(masking.envelopes[channel], masking.bands.hop, block, 32, guides)
        for k in range(0, len(guides), LANES):
            over = load(guides, k) - load(logs[channel], k)
            store(guides, k, clip((over >> 3) + GUIDE_ZERO, 0, 255))
        row = contexts[channel, GUIDE, MARGIN:]
        interpolate(masking.bands, guides, block.size, row)
        fill(row[used : block.size + LANES], 0)
    if len(contexts) == 2:
        _pair_guides(contexts, pairing, masking.bands.sample_rate, block.size, used)
    release(memory, marked)
