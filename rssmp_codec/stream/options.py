"""What an encoder can be asked for."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

from rssmp_codec.arguments import check_jobs, check_numbers, check_progress, check_type
from rssmp_codec.container.header import HIGHEST_RATE, LARGEST_SEED, LOWEST_RATE, PROFILES, Profile
from rssmp_codec.encoder.goals import Effort, Pursuit
from rssmp_codec.errors import OptionError
from rssmp_codec.stream.progress import Progress, no_progress

EFFORTS, PURSUITS = get_args(Effort), get_args(Pursuit)
SCALES = tuple(1 << log for log in range(5, 18))
MOST_SCALES = 8
DEFAULT_QUALITY = 5.0
HIGHEST_SNR = 300.0
HIGHEST_KBPS = 1e7
LARGEST_SIZE = 10**15
MOST_HOLD = 65_535
MOST_SUBSAMPLE = 256


def _check_whole(name: str, value: float | None, least: int, most: int) -> None:
    if value is not None:
        check_numbers(**{name: value})
        if not least <= value <= most or value % 1:
            raise OptionError(f"--{name} is a whole number from {least} to {most}, not {value}")


def check_conversion(channels: int | None, rate: int | None) -> None:
    _check_whole("channels", channels, 1, 2)
    _check_whole("rate", rate, LOWEST_RATE, HIGHEST_RATE)


@dataclass(frozen=True, kw_only=True)
class Options:
    """At most one of `quality`, `bitrate` (kb/s), `size` (bytes) and `snr` (dB), or quality 5."""

    quality: float | None = None
    bitrate: float | None = None
    size: int | None = None
    snr: float | None = None
    channels: int | None = None
    """1 or 2; by default the source's."""
    rate: int | None = None
    """In Hz; by default the source's."""
    profile: Profile | None = None
    """By default `snr` where an SNR is asked for, and `listen` otherwise."""
    effort: Effort = "normal"
    seed: int = 0
    scales: tuple[int, ...] | None = None
    pursuit: Pursuit | None = None
    hold: int | None = None
    subsample: int | None = None

    def __post_init__(self) -> None:
        targets = {name: getattr(self, name) for name in ("quality", "bitrate", "size", "snr")}
        given = {name: target for name, target in targets.items() if target is not None}
        check_numbers(**given)
        if len(given) > 1:
            raise OptionError("give only one of --quality, --bitrate, --size and --snr")
        _check_whole("size", self.size, 1, LARGEST_SIZE)
        check_conversion(self.channels, self.rate)
        check_type("scales", self.scales, Collection | None, "a tuple of sizes")
        for name, value, choices in (
            ("profile", self.profile, PROFILES),
            ("effort", self.effort, EFFORTS),
            ("pursuit", self.pursuit, PURSUITS),
        ):
            if value is not None and value not in choices:
                raise OptionError(f"--{name} is one of {', '.join(choices)}, not {value}")
        if self.quality is not None and not 0 <= self.quality <= 10:
            raise OptionError(f"--quality is 0 to 10, not {self.quality:g}")
        for name, target, top in (
            ("bitrate", self.bitrate, HIGHEST_KBPS),
            ("snr", self.snr, HIGHEST_SNR),
        ):
            if target is not None and not 0 < target <= top:
                raise OptionError(f"--{name} is over 0 and at most {top:.0f}, not {target:g}")
        for name, count, least, most in (
            ("seed", self.seed, 0, LARGEST_SEED),
            ("hold", self.hold, 1, MOST_HOLD),
            ("subsample", self.subsample, 1, MOST_SUBSAMPLE),
        ):
            if count is not None and not (isinstance(count, int) and least <= count <= most):
                raise OptionError(f"--{name} is a whole number from {least} to {most}, not {count}")
        if self.chosen_profile != "paper" and (self.pursuit or self.hold or self.subsample):
            raise OptionError("--pursuit, --hold and --subsample need --profile paper")
        if self.scales is not None and not (
            0 < len(set(self.scales)) <= MOST_SCALES and set(self.scales) <= set(SCALES)
        ):
            raise OptionError(
                f"--scales takes 1 to {MOST_SCALES} powers of two from {SCALES[0]} to {SCALES[-1]}"
            )

    @property
    def chosen_profile(self) -> Profile:
        return self.profile or ("listen" if self.snr is None else "snr")

    @property
    def takes_one_pass(self) -> bool:
        return self.bitrate is None and self.size is None and not self.aims_at_snr

    @property
    def aims_at_snr(self) -> bool:
        by_quality = self.bitrate is None and self.size is None and self.chosen_profile != "listen"
        return by_quality or self.snr is not None

    @property
    def chosen_quality(self) -> float:
        return DEFAULT_QUALITY if self.quality is None else self.quality

    @property
    def chosen_snr(self) -> float:
        """Outside the listening profile, a quality stands for an SNR."""
        return 10 + 3 * self.chosen_quality if self.snr is None else self.snr


DEFAULTS = Options()


def check_encoding(options: Options, jobs: int | None, progress: Progress = no_progress) -> None:
    check_type("options", options, Options, "Options")
    check_jobs(jobs)
    check_progress(progress)
