"""Runs tasks on threads, in order and with little in flight.

Each thread fetches its own task. So no segment lies in a queue, and a result is handed on while
the next task is still coming down a pipe.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any, Self

from rssmp_codec.errors import OptionError

Task = tuple[Any, ...]

Jobs = int | None
"""How many threads to use; None is one for each core."""

MOST_JOBS = 256

POLL_SECONDS = 0.1
"""On Windows, no signal handler runs during a wait for a lock."""


def count_of(jobs: Jobs) -> int:
    if jobs is None:
        return min(os.process_cpu_count() or 1, MOST_JOBS)
    if not 1 <= jobs <= MOST_JOBS:
        raise OptionError(f"--jobs is 1 to {MOST_JOBS}, not {jobs}")
    return jobs


class _Run[R]:
    """One sequence of tasks, and the threads that work on it."""

    def __init__(
        self, function: Callable[..., R], tasks: Iterable[Task], jobs: int, ahead: int
    ) -> None:
        self._function = function
        self._tasks = iter(tasks)
        self._fetching = threading.Lock()
        self._room = threading.Semaphore(ahead)
        self._finished = threading.Condition()
        self._outcomes: dict[int, R | BaseException] = {}
        self._begun = 0
        self._stopped = False
        # The caller's context says where warnings go.
        self.threads = [
            threading.Thread(target=self._work, context=contextvars.copy_context(), daemon=True)
            for _ in range(jobs)
        ]
        for thread in self.threads:
            thread.start()

    def results(self) -> Iterator[R]:
        number = 0
        try:
            while True:
                with self._finished:
                    while number not in self._outcomes:
                        self._finished.wait(POLL_SECONDS)
                    outcome = self._outcomes.pop(number)
                if isinstance(outcome, StopIteration):
                    return
                if isinstance(outcome, BaseException):
                    raise outcome
                self._room.release()
                yield outcome
                number += 1
        finally:
            self.stop()

    def stop(self) -> None:
        if not self._stopped:
            self._stopped = True
            self._room.release(len(self.threads))

    def _work(self) -> None:
        while self._room.acquire() and self._do_next():
            pass

    def _do_next(self) -> bool:
        outcome: R | BaseException
        try:
            with self._fetching:
                if self._stopped:
                    return False
                number, self._begun = self._begun, self._begun + 1
                task = next(self._tasks)
            outcome = self._function(*task)
        except BaseException as error:  # The end of the tasks too: it must keep its place in line.
            outcome = error
        with self._finished:
            self._outcomes[number] = outcome
            self._finished.notify()
        return not isinstance(outcome, BaseException)


class Workers:
    """With one job, all is done in the caller's thread. Leaving the `with` block ends the work.

    `piped` says that fetching a task may take for ever, so that the end must not wait for it.
    """

    def __init__(self, jobs: Jobs = 1, piped: bool = False) -> None:
        self.jobs = count_of(jobs)
        self._piped = piped
        self._runs: list[_Run[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._runs:
            run = self._runs.pop()
            run.stop()
            for thread in () if self._piped else run.threads:
                thread.join()

    def map[R](
        self, function: Callable[..., R], tasks: Iterable[Task], ahead: int | None = None
    ) -> Iterator[R]:
        """`function(*task)` for each task, with at most `ahead` begun and not yet handed on."""
        if self.jobs == 1:
            return starmap(function, tasks)
        self._runs.append(run := _Run(function, tasks, self.jobs, ahead or 2 * self.jobs))
        return run.results()

    def share[R](self, function: Callable[..., R], tasks: Sequence[Task]) -> list[R]:
        """For a few short tasks. The caller's thread, whose memory is ready, does its part."""
        own = -(-len(tasks) // self.jobs)
        if own == len(tasks):
            return list(starmap(function, tasks))
        helpers = min(self.jobs - 1, len(tasks) - own)
        self._runs.append(run := _Run(function, tasks[own:], helpers, len(tasks)))
        return [*starmap(function, tasks[:own]), *run.results()]


ONE_THREAD = Workers(1)
