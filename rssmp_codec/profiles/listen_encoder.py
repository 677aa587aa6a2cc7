"""The listen profile: the layered pursuit on a signal weighted by its own envelope."""

from collections.abc import Sequence

import numpy as np

from rssmp_codec.arrays import Complexes, Floats
from rssmp_codec.bitstream.envelope import Precision
from rssmp_codec.bitstream.range_coder import Writer
from rssmp_codec.dictionary.layer import Approximant
from rssmp_codec.dictionary.mdct import Basis
from rssmp_codec.perceptual import analysis, weighting, width
from rssmp_codec.perceptual.envelope import OCTAVE
from rssmp_codec.perceptual.spectrogram import BANDWIDTHS, bands_of, stft
from rssmp_codec.perceptual.tuning import Tuning, tuning_at, tuning_for
from rssmp_codec.perceptual.whitening import Whitening
from rssmp_codec.profiles.fitting import Fitter, Method, normalise, step_index
from rssmp_codec.profiles.listen_decoder import (
    MOST_GAPS,
    Head,
    Side,
    code_body,
    code_head,
    with_margins,
)
from rssmp_codec.profiles.segment import (
    ByteBudget,
    CodedSegment,
    Goal,
    Place,
    Quality,
    Search,
    Survey,
)
from rssmp_codec.profiles.survey import LOG2_STEPS, curves, histogram
from rssmp_codec.profiles.survey import survey as plain_survey
from rssmp_codec.pursuit.layered import Diligence
from rssmp_codec.pursuit.tiling import Thoroughness

METHODS = {
    "fast": Method(Diligence(Thoroughness((0,), 1), 0.5, 1, 0), (), 0),
    "normal": Method(Diligence(Thoroughness((0, 2), 2), 0.15, 1, 0), (), 0),
    "best": Method(Diligence(Thoroughness((0, 1, 3), 4), 0.05, 3, 24), ((-1, -6), (-2, -5)), 0),
}
WHITENING_ROUNDS = {"fast": 6, "normal": 12, "best": 24}
WHITENING_TOLERANCE = {"fast": 0.6, "normal": 0.1, "best": 0.02}
"""Beside the coding noise."""
LARGEST_HEAD = 0.7
"""The share of a budget above which the envelope is made coarser."""
SURVEY_QUALITY = 4
SURVEY_HOPS = 4


def survey(samples: Floats, place: Place) -> Survey:
    """Weights one plain MDCT by its own rough envelope. The rungs are steps of quality."""
    bands, tuning = bands_of(place.sample_rate, BANDWIDTHS), tuning_for(SURVEY_QUALITY)
    basis = Basis.uniform(2 * SURVEY_HOPS * bands.hop, 0, place.frames)
    rows = np.array([basis.analyse(channel) for channel in normalise(samples)[1]])
    rows = rows.reshape(-1, SURVEY_HOPS * bands.hop)
    means = bands.means.repeat(SURVEY_HOPS, 0)[SURVEY_HOPS // 2 : -SURVEY_HOPS // 2]
    powers = np.square(rows) @ (means / means.sum(0))
    loudness = analysis.loudness(powers)
    envelope = (np.log2(powers + np.float32(2.0**-60)) * OCTAVE).astype(np.int32)
    (shape,) = weighting.noise_shapes(envelope[None], tuning.masking(loudness), bands)
    gains = weighting.gains_of(shape, bands)[:, :-1] * 2 ** (
        tuning.log_noise(loudness, SURVEY_QUALITY) / 2
    )
    payload_bytes, errors = curves(histogram(rows[:, 1::SURVEY_HOPS] / gains) * SURVEY_HOPS)
    # The envelope takes about the geometric mean of the atoms' rate and 1.5 kb/s a channel.
    sounding_seconds = rows.any(1).sum() * rows.shape[1] / place.sample_rate
    return Survey(payload_bytes + np.sqrt(payload_bytes * sounding_seconds * 190), errors)


def encode(samples: Floats, place: Place, search: Search, goal: Goal) -> CodedSegment:
    if isinstance(goal, Quality):
        tuning = tuning_for(goal.value)
    else:
        sounding = int(samples.any(1).sum())
        tuning = tuning_at(goal.most * 8e-3 * place.sample_rate / place.frames / sounding)
    return encode_tuned(samples, place, search, goal, tuning)


def encode_tuned(
    samples: Floats, place: Place, search: Search, goal: Goal, tuning: Tuning
) -> CodedSegment:
    preamble, samples = normalise(samples)
    place, margin = with_margins(place)
    samples = analysis.continued(samples, margin)
    groups = [samples[group] for group in preamble.groups(place.groups)]
    full = bands_of(place.sample_rate, BANDWIDTHS)
    spectra = [[stft(signal, full.hop) for signal in group] for group in groups]
    loudness = analysis.loudness(
        np.array([full.power(each[1::2]) for group in spectra for each in group])
    )
    masking = tuning.masking(loudness)

    for coarser in range(0, 48, 6):
        precision = tuning.precision(coarser)
        sides = [
            _side(*each, place.sample_rate, loudness, precision, tuning)
            for each in zip(groups, spectra, strict=True)
        ]
        head = Writer()
        _, outlines = code_head(head, Head(preamble, masking, precision, sides), place)
        if isinstance(goal, Quality) or len(head.finish()) <= LARGEST_HEAD * goal.most:
            break

    whitenings = [
        [
            Whitening(each, weighting.gains_of(shape, outline.bands), place.frames)
            for each, shape in zip(group_spectra, outline.shapes, strict=True)
        ]
        for group_spectra, outline in zip(spectra, outlines, strict=True)
    ]
    guesses = np.array([each.guess for group in whitenings for each in group])
    estimates, fixed = plain_survey(guesses, place), len(head.finish())
    if isinstance(goal, Quality):
        relief = np.mean([analysis.noise_relief(side.likeness) for side in sides])
        log_step = (tuning.log_noise(loudness, goal.value) + float(relief)) / 2
    else:
        log_step = float(np.interp(goal.most - fixed, estimates.payload_bytes, LOG2_STEPS))
    coding_noise = float(np.interp(-log_step, -LOG2_STEPS, estimates.squared_error)) / len(guesses)
    limits = WHITENING_TOLERANCE[search.effort] * coding_noise, WHITENING_ROUNDS[search.effort]
    whites = [np.array([each.refined(*limits) for each in group]) for group in whitenings]
    del spectra, whitenings, guesses

    def write(step: int, approximants: Sequence[Approximant]) -> bytes:
        writer = head.copy()
        code_body(writer, (step, approximants), outlines, place)
        return writer.finish()

    method = METHODS[search.effort]._replace(price=max(tuning.price, 0.02))
    fitter = Fitter(whites, place, search, method, write)
    if isinstance(goal, ByteBudget):
        return fitter.fit_bytes(goal, fixed)
    return fitter.coded(fitter.decompose(step_index(2**log_step)))


def _side(
    signals: Floats,
    spectra: Sequence[Complexes],
    sample_rate: int,
    loudness: float,
    precision: Precision,
    tuning: Tuning,
) -> Side:
    bandwidth = analysis.bandwidth(spectra, 2 ** (loudness - tuning.bandwidth_depth))
    bands = bands_of(sample_rate, bandwidth)
    powers = [bands.power(each) for each in spectra]
    floor = 2 ** (loudness - tuning.envelope_depth)
    levels = analysis.envelope_levels(powers, bands, floor, precision, tuning)
    likeness = widths = np.zeros(0, np.int64)
    if len(spectra) == 2:
        likeness = analysis.likeness(spectra, powers, bands)
        widths = width.measure(spectra[0], spectra[1], bands, likeness)
    return Side(bandwidth, levels, likeness, widths, analysis.gaps(signals, sample_rate, MOST_GAPS))
