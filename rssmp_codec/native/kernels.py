"""The marks that tell the build what to compile. docs/kernels.md says how to write a kernel."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

MARKED: dict[Callable[..., Any], str] = {}
"""Each marked function, with the name of its mark."""


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compiled, for other kernels to call."""
    MARKED[function] = "kernel"
    return function


def inline[F: Callable[..., Any]](function: F) -> F:
    """A kernel that becomes part of each of its callers."""
    MARKED[function] = "inline"
    return function


def entry[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A kernel that Python may call too. It takes its arguments by position."""

    @cache
    def compiled() -> Callable[..., R]:
        from rssmp_codec.native.calls import bind

        return bind(function)

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        return compiled()(*arguments, **keywords)

    MARKED[call] = "entry"
    return call


def table[R](function: Callable[[], R]) -> Callable[[], R]:
    """Runs in Python when the library is built. Kernels that call it get its arrays, to read."""
    MARKED[function] = "table"
    return function
