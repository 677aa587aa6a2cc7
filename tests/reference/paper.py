"""A slow decoder of the paper profile's payload, written from docs/format-paper.md."""

import numpy as np

from .basics import TOTAL, random_word, shift

RSS, COARSE, LOMP, STEP, JUMP = range(5)


def ceiling(numerator, denominator):
    return -(-numerator // denominator)


def below(reader, sizes):
    highs = [65536 * reader.uniform(ceiling(size, 65536)) for size in sizes]
    return [
        high + reader.uniform(min(size - high, 65536))
        for high, size in zip(highs, sizes, strict=True)
    ]


def of_width(reader, widths):
    leasts = [2**width // 2 for width in widths]
    rests = below(reader, [max(least, 1) for least in leasts])
    return [least + rest for least, rest in zip(leasts, rests, strict=True)]


def number(reader):
    return of_width(reader, [reader.uniform(32)])[0]


def adaptive(reader, length, alphabet):
    if alphabet == 1:
        return [0] * length
    symbols, tally = [], [1] * alphabet
    while len(symbols) < length:
        total = sum(tally)
        counts = [1 + seen * (TOTAL - alphabet) // total for seen in tally]
        counts[-1] += TOTAL - sum(counts)
        for _ in range(min(1 + len(symbols) // 8, 1024, length - len(symbols))):
            symbols.append(reader.symbol(counts))
            tally[symbols[-1]] += 4
    return symbols


def read_blocks(reader, place, scales, subsample):
    firsts, strides, offered = [], [], []
    for turn, scale in enumerate(scales):
        blocks = ceiling(place.frames, scale // 2) + 3
        strides.append(min(subsample, blocks))
        firsts.append(random_word(place.seed, place.index, turn, scale, 1) % strides[-1])
        offered.append(ceiling(blocks - firsts[-1], strides[-1]))
    slots = below(reader, offered)
    return [firsts[turn] + strides[turn] * slot for turn, slot in enumerate(slots)]


def read_levels(reader, count):
    magnitudes, magnitude = [], 0
    for folded in of_width(reader, adaptive(reader, count, 32)):
        magnitude += -(folded + 1) // 2 if folded % 2 else folded // 2
        if not 0 <= magnitude < 2**30:
            raise ValueError("a level is out of range")
        magnitudes.append(magnitude)
    return [-magnitude if reader.uniform(2) else magnitude for magnitude in magnitudes]


def grid_shift(place, pursuit, subdictionary, scale):
    if pursuit == RSS:
        return shift(place.seed, place.index, subdictionary, scale)
    advance = {COARSE: 0, LOMP: 0, STEP: 1, JUMP: scale // 4 - 1}[pursuit]
    return subdictionary * advance % (scale // 2)


def decode(reader, place):
    signal = np.zeros((place.channels, place.frames))
    count = number(reader)
    if count > min(2**18, 8 * len(reader.payload)):
        raise ValueError("too many atoms")
    if count == 0:
        return signal
    used = [2**power for power in range(5, 18) if reader.uniform(2)]
    if not used:
        raise ValueError("no scales")
    pursuit = reader.uniform(5)
    hold = number(reader) + 1
    subsample = number(reader) + 1
    step = 2 ** (reader.uniform(1280) / 4 - 180)

    channels = adaptive(reader, count, place.channels)
    table = [(scale, width) for scale in used for width in range(scale.bit_length() - 1)]
    bands = [table[symbol] for symbol in adaptive(reader, count, len(table))]
    scales = [scale for scale, _ in bands]
    bins = of_width(reader, [width for _, width in bands])
    blocks = read_blocks(reader, place, scales, subsample)
    nudges = [0] * count
    if pursuit == LOMP:
        coded = below(reader, [scale // 2 for scale in scales])
        nudges = [value - scale // 4 for value, scale in zip(coded, scales, strict=True)]
    levels = read_levels(reader, count)

    for turn, scale in enumerate(scales):
        size = scale // 2
        start = grid_shift(place, pursuit, turn // hold, scale) + nudges[turn]
        start += (blocks[turn] - 2) * size - size // 2
        times = np.arange(max(start, 0), min(start + scale, place.frames))
        inner = times - start + 0.5
        carrier = np.cos(np.pi / size * (inner + size / 2) * (bins[turn] + 0.5))
        atom = np.sqrt(2 / size) * np.sin(np.pi * inner / scale) * carrier
        signal[channels[turn], times] += levels[turn] * step * atom
    largest = float(np.finfo(np.float32).max)
    return np.clip(signal, -largest, largest)
