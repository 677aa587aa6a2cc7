"""The listen profile: the layered pursuit, with steps that follow the signal's own envelope."""

from collections.abc import Sequence

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.bands import Bands, frame_count, hop_of, in_vectors, place_centres
from rssmp_codec.decoder.format2.envelope import MIDDLE, UNIT
from rssmp_codec.decoder.format2.masking import Masking, shape_noise
from rssmp_codec.encoder import hearing
from rssmp_codec.encoder.envelope import measure_powers, outline, round_envelope
from rssmp_codec.encoder.estimates import Survey
from rssmp_codec.encoder.fitting import Fitter, LaidOut, Method, laid_out, step_number, surveyed
from rssmp_codec.encoder.goals import ByteBudget, CodedSegment, Goal, Quality, Search
from rssmp_codec.encoder.group import Group
from rssmp_codec.encoder.intervals import byte_count, listed
from rssmp_codec.encoder.pursuit import Diligence
from rssmp_codec.encoder.tiling import Weighing
from rssmp_codec.encoder.tuning import Tuning, stored_appraisers, stored_lines, tuning_at
from rssmp_codec.encoder.writing import write_envelope
from rssmp_codec.syntax.envelope import MOST_BANDS, Envelope, speed_count
from rssmp_codec.syntax.model import Model, listen_model
from rssmp_codec.syntax.place import Place

DILIGENCE = {
    "fast": Diligence(starts=1, steep_slopes=False, neglect=0.5),
    "normal": Diligence(starts=2, steep_slopes=True, neglect=0.1, lags=2),
    "best": Diligence(
        starts=4, steep_slopes=True, neglect=0.05, subdictionaries=3, lags=6,
        layerings=((-1, -6),), sweeps=15, promise=-0.03,
    ),
}  # fmt: skip
HUSH = 1e6
TOLL_KBPS, FAST_TOLLS = (12, 32), (0, 0.07)
"""At low rates, the few atoms at the top are worth too much to leave out."""
SURVEY_KBPS = 24
ENVELOPE_BYTES = 3.5
"""What a group's typically takes for each of its frames."""
LARGEST_ENVELOPE = 0.7
"""The share of a budget above which the envelope is made coarser."""
QUALITIES = (0, 5, 10)
QUALITY_KBPS = (6, 30, 120)
"""What each typically takes for a channel."""
QUALITY_STEPS = (-2.2, -4.6, -7.5)
"""The log2 of the step."""


def bands_for(sample_rate: int, tuning: Tuning) -> Bands:
    centres = np.empty(MOST_BANDS, np.int32)
    return Bands(
        sample_rate,
        hop_of(sample_rate),
        centres[: place_centres(sample_rate, tuning.settings, centres)],
    )


def band_powers(group: Group, bands: Bands, stride: int = 1) -> Floats:
    """One frame in `stride` is measured, and stands for the others."""
    frames, width = frame_count(group.place.frames, bands.hop), in_vectors(len(bands.centres))
    powers = np.empty((len(group.signals), -(-frames // stride), width), np.float32)
    measure_powers(
        group.memory(), bands, group.signals, group.lead - bands.hop, stride * bands.hop, powers
    )
    return powers if stride == 1 else powers.take(np.arange(frames) // stride, 1)


def _envelope_logs(
    group: Group, bands: Bands, powers: Floats, loudness: Ints, tuning: Tuning
) -> Floats:
    """It also gives the group a masking, which is yet to be filled."""
    (channels, frames, _), centres = powers.shape, bands.centres
    depth = tuning.bandwidth_depth
    count = hearing.band_count(group.memory(), powers, loudness, len(centres), depth)
    planes = np.zeros((2, channels, frames, in_vectors(count)), np.int32)
    group.masking = Masking(bands._replace(centres=centres[:count]), tuning.settings, *planes)
    return hearing.envelope_logs(group.memory(), powers, loudness, centres, count, tuning)


def _mask(
    group: Group, bands: Bands, powers: Floats, loudness: Ints, tuning: Tuning, model: Model
) -> None:
    """Gives the group its envelope, and the masking that follows."""
    logs, settings = _envelope_logs(group, bands, powers, loudness, tuning), tuning.settings
    channels, frames, count = logs.shape
    joint = hearing.joined(logs) if channels == 2 else None
    envelope = Envelope(
        np.array([count, joint is not None], np.int32),
        loudness,
        np.empty((channels, speed_count(frames)), np.int32),
        np.empty((channels, frames, MOST_BANDS), np.int32),
    )
    coded = logs if joint is None else joint
    round_envelope(group.memory(), tuning.envelope_rule, settings, coded, envelope)
    outline(group.memory(), envelope, group.masking)
    about = model, settings, len(bands.centres), envelope
    group.envelope = listed(write_envelope, group.memory, envelope.levels.size, *about)


def loudness_of(
    segment: LaidOut, bands: Bands, powers: Sequence[Floats], grain: float
) -> list[Ints]:
    courses = [np.empty(each.shape[:2], np.float32) for each in powers]
    for each, course in zip(powers, courses, strict=True):
        hearing.measure_loudness(each, len(bands.centres), course)
    overall, grain = hearing.overall_loudness(np.concatenate(courses)), grain / 2**segment.exponent
    return [
        hearing.loudness_codes(group.memory(), course, overall, grain)
        for group, course in zip(segment.groups, courses, strict=True)
    ]


def fitter_for(
    segment: LaidOut, search: Search, tuning: Tuning, model: Model, most: float = np.inf
) -> Fitter:
    """With envelopes of no more than their share of `most` bytes, if they can be."""
    groups = segment.groups
    bands = bands_for(groups[0].place.sample_rate, tuning)
    powers = [band_powers(group, bands) for group in groups]
    loudness = loudness_of(segment, bands, powers, search.grain)
    for coarser in range(0, 36, 5):
        for group, own_powers, own_loudness in zip(groups, powers, loudness, strict=True):
            _mask(group, bands, own_powers, own_loudness, tuning.coarser(coarser), model)
        if byte_count(group.envelope for group in groups) <= LARGEST_ENVELOPE * most:
            break
    for group in groups:
        group.pin_ends()
    weighing = Weighing(tuning.block_bits, HUSH)
    return Fitter(
        segment,
        Method(model, DILIGENCE[search.effort], weighing, tuning.atoms_rule, 2**tuning.faintest),
    )


def _tuning_at(kbps: float, search: Search) -> Tuning:
    tuning = tuning_at(kbps, stored_lines(), stored_appraisers())
    toll = float(np.interp(kbps, TOLL_KBPS, FAST_TOLLS)) if search.effort == "fast" else 0.0
    return tuning._replace(atoms_rule=tuning.atoms_rule._replace(toll=toll))


def survey(samples: Floats, place: Place, search: Search) -> Survey:
    """The rungs are steps of quality. The envelope is measured roughly, and not coded."""
    segment, tuning = laid_out(samples, place, Search()), _tuning_at(SURVEY_KBPS, search)
    bands, frames = (
        bands_for(place.sample_rate, tuning),
        frame_count(place.frames, hop_of(place.sample_rate)),
    )
    powers = [band_powers(group, bands, 2) for group in segment.groups]
    loudness = loudness_of(segment, bands, powers, search.grain)
    for group, own_powers, own_loudness in zip(segment.groups, powers, loudness, strict=True):
        logs = _envelope_logs(group, bands, own_powers, own_loudness, tuning)
        group.masking.envelopes[..., : logs.shape[2]] = logs * UNIT + MIDDLE
        shape_noise(group.memory(), group.masking, own_loudness)
    weights = [group.turned_sample(step_number(QUALITY_STEPS[1])) for group in segment.groups]
    atoms, errors = surveyed(weights)
    envelopes = ENVELOPE_BYTES * frames * len(segment.groups)
    return Survey(atoms + np.minimum(envelopes, atoms / 2), errors)


def encode(samples: Floats, place: Place, search: Search, goal: Goal) -> CodedSegment:
    segment = laid_out(samples, place, search)
    if isinstance(goal, Quality):
        kbps = float(np.exp(np.interp(goal.value, QUALITIES, np.log(QUALITY_KBPS))))
        fitter = fitter_for(segment, search, _tuning_at(kbps, search), listen_model())
        fitter.aim(step := step_number(float(np.interp(goal.value, QUALITIES, QUALITY_STEPS))))
        return fitter.coded(fitter.decompose(fitter.relieved(step)))
    assert isinstance(goal, ByteBudget)
    sounding_seconds = max(int(np.count_nonzero(samples[:, ::16])), 1) * 16 / place.sample_rate
    tuning = _tuning_at(goal.most * 8e-3 / sounding_seconds, search)
    return fitter_for(segment, search, tuning, listen_model(), goal.most).fit_bytes(goal)
