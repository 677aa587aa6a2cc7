"""Opens inputs and outputs, so that errors name their file and an output is whole or absent."""

import io
import os
import shutil
import stat
import sys
import threading
from collections.abc import Buffer, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, BinaryIO, cast

from rssmp_codec.arguments import ArgumentError, wrong_type
from rssmp_codec.errors import FileError, RssmpError

Path = str | os.PathLike[str]
Input = Path | Buffer | IO[bytes]
"""A path, a file's content in any buffer, or an open binary file, read from where it stands."""
Output = Path | IO[bytes]

_COPY_IN_MEMORY = 1 << 20

_parts: dict[str, IO[bytes]] = {}
"""The hidden files that are being written."""
_parts_lock = threading.RLock()


def path_of(place: Input) -> str | None:
    return os.fspath(place) if isinstance(place, str | os.PathLike) else None


def required_path(place: Path, role: str) -> str:
    if (path := path_of(place)) is None:
        raise wrong_type(f"the {role}", place, "a path")
    return path


def name_of(place: Input) -> str | None:
    name = path_of(place) or getattr(place, "name", None)
    return name if isinstance(name, str) else None


@contextmanager
def naming(place: Input) -> Iterator[None]:
    """Errors that are not yet about a file are about this one."""
    try:
        try:
            yield
        except OSError as error:
            raise FileError(error.strerror or str(error)) from error
    except RssmpError as error:
        if error.filename is None:
            error.filename = name_of(place)
        raise


def _content_of(source: Input) -> bytes | None:
    if isinstance(source, bytes):
        return source
    try:
        with memoryview(cast(bytes, source)) as view:
            return view.tobytes() if view.ndim and view.format != "O" else None
    except TypeError, ValueError:
        return None


def _check_file(file: object, role: str, wanted: str, *methods: str) -> None:
    if isinstance(file, io.TextIOBase):
        raise ArgumentError(f"the {role} is open as text; open it in binary mode")
    if not all(hasattr(file, method) for method in methods):
        raise wrong_type(f"the {role}", file, wanted)
    if getattr(file, "closed", False):
        raise FileError(f"the {role} is closed")


@contextmanager
def reading(source: Input) -> Iterator[BinaryIO]:
    with naming(source), ExitStack() as stack:
        if (path := path_of(source)) is not None:
            yield stack.enter_context(open(path, "rb"))
        elif (content := _content_of(source)) is not None:
            yield io.BytesIO(content)
        else:
            _check_file(source, "input", "a path, a buffer of bytes or a binary file", "read")
            yield cast(BinaryIO, source)


@contextmanager
def copied(file: IO[bytes], opening: bytes = b"") -> Iterator[BinaryIO]:
    """`opening` and the rest of `file`, as a temporary file. A short one stays in memory."""
    held = io.BytesIO()
    held.write(opening)
    while held.tell() <= _COPY_IN_MEMORY:
        if not held.write(file.read(_COPY_IN_MEMORY)):
            held.seek(0)
            yield held
            return
    import tempfile

    with tempfile.TemporaryFile(buffering=0) as copy:
        named = _Named(copy, tempfile.gettempdir())
        named.write(held.getvalue())
        shutil.copyfileobj(file, named, _COPY_IN_MEMORY)
        copy.seek(0)
        yield cast(BinaryIO, copy)


@contextmanager
def reading_regular(source: Input) -> Iterator[BinaryIO]:
    """Unbuffered, and starting at 0: the file itself, or else a copy."""
    with reading(source) as file:
        if path_of(source) is not None and identity_of(file):
            with open(file.fileno(), "rb", buffering=0, closefd=False) as unbuffered:
                yield unbuffered
        else:
            with copied(file) as copy:
                yield copy


def is_flowing(source: Input) -> bool:
    """Whether it is a pipe or a device, whose content may still be in the making."""
    if status := status_of(source):
        return not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode))
    return not (getattr(source, "closed", False) or getattr(source, "seekable", lambda: True)())


def status_of(place: Input) -> os.stat_result | None:
    """None for what does not exist, or is not the system's."""
    try:
        path = path_of(place)
        return os.fstat(cast(BinaryIO, place).fileno()) if path is None else os.stat(path)
    except OSError, AttributeError, ValueError:
        return None


def identity_of(place: Input) -> tuple[int, int] | None:
    """The same for all names of one regular file."""
    status = status_of(place)
    return (status.st_dev, status.st_ino) if status and stat.S_ISREG(status.st_mode) else None


def listed(sources: Input | Iterable[Input]) -> list[Input]:
    """Names, buffers and files can be iterated over too, but each is one input."""
    one = cast(Input, sources)
    is_one = isinstance(one, str) or hasattr(one, "read") or _content_of(one) is not None
    if is_one or not isinstance(sources, Iterable):
        return [one]
    return list(sources)


def is_rewindable(file: BinaryIO) -> bool:
    """Whether what has been written can be written over."""
    if not isinstance(getattr(file, "file", file), _PLAIN_FILES) or not file.seekable():
        return False
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            return not fcntl.fcntl(file.fileno(), fcntl.F_GETFL) & os.O_APPEND
    return "a" not in getattr(file, "mode", "")


_PLAIN_FILES = io.BufferedWriter, io.BufferedRandom, io.BytesIO, io.FileIO


class _Named:
    """A file whose errors carry its name, even while another file's name is in force."""

    def __init__(self, file: IO[bytes], place: Output) -> None:
        self.file, self._place = file, place

    def write(self, data: Any) -> int:
        with naming(self._place):
            rest = memoryview(data)
            while rest and (taken := self.file.write(rest)) is not None:
                rest = rest[taken:]  # An unbuffered file may take only a part.
        return len(data)

    def flush(self) -> None:
        with naming(self._place):
            self.file.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)


def _open_part(path: str) -> IO[bytes]:
    folder = os.path.dirname(os.path.realpath(path))
    part = os.path.join(folder, f".rssmp-{os.urandom(8).hex()}.part")
    with _parts_lock:
        return _parts.setdefault(part, open(part, "xb", 0))


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):
        file.close()
    with _parts_lock, suppress(OSError):
        if _parts.pop(file.name, None):
            os.unlink(file.name)


def release_part(file: IO[bytes]) -> str | None:
    """Close a file from `writing`, and leave it where it is. Its path, if it is a hidden part."""
    with _parts_lock:
        if not (part := _parts.pop(getattr(file, "name", ""), None)):
            return None
    part.close()
    return part.name


def abandon_outputs() -> None:
    """For a process that is about to end: remove every part, and let no thread begin another."""
    _parts_lock.acquire()
    for file in list(_parts.values()):
        _discard(file)


def check_target(target: Output, force: bool, sources: Iterable[Input]) -> None:
    with naming(target):
        identity = identity_of(target)
        if identity and identity in map(identity_of, sources):
            raise FileError("it is an input, and cannot be the output too")
        if (path := path_of(target)) is None:
            _check_file(target, "output", "a path or a binary file", "write", "flush")
        elif os.path.isdir(path) or not os.path.basename(path):
            raise FileError("it is a folder; use --output-dir to write into one")
        elif identity and not force:
            raise FileError("it already exists; --force replaces it")


@contextmanager
def writing(
    target: Output, force: bool, sources: Iterable[Input] = (), durable: bool = False
) -> Iterator[BinaryIO]:
    """A path gets its file only on success. Pipes and devices are written to, not replaced."""
    check_target(target, force, sources)
    path = path_of(target)
    if path is None:
        named = cast(BinaryIO, _Named(cast(BinaryIO, target), target))
        yield named
        named.flush()
        return
    status = status_of(path)
    special = status and not stat.S_ISREG(status.st_mode)
    with naming(path):
        file = open(path, "wb", 0) if special else _open_part(path)  # noqa: SIM115
    try:
        with naming(path):
            if status and not special:
                shutil.copymode(path, file.name)
        yield cast(BinaryIO, _Named(file, path))
        with naming(path):
            if durable:
                os.fsync(file.fileno())
            file.close()
            if file.name in _parts:
                check_target(path, force, ())
                os.replace(file.name, os.path.realpath(path))
    finally:
        _discard(file)
