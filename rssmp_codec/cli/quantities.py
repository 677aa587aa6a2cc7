"""Times, sizes and bitrates as people write them."""

import re
from collections.abc import Callable

import click

_NUMBER = r"(\d{1,30}\.?\d{0,30}|\.\d{1,30})"
_POWERS = {"k": 3, "m": 6, "g": 9}
"""Of ten. They are parsed with the number, as 4.1 * 10**6 would be a byte short."""


def seconds_in(text: str) -> float:
    if not (match := re.fullmatch(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:\.\d*)?)", text)):
        return float(text)
    return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3])


def bytes_in(text: str) -> int:
    if not (match := re.fullmatch(rf"{_NUMBER} ?([kmg]?)b?", text.lower())):
        return int(text)
    return int(float(f"{match[1]}e{_POWERS[match[2]]}") if match[2] else match[1])


def kbps_in(text: str) -> float:
    if not (match := re.fullmatch(rf"{_NUMBER} ?([km])(bps|b(it)?(/s)?)?", text.lower())):
        return float(text)
    return float(f"{match[1]}e{_POWERS[match[2]] - 3}")


class Quantity(click.ParamType):  # type: ignore[type-arg]  # Generic only in later releases.
    def __init__(self, name: str, parse: Callable[[str], float], examples: str) -> None:
        self.name, self._parse, self._examples = name, parse, examples

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return self._parse(str(value).strip())
        except ValueError, OverflowError:
            self.fail(f"give {self._examples}, not {value}", param, ctx)
