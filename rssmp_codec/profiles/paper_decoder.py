"""Decodes the coder of the paper's section 4: a sum of atoms, each from its own subdictionary."""

import numpy as np

from rssmp_codec.arrays import Doubles, Floats
from rssmp_codec.bitstream import atom_list
from rssmp_codec.dictionary.atoms import synthesise
from rssmp_codec.profiles.segment import Atoms, Place


def decode(payload: bytes, place: Place) -> Floats:
    sequence, step_code, chosen = _read(payload, place)
    return _saturate(synthesise(chosen, sequence, place.channels) * atom_list.step_size(step_code))


def atoms(payload: bytes, place: Place) -> Atoms:
    sequence, step_code, chosen = _read(payload, place)
    return Atoms(
        chosen.channel,
        chosen.scale,
        chosen.starts(sequence) + chosen.scale // 2,
        (chosen.bin + 0.5) / chosen.scale,
        _saturate(chosen.weight * atom_list.step_size(step_code)),
    )


def _read(payload: bytes, place: Place) -> atom_list.Approximant:
    return atom_list.read(payload, place.channels, place.frames, place.seed, place.index)


def _saturate(values: Doubles) -> Floats:
    largest = float(np.finfo(np.float32).max)
    return np.clip(values, -largest, largest).astype(np.float32)
