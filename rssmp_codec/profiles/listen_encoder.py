"""The listen profile: the layered pursuit on a signal weighted by its own envelope."""

from collections.abc import Sequence

import numpy as np

from rssmp_codec.arrays import Floats
from rssmp_codec.bitstream.range_coder import Writer
from rssmp_codec.dictionary.layer import Approximant
from rssmp_codec.perceptual import analysis, weighting
from rssmp_codec.perceptual.spectrogram import BANDWIDTHS, bands_of, stft
from rssmp_codec.perceptual.tuning import Tuning, tuning_at
from rssmp_codec.profiles.fitting import Fitter, Method, normalise, step_index
from rssmp_codec.profiles.listen_decoder import MOST_GAPS, Head, Side, code_body, code_head
from rssmp_codec.profiles.segment import ByteBudget, CodedSegment, Goal, Place, Quality, Search
from rssmp_codec.profiles.survey import survey
from rssmp_codec.pursuit.layered import Diligence
from rssmp_codec.pursuit.tiling import Thoroughness

METHODS = {
    "fast": Method(Diligence(Thoroughness((0,), 1), 0.3, 1, 0), (), 0),
    "normal": Method(Diligence(Thoroughness((0, 2), 2), 0.15, 1, 0), (), 0),
    "best": Method(Diligence(Thoroughness((0, 1, 2, 4), 4), 0.02, 3, 30), ((-1, -6), (-2, -5)), 0),
}
CORRECTIONS = {"fast": 1, "normal": 2, "best": 3}
LARGEST_HEAD = 0.7
"""The share of a budget above which the envelope is made coarser."""


def encode(samples: Floats, place: Place, search: Search, goal: Goal) -> CodedSegment:
    if isinstance(goal, Quality):
        kbps = 6 * 2 ** (goal.value / 2)
    else:
        sounding = int(samples.any(1).sum())
        kbps = goal.most * 8e-3 * place.sample_rate / place.frames / sounding
    return encode_tuned(samples, place, search, goal, tuning_at(kbps))


def encode_tuned(
    samples: Floats, place: Place, search: Search, goal: Goal, tuning: Tuning
) -> CodedSegment:
    preamble, samples = normalise(samples)
    groups = [samples[group] for group in preamble.groups(place.groups)]
    full = bands_of(place.sample_rate, BANDWIDTHS)
    spectra = [[stft(signal, full.hop) for signal in group] for group in groups]
    loudness = analysis.loudness(
        np.array([full.power(each[1::2]) for group in spectra for each in group])
    )
    masking = tuning.masking(loudness)

    for coarser in range(0, 48, 6):
        precision, sides = tuning.precision(coarser), []
        for group, group_spectra in zip(groups, spectra, strict=True):
            bandwidth = analysis.bandwidth(group_spectra, 2 ** (loudness - tuning.bandwidth_depth))
            bands = bands_of(place.sample_rate, bandwidth)
            powers = [bands.power(each) for each in group_spectra]
            floor = 2 ** (loudness - tuning.envelope_depth)
            levels = analysis.envelope_levels(powers, bands, floor, precision, tuning)
            likeness = analysis.likeness(group_spectra, powers, bands)
            sides.append(
                Side(
                    bandwidth, levels, likeness, analysis.gaps(group, place.sample_rate, MOST_GAPS)
                )
            )
        head = Writer()
        _, outlines = code_head(head, Head(preamble, masking, precision, sides), place)
        if isinstance(goal, Quality) or len(head.finish()) <= LARGEST_HEAD * goal.most:
            break

    for group, group_spectra, outline in zip(groups, spectra, outlines, strict=True):
        for signal, each, shape in zip(group, group_spectra, outline.shapes, strict=True):
            gains = weighting.gains_of(shape, outline.bands)
            signal[:] = weighting.whiten(signal, each, gains, CORRECTIONS[search.effort])

    def write(step: int, approximants: Sequence[Approximant]) -> bytes:
        writer = head.copy()
        code_body(writer, (step, approximants), outlines, place)
        return writer.finish()

    method = METHODS[search.effort]._replace(price=max(tuning.price, 0.02))
    fitter = Fitter(groups, place, search, method, write)
    if isinstance(goal, ByteBudget):
        return fitter.fit_bytes(goal, len(head.finish()))
    followed = (masking.slow_share + masking.overall_share - 32) / 64
    log_noise = (1 - followed) * loudness - np.mean(masking.offsets[:6]) / 3 + 3 - goal.value
    return fitter.coded(fitter.decompose(step_index(2 ** (log_noise / 2))))
