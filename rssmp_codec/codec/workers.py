"""Runs tasks on worker processes, in order and with little in flight.

Processes, because the range coder holds the GIL. They are forked when first needed, and arrays
cross in shared memory, which is several times cheaper than a pipe.
"""

import mmap
import os
import pickle
import select
import signal
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import cache
from typing import Any, NoReturn, Self, TypeVar

from rssmp_codec.errors import OptionError, RssmpError, WorkerError

R = TypeVar("R")

MOST_JOBS = 256

_SHARED_BYTES = 1 << 26
"""Room for the largest segment in float64. Only the pages that are used take memory."""

_living: set["_Worker"] = set()


def all_cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MOST_JOBS)


def stop_all_workers() -> None:
    for worker in list(_living):
        worker.stop()


class _Channel:
    """One end of a link between two processes that take turns to speak."""

    def __init__(self, reading: int, writing: int, shared: mmap.mmap) -> None:
        self._in = open(reading, "rb")  # noqa: SIM115
        self._out = open(writing, "wb")  # noqa: SIM115
        self._shared = memoryview(shared)
        self.descriptors = reading, writing

    def fileno(self) -> int:
        return self._in.fileno()

    def send(self, message: object) -> None:
        spans: list[slice] = []

        def share(buffer: pickle.PickleBuffer) -> bool:
            data = buffer.raw()
            start = -(-spans[-1].stop // 64) * 64 if spans else 0
            if start + len(data) > len(self._shared):
                return True
            spans.append(slice(start, start + len(data)))
            self._shared[spans[-1]] = data
            return False

        pickled = pickle.dumps(message, 5, buffer_callback=share)
        pickle.dump((pickled, spans), self._out)
        self._out.flush()

    def receive(self, copy: bool) -> Any:
        """Without `copy`, the message's arrays last only until the answer is sent."""
        pickled, spans = pickle.load(self._in)
        views = [self._shared[span] for span in spans]
        return pickle.loads(pickled, buffers=map(bytearray, views) if copy else views)

    def close(self) -> None:
        self._in.close()
        with suppress(BrokenPipeError):
            self._out.close()


class _Worker:
    def __init__(self) -> None:
        shared = mmap.mmap(-1, _SHARED_BYTES)
        tasks, results = os.pipe(), os.pipe()
        self.channel = _Channel(results[0], tasks[1], shared)
        far_end = _Channel(tasks[0], results[1], shared)
        # Until the child has its own handlers and is on the list, a signal would be mishandled.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self._pid = os.fork()
            _living.add(self)
            if not self._pid:
                _serve(far_end)
        finally:
            far_end.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def fileno(self) -> int:
        return self.channel.fileno()

    def begin(self, function: Callable[..., object], arguments: tuple[Any, ...]) -> None:
        with suppress(BrokenPipeError):  # `outcome` reports the death.
            self.channel.send((function, arguments))

    def outcome(self) -> Any:
        try:
            return self.channel.receive(copy=True)
        except (EOFError, pickle.UnpicklingError):
            self.stop()
            return WorkerError("a worker process died; if memory is short, try fewer --jobs")

    def stop(self) -> None:
        if self in _living:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)
            _living.discard(self)


def _release_pipes(keep: Iterable[int]) -> None:
    """An inherited end of a pipe would keep its reader from ever seeing the end."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, *keep}:
        with suppress(OSError):
            if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                os.dup2(nothing, descriptor)  # Not closed, as some object still owns the number.


def _serve(channel: _Channel) -> NoReturn:
    """A worker's life. It ends when the parent's end of the channel closes, for any reason."""
    try:
        _release_pipes(keep=channel.descriptors)
        _living.clear()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, signal.valid_signals())
        while True:
            channel.send(_attempt(*channel.receive(copy=False)))
    finally:
        os._exit(0)


@cache
def _thread_pools() -> Any:
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()


def _one_blas_thread() -> AbstractContextManager[object]:
    """The codec's products are small, and BLAS's threads would fight the other workers."""
    settled = os.environ.get("OPENBLAS_NUM_THREADS") == "1"  # As the command line leaves it.
    return nullcontext() if settled else _thread_pools().limit(limits=1, user_api="blas")


def _attempt(function: Callable[..., R], arguments: tuple[Any, ...]) -> R | Exception:
    try:
        with _one_blas_thread():
            return function(*arguments)
    except Exception as error:
        if not isinstance(error, RssmpError):
            import traceback

            error.add_note(traceback.format_exc())  # Tracebacks do not cross processes.
        return error


class Workers:
    """Up to `jobs` processes; None is one for each core. With one job, nothing is forked."""

    def __init__(self, jobs: int | None = 1) -> None:
        if jobs is not None and not 1 <= jobs <= MOST_JOBS:
            raise OptionError(f"--jobs is 1 to {MOST_JOBS}, not {jobs}")
        self.jobs = (jobs or all_cores()) if hasattr(os, "fork") else 1
        self._idle: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _dismiss(self._idle)
        self._idle = []

    def map(
        self,
        function: Callable[..., R],
        tasks: Iterable[tuple[Any, ...]],
        would_wait: Callable[[], bool] = lambda: False,
    ) -> Iterator[R]:
        """`function(*task)` for each task. While `would_wait`, results go before new tasks."""
        with closing(self.outcomes(function, tasks, 2 * self.jobs, would_wait)) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome

    def outcomes(
        self,
        function: Callable[..., R],
        tasks: Iterable[tuple[Any, ...]],
        window: int,
        would_wait: Callable[[], bool] = lambda: False,
    ) -> Generator[R | Exception, None, None]:
        """Each task's result or exception, with at most `window` begun and not yet handed on."""
        if self.jobs == 1:
            yield from (_attempt(function, task) for task in tasks)
            return
        remaining = iter(tasks)
        busy: dict[_Worker, int] = {}
        done: dict[int, R | Exception] = {}
        upcoming: tuple[Any, ...] | None = None
        begun = handed = 0
        exhausted = False
        try:
            while not exhausted or handed < begun:
                if upcoming is not None and len(busy) < self.jobs and begun - handed < window:
                    worker = self._idle.pop() if self._idle else _Worker()
                    busy[worker] = begun
                    worker.begin(function, upcoming)
                    begun, upcoming = begun + 1, None
                elif upcoming is None and not exhausted and (handed == begun or not would_wait()):
                    upcoming = next(remaining, None)
                    exhausted = upcoming is None
                elif ready := select.select(list(busy), [], [], 0 if handed in done else None)[0]:
                    for worker in ready:
                        done[busy[worker]] = worker.outcome()
                        del busy[worker]
                        if worker in _living:
                            self._idle.append(worker)
                        else:
                            worker.channel.close()
                else:
                    handed += 1
                    yield done.pop(handed - 1)
        finally:
            _dismiss(busy)


def _dismiss(workers: Iterable[_Worker]) -> None:
    for worker in workers:
        worker.stop()
        worker.channel.close()


IN_PROCESS = Workers(1)

Jobs = int | Workers | None
"""How many processes to use, None for one on each core, or workers that are already there."""


def workers_for(jobs: Jobs) -> AbstractContextManager[Workers]:
    return nullcontext(jobs) if isinstance(jobs, Workers) else Workers(jobs)
