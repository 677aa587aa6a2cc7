"""Restoring: in each frame and band, a small network mixes atoms and noise to meet the envelope.

Both corrections are bounded by the coding noise, so they fade away as the step gets finer.
"""

from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.bands import (
    Analyser,
    Bands,
    analyse,
    hertz_of,
    in_vectors,
    new_analyser,
)
from rssmp_codec.decoder.format2.envelope import UNIT
from rssmp_codec.decoder.format2.masking import Masking, loudness_at
from rssmp_codec.decoder.network import dense, four_sums
from rssmp_codec.dictionary.fft import Split, add_waveform, load_both, store_both
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    least,
    load,
    ramp,
    root,
    splat,
    store,
    to_floats,
    total,
)
from rssmp_codec.native.maths import clip, exp2, f32, log2, tanh
from rssmp_codec.native.memory import Memory, empty, fill, mark, release, zeros
from rssmp_codec.syntax import head
from rssmp_codec.syntax.model import Restorer

REACH = 4
"""How many frames the network sees on each side."""
NEIGHBOURS = ((-2, 0), (-1, 0), (1, 0), (2, 0), (0, -2), (0, -1), (0, 1), (0, 2))
FEATURES = 2 * len(NEIGHBOURS) + 14
LARGEST_NOISE_GAIN = 4
GUARD_CELL, GUARD_CELLS, GUARD = 32, 8, 8
"""Corrections have at most GUARD times the power of the loudest of the last few cells."""

# Planes: three powers, and the logs of the envelope's, of the atoms' over it, and of the noise's.
ATOMS, NOISE, WANTED, WANT, EXCESS, FILL = range(6)
_RING = 16
_EDGE = LANES


class Cells(NamedTuple):
    """The last few frames."""

    spectra: Floats
    """By frame, atoms or noise, part and bin."""
    planes: Floats
    """By frame, plane and band. The bands at the ends repeat."""
    places: Floats
    """The two features that depend on the band alone."""
    features: Floats
    units: Floats
    gains: Floats
    bins: Floats


@kernel
def _new_cells(memory: Memory, bands: Bands, restorer: Restorer) -> Cells:
    count, centres = len(bands.centres), bands.centres
    width, places = in_vectors(count), zeros(memory, (2, in_vectors(count)), np.float32)
    for band in range(count):
        places[0, band] = log2(f32(hertz_of(bands, band) + 100)) / 2 - 5.5
        places[1, band] = (
            log2(f32(centres[min(band + 1, count - 1)] - centres[max(band - 1, 0)])) / 2 - 2
        )
    return Cells(
        empty(memory, (REACH + 1, 2, 2, bands.hop + LANES), np.float32),
        zeros(memory, (_RING, FILL + 1, width + 2 * _EDGE), np.float32),
        places,
        empty(memory, FEATURES * LANES, np.float32),
        empty(memory, (2, max(len(restorer.first), len(restorer.second)) * LANES), np.float32),
        empty(memory, (2, width), np.float32),
        zeros(memory, (2, bands.hop + 2 * LANES), np.float32),
    )


@inline
def _spectrum(cells: Cells, frame: int, which: int) -> Split:
    parts = cells.spectra[frame % (REACH + 1), which]
    return Split(parts[0], parts[1])


@kernel
def _measure(
    analyser: Analyser,
    cells: Cells,
    frame: int,
    envelope: Ints,
    count: int,
    atoms: Floats,
    noise: Floats,
) -> None:
    planes = cells.planes[frame % _RING]
    for which, signal in (ATOMS, atoms), (NOISE, noise):
        powers = planes[which, _EDGE : _EDGE + in_vectors(count)]
        analyse(analyser, signal, _spectrum(cells, frame, which), powers)
    for k in range(0, count, LANES):
        want, at = to_floats(load(envelope, k)) * (1 / UNIT), _EDGE + k
        wanted = exp2(want)
        store(planes[WANT], at, want)
        store(planes[WANTED], at, wanted)
        store(planes[EXCESS], at, least(log2(load(planes[ATOMS], at) / wanted + 1 / 256), 8))
        store(planes[FILL], at, least(log2(load(planes[NOISE], at) / wanted + 1 / 256), 8))
    for plane in WANT, EXCESS:
        row = planes[plane]
        row[_EDGE - 2] = row[_EDGE - 1] = row[_EDGE]
        row[_EDGE + count] = row[_EDGE + count + 1] = row[_EDGE + count - 1]


@inline
def _planes(cells: Cells, frame: int, frames: int) -> Floats:
    planes: Floats = cells.planes[clip(frame, 0, frames - 1) & _RING - 1]
    return planes


@kernel
def _describe(cells: Cells, frame: int, frames: int, k: int, noise: Lanes, loudness: float) -> None:
    """All but the last two features. `noise` is the log of the squared step."""
    at, features, own = _EDGE + k, cells.features, _planes(cells, frame, frames)
    want, excess = load(own[WANT], at), load(own[EXCESS], at)
    for n in range(len(NEIGHBOURS)):
        other, column = _planes(cells, frame + NEIGHBOURS[n][0], frames), at + NEIGHBOURS[n][1]
        store(features, 2 * n * LANES, least(load(other[EXCESS], column), 4) * 0.5)
        store(features, (2 * n + 1) * LANES, clip(load(other[WANT], column) - want, -6, 6) * 0.5)
    atoms = filled = wanted = splat(f32(0))
    for away in range(-REACH, REACH + 1):
        other = _planes(cells, frame + away, frames)
        atoms, filled = atoms + load(other[ATOMS], at), filled + load(other[NOISE], at)
        wanted += load(other[WANTED], at)
    for n, values in enumerate(
        (
            least(excess, 4) * 0.5,
            least(load(own[ATOMS], at) / load(own[WANTED], at), 3),
            least(load(own[FILL], at), 4) * 0.25,
            least(log2(atoms / wanted + 1 / 256), 4) * 0.5,
            least(log2(filled / wanted + 1 / 256), 4) * 0.25,
            least(log2(wanted * (1 / (2 * REACH + 1))) - want, 6) * 0.5,
            clip(want - noise, -12, 10) * 0.25,
            clip(want + excess - noise, -12, 10) * 0.25,
            clip(want + load(own[FILL], at) - noise, -12, 4) * 0.25,
            clip(want - loudness, -30, 12) * 0.125,
            load(cells.places[0], k),
            load(cells.places[1], k),
        )
    ):
        store(features, (2 * len(NEIGHBOURS) + n) * LANES, values)


@kernel
def _choose_gains(
    restorer: Restorer,
    cells: Cells,
    frame: int,
    frames: int,
    shape: Ints,
    log_step: int,
    loudness: int,
) -> None:
    """The change in the atoms' gain, and the noise's gain."""
    own, units = _planes(cells, frame, frames), cells.units
    for k in range(0, cells.gains.shape[1], LANES):
        noise = to_floats(load(shape, k) + log_step) * (1 / UNIT)
        _describe(cells, frame, frames, k, noise, loudness / UNIT)
        dense(restorer.first, cells.features, 0.0, units[0])
        dense(restorer.second, units[0], 0.0, units[1])
        trim, level, _, _ = four_sums(restorer.output, units[1], 0)
        headroom = noise - load(own[WANT], _EDGE + k)
        freedom = exp2(least(headroom - load(own[EXCESS], _EDGE + k), 0) * 0.5)
        store(cells.gains[0], k, freedom * tanh(trim))
        aim = least(headroom + 1, 2) - 7 + 7 * tanh(level)
        gain = exp2((aim - load(own[FILL], _EDGE + k)) * 0.5)
        store(cells.gains[1], k, least(gain, LARGEST_NOISE_GAIN))


@kernel
def _add_correction(
    analyser: Analyser, cells: Cells, bands: Bands, frame: int, signal: Floats
) -> None:
    centres, last = bands.centres, len(bands.centres) - 1
    for which in range(2):
        gains, bins = cells.gains[which], cells.bins[which]
        for band in range(last):
            low, width = centres[band], centres[band + 1] - centres[band]
            slope = (gains[band + 1] - gains[band]) / f32(width)
            for k in range(0, width, LANES):
                store(bins, low + k, to_floats(ramp() + k) * slope + gains[band])
        store(bins, centres[last], splat(f32(0)))
    atoms, noise = _spectrum(cells, frame, ATOMS), _spectrum(cells, frame, NOISE)
    for k in range(0, bands.hop + 1, LANES):
        trim, gain = load(cells.bins[0], k), load(cells.bins[1], k)
        (ar, ai), (nr, ni) = load_both(atoms, k), load_both(noise, k)
        store_both(atoms, k, ar * trim + nr * gain, ai * trim + ni * gain)
    add_waveform(analyser.plan, atoms, analyser.window, signal)


@inline
def _power(signal: Floats, at: int) -> Lanes:
    low, high = load(signal, at), load(signal, at + LANES)
    return low * low + high * high


@kernel
def _add_guarded(
    memory: Memory, correction: Floats, noise: Floats, first: int, last: int, atoms: Floats
) -> None:
    """A frame's correction spreads over its whole window, and must not be heard before an onset."""
    count = (last - first) // GUARD_CELL + 2
    powers, gains = empty(memory, count + GUARD_CELLS, np.float32), empty(memory, count, np.float32)
    for cell in range(count + GUARD_CELLS):
        at = first + (cell - GUARD_CELLS) * GUARD_CELL - LANES
        powers[cell] = total(_power(atoms, at) + _power(noise, at))
    for cell in range(count):
        gains[cell] = total(_power(correction, first + cell * GUARD_CELL - LANES))
    for cell in range(count):
        loudest = f32(0)
        for n in range(GUARD_CELLS):
            loudest = max(loudest, powers[cell + 1 + n])
        gains[cell] = root(min(GUARD * loudest / (gains[cell] + f32(1e-36)), 1.0))
    for cell in range(count - 1):
        slope = (gains[cell + 1] - gains[cell]) / f32(GUARD_CELL)
        for n in range(0, GUARD_CELL, LANES):
            at, gain = first + cell * GUARD_CELL + n, to_floats(ramp() + n) * slope + gains[cell]
            store(atoms, at, load(atoms, at) + gain * load(correction, at))


@inline
def reach_of(hop: int) -> int:
    """How far from a sample the atoms and the noise have a say in it."""
    return (REACH + 3) * hop + (GUARD_CELLS + 2) * GUARD_CELL


@kernel
def restore(
    memory: Memory,
    restorer: Restorer,
    masking: Masking,
    loudness: Ints,
    step: int,
    lead: int,
    span: tuple[int, int],
    atoms: Floats,
    noise: Floats,
) -> None:
    """Correct the atoms' signals within a span of frames. Frame 0 lies at `lead`."""
    marked, bands, frames = mark(memory), masking.bands, masking.shapes.shape[1]
    analyser, cells = new_analyser(memory, bands), _new_cells(memory, bands, restorer)
    for n, speed in (FEATURES - 2, 1), (FEATURES - 1, 4):
        store(
            cells.features, n * LANES, splat(masking.settings[head.ENVELOPE_STEPS + speed] / 8 - 4)
        )
    hop, start, log_step = bands.hop, span[0] & -GUARD_CELL, head.UNIT_STEP - step
    first = max((start - LANES) // hop, 0)
    last = min((span[1] + 2 * GUARD_CELL) // hop + 2, frames)
    correction = empty(memory, atoms.shape[1], np.float32)
    for channel in range(len(atoms)):
        fill(correction[lead + (first - 1) * hop : lead + last * hop + 2 * GUARD_CELL], 0)
        for ahead in range(max(first - REACH, 0), last + REACH):
            if ahead < frames:
                at, envelope = lead + (ahead - 1) * hop, masking.envelopes[channel, ahead]
                _measure(
                    analyser,
                    cells,
                    ahead,
                    envelope,
                    len(bands.centres),
                    atoms[channel, at:],
                    noise[channel, at:],
                )
            frame = ahead - REACH
            if frame >= first:
                level, shape = loudness_at(loudness[channel], frame), masking.shapes[channel, frame]
                _choose_gains(restorer, cells, frame, frames, shape, log_step, level)
                _add_correction(
                    analyser, cells, bands, frame, correction[lead + (frame - 1) * hop :]
                )
        _add_guarded(
            memory, correction, noise[channel], lead + start, lead + span[1], atoms[channel]
        )
    release(memory, marked)
