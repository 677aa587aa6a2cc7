"""A group's decomposition rounded at one step, and its part of the payload."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.dictionary.mdct import SMALLEST_BLOCK
from rssmp_codec.encoder import writing
from rssmp_codec.encoder.appraisal import Rule
from rssmp_codec.encoder.group import Group, gain_between
from rssmp_codec.encoder.intervals import listed
from rssmp_codec.encoder.pursuit import Decomposition, Part
from rssmp_codec.encoder.rounding import BlockFields, round_layer
from rssmp_codec.syntax.head import ZONES
from rssmp_codec.syntax.layers import MOST_SOURCES, Layering, Sketch, sketch_length
from rssmp_codec.syntax.model import Model

ROUNDING_SWEEPS = 2


class Layer(NamedTuple):
    part: Part
    fields: BlockFields
    error: float
    """In squared steps."""
    misses: Floats
    """What rounding and refining add to the weights. Empty for a lone layer."""


class Approximant(NamedTuple):
    group: Group
    step: int
    layers: Sequence[Layer]

    @property
    def atoms(self) -> int:
        return sum(int(np.count_nonzero(layer.fields.levels)) for layer in self.layers)

    @property
    def error(self) -> float:
        """The last layer's is all that is left."""
        return self.layers[-1].error

    def intervals(self, model: Model) -> list[Ints]:
        group, borrows = self.group, any(layer.fields.lags.any() for layer in self.layers)
        layering = Layering(len(self.layers), group.sizes[-1], borrows)
        about = group.head, group.place.frames, self.step, layering
        parts = [group.envelope, listed(writing.write_head, group.memory, 2048, model, *about)]
        earlier, own = (_sketch(group, layering) for _ in range(2))
        for (subdictionary, basis, *_), fields, *_ in self.layers:
            sketches, scale = writing.Sketches(earlier, own), group.scale(self.step)
            arguments = model, scale, borrows, subdictionary, basis, fields, sketches
            parts.append(
                listed(writing.write_layer, group.memory, fields.levels.size // 4, *arguments)
            )
            earlier, own = own, earlier
        return parts


def _sketch(group: Group, layering: Layering) -> Sketch:
    length = sketch_length(group.place, layering)
    edges, magnitudes = (
        np.zeros(length // SMALLEST_BLOCK + 2, np.int32),
        np.empty((len(group.signals), length), np.int32),
    )
    return Sketch(edges, np.zeros(1, np.int64), magnitudes)


def _round(
    group: Group, part: Part, gain: float, step: int, rule: Rule, faintest: float, misses: Floats
) -> Layer:
    weights = part.weights
    blocks, channels = len(part.basis.edges) - 1, len(weights)
    each_block = (
        (channels,),
        (channels,),
        (channels, 2),
        (MOST_SOURCES,),
        (MOST_SOURCES, len(ZONES)),
    )
    shapes = [*((blocks, *shape) for shape in each_block), weights.shape]
    fields = BlockFields._make(np.empty(shape, np.int32) for shape in shapes)
    past = np.zeros((channels, group.signals.shape[1] if len(part.lags) else 0), np.float32)
    arguments = part.basis, rule, faintest, weights, gain, part.lags, past, fields, misses
    return Layer(part, fields, round_layer(group.memory(), group.scale(step), *arguments), misses)


def rounded(
    group: Group, decomposition: Decomposition, step: int, rule: Rule, faintest: float
) -> Approximant:
    """Each layer's rounding error returns to the residual, where the other layers see it.

    Only the last layer is filled with noise.
    """
    own_step, parts, residual = decomposition
    gain = gain_between(own_step, step)
    if residual is None:
        unwanted = np.empty((len(group.signals), 0), np.float32)
        layer = _round(group, parts[0], gain, step, rule, faintest, unwanted)
        return Approximant(group, step, [layer])
    residual, held = residual.copy(), [part.weights * np.float32(gain) for part in parts]
    for _ in range(ROUNDING_SWEEPS):
        layers = []
        for n, part in enumerate(parts):
            found = group.analyse(residual, part.basis, step)
            aim, fill = (
                part._replace(weights=held[n] + found),
                faintest if part is parts[-1] else 1e30,
            )
            layers.append(_round(group, aim, 1, step, rule, fill, np.empty_like(found)))
            group.add(-found - layers[-1].misses, part.basis, step, residual)
            held[n] = aim.weights + layers[-1].misses
    return Approximant(group, step, layers)
