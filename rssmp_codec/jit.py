"""How inner loops are compiled, and kept on disk for later runs."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import caching
from numba.core.runtime import rtsys

P = ParamSpec("P")
R = TypeVar("R")

# Everything that lets loops vectorise, but nothing that assumes away NaN or infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}

_log = logging.getLogger(__name__)


class _TemporaryLocator(caching.UserWideCacheLocator):  # type: ignore[misc]
    """The last resort, where neither the package nor a home folder can be written to."""

    def __init__(self, function: Callable[..., object], source: str) -> None:
        super().__init__(function, source)
        self._root = os.path.join(tempfile.gettempdir(), f"rssmp-cache-{os.getuid()}")
        self._cache_path = os.path.join(self._root, self.get_suitable_cache_subpath(source))

    def ensure_cache_path(self) -> None:
        os.makedirs(self._root, 0o700, exist_ok=True)
        status = os.lstat(self._root)
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError("others could plant code in this folder")
        super().ensure_cache_path()


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _TemporaryLocator)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba's cache, made quick to load, and safe from a full disk and from simultaneous runs."""

    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, though loading needs only the runtime.
        rtsys.initialize(context)
        with suppress(Exception), self._locked():  # What cannot be loaded is compiled again.
            if compiled := self._load_overload(signature, context):
                return compiled
        _log.info("compiling %s", self._name)
        context.refresh()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError), self._locked():
            try:
                self._save_overload(signature, compiled)
            except Exception:
                # The index is written first, and must not be left pointing at older code.
                os.unlink(self._cache_file._index_path)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Without this, two runs can give one file's name to the code for different types."""
        if os.name != "posix":
            yield
            return
        import fcntl

        folder = os.open(self.cache_path, os.O_RDONLY)
        try:
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the result on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # There is nowhere to keep it, so every run compiles.
            compiled._cache = _Cache(function)
    return cast(Callable[P, R], compiled)
