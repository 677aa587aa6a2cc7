"""The one family of exceptions that the package raises, and its one kind of warning."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class RssmpError(Exception):
    """Anything that rssmp refuses or cannot do."""

    filename: str | None = None
    """The file that it is about, where there is one."""

    def __str__(self) -> str:
        cause = super().__str__()
        return cause if self.filename is None else f"{self.filename}: {cause}"


class OptionError(RssmpError, ValueError):
    """An option is out of range or contradicts another."""


class FileError(RssmpError):
    """A file cannot be read or written, or may not be replaced."""


class FormatError(RssmpError):
    """An input is not usable audio, or an output's format cannot hold the audio."""


class DamagedError(RssmpError):
    """An .rss stream is not what an encoder wrote."""


class UpgradeError(RssmpError):
    """An .rss stream needs a newer decoder."""


class TargetError(RssmpError):
    """The bitrate or SNR that was asked for cannot be met."""


class DeviceError(RssmpError):
    """There is no sound device, or it has stopped."""


class RssmpWarning(UserWarning):
    """The work was done, but something was missing, dropped or clipped."""


_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def warn(message: str) -> None:
    if (collected := _collected.get()) is None:
        warnings.warn(message, RssmpWarning, stacklevel=2)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Those of this thread and its workers alone, which `warnings.catch_warnings` cannot do."""
    with _collected.set(collected := list[str]()):
        yield collected
