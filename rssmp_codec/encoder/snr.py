"""The snr profile: the layered pursuit with one step throughout, for the least squared error."""

import numpy as np

from rssmp_codec.arrays import Floats
from rssmp_codec.decoder.payloads import decode_payload
from rssmp_codec.encoder import estimates
from rssmp_codec.encoder.appraisal import Rule
from rssmp_codec.encoder.estimates import Survey
from rssmp_codec.encoder.fitting import Fitter, Method, laid_out, step_number, surveyed
from rssmp_codec.encoder.goals import ByteBudget, CodedSegment, ErrorBudget, Goal, Search
from rssmp_codec.encoder.pursuit import Diligence
from rssmp_codec.encoder.step_search import solve
from rssmp_codec.encoder.tiling import Weighing
from rssmp_codec.encoder.tuning import Appraisers, stored_appraisers
from rssmp_codec.syntax.head import COARSEST_OCTAVE, STEPS_PER_OCTAVE
from rssmp_codec.syntax.model import Model, snr_model
from rssmp_codec.syntax.place import Place

DILIGENCE = {
    "fast": Diligence(starts=1, steep_slopes=False, neglect=0.2),
    "normal": Diligence(
        starts=2, steep_slopes=True, neglect=0.05, lags=3, layerings=((-1, -6),), sweeps=12,
        promise=0
    ),
    "best": Diligence(
        starts=4, steep_slopes=True, neglect=0.02, subdictionaries=3, lags=6,
        layerings=((-1, -6), (-1, -4), (-2, -5), (-1, -4, -7)), sweeps=24, promise=-0.04,
    ),
}  # fmt: skip
PRICE, SURCHARGE = 0.3, 0.3
WEIGHING = Weighing(block_bits=6, hush=0)
ERROR_SLOPE = -1.3
"""About by how many octaves the error grows when the step is halved."""
ALL_BLOCKS = 1 << 20


def survey(samples: Floats, place: Place, search: Search) -> Survey:
    """For the profiles that minimise squared error, where even quality is one step throughout."""
    segment = laid_out(samples, place, Search())
    return surveyed([group.sample(ALL_BLOCKS) for group in segment.groups], segment.exponent)


def method_for(search: Search, model: Model, appraisers: Appraisers) -> Method:
    return Method(
        model, DILIGENCE[search.effort], WEIGHING, Rule(PRICE, SURCHARGE, appraisers["snr"])
    )


def encode(samples: Floats, place: Place, search: Search, goal: Goal) -> CodedSegment:
    segment = laid_out(samples, place, search)
    fitter = Fitter(segment, method_for(search, snr_model(), stored_appraisers()))
    if isinstance(goal, ByteBudget):
        return fitter.fit_bytes(goal)
    assert isinstance(goal, ErrorBudget)
    least, most = (bound / 4.0**segment.exponent for bound in goal)

    def rounding_error(step: int) -> float:
        return sum(each.error for each in fitter.round(step)) * 4 ** (
            COARSEST_OCTAVE - step / STEPS_PER_OCTAVE
        )

    def by_rounding(step: int) -> int:
        return solve(rounding_error, step, fitter.finest, least, most, ERROR_SLOPE)

    tried: dict[int, CodedSegment] = {}

    def error(step: int) -> float:
        tried[step] = fitter.coded(step)
        missed = decode_payload(2, "snr", tried[step].payload, place) - samples
        return float(np.einsum("ij,ij->", missed, missed, dtype=np.float64))

    fitter.aim(
        guess := step_number(
            float(np.interp(-most, -fitter.estimates().squared_error, estimates.LOG2_STEPS))
        )
    )
    step = fitter.decompose(guess, by_rounding)
    return tried[solve(error, step, fitter.finest, *goal, ERROR_SLOPE)]
