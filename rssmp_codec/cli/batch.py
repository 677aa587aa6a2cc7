"""Runs a command's jobs, one file or thousands, and reports on each in order."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from rssmp_codec.api.files import naming
from rssmp_codec.cli import process, terminal
from rssmp_codec.cli.plan import STANDARD, Batch, Job, is_stdout
from rssmp_codec.errors import FileError, OptionError, RssmpError, collecting_warnings
from rssmp_codec.stream.progress import Progress, no_progress
from rssmp_codec.workers import Jobs, Workers

LONG_SOUND, LONG_RSS = 4 << 20, 128 << 10
"""Files smaller than these, in bytes, seldom have segments enough to share among workers."""

_WHOLE_FILES_AHEAD = 4096


class Report(NamedTuple):
    """What became of one file."""

    record: dict[str, Any]
    lines: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    status: int = 0
    outcome: str = "done"
    """What a batch's summary counts it as, unless it failed."""


Work = Callable[[Job, Jobs, Progress], Report]


class Manner(NamedTuple):
    """The options that every command has."""

    json: bool = False
    quiet: bool = False
    jobs: int | None = 1
    skip_existing: bool = False
    lines_are_result: bool = False
    """Then they go to stdout; a summary goes to stderr."""


_CLOSED_PIPE = -1


def _failure(job: Job, error: Exception) -> Report:
    if isinstance(error.__cause__, BrokenPipeError):
        return Report({}, status=_CLOSED_PIPE)
    if isinstance(error, RssmpError):
        error.filename = error.filename or job.name
        return Report({}, errors=(str(error),), status=1 + isinstance(error, OptionError))
    cause = "out of memory" if isinstance(error, MemoryError) else f"internal error: {error!r}"
    return Report({}, errors=(f"{job.name}: {cause}",), status=1)


def _attempt(work: Work, job: Job, threads: int, progress: Progress) -> Report:
    with collecting_warnings() as warnings:
        try:
            if job.refusal:
                raise FileError(job.refusal)
            if job.make_folders and job.target and os.path.exists(job.source):
                with naming(folder := os.path.dirname(job.target)):
                    os.makedirs(folder, exist_ok=True)
            report = work(job, threads, progress)
        except Exception as error:  # One file's failure, of whatever kind, must not end a batch.
            report = _failure(job, error)
    return report._replace(warnings=tuple(warnings))


def _reports(
    work: Work, jobs: list[Job], workers: Workers, long_from: int, show_progress: bool
) -> Iterator[tuple[Job, Report]]:
    """Workers take whole files, but share the segments of one that would keep the rest waiting."""
    sizes = {job: job.size for job in jobs}
    total = sum(sizes.values())
    long = max(long_from, total // (2 * workers.jobs))
    bar, done = terminal.ProgressBar(terminal.counted(len(jobs), "file")), 0

    def is_shared(job: Job) -> bool:
        return len(jobs) == 1 or sizes[job] > long or not os.path.isfile(job.source)

    for shared, run in groupby(jobs, is_shared):
        group = list(run)
        if shared:
            for job in group:
                progress = terminal.ProgressBar(job.name) if show_progress else no_progress
                yield job, _attempt(work, job, workers.jobs, progress)
                done += sizes[job]
            continue
        tasks = ((work, job, 1, no_progress) for job in group)
        reports = workers.map(_attempt, tasks, _WHOLE_FILES_AHEAD)
        for job in group:
            if show_progress:
                bar("working", done, total)
            yield job, next(reports)
            done += sizes[job]


def _show(job: Job, report: Report, manner: Manner) -> None:
    for warning in report.warnings:
        terminal.note(f"warning: {job.name}: {warning}")
    for error in report.errors:
        terminal.complain(error)
    if manner.json:
        record: dict[str, Any] = {"file": job.source}
        record |= {"output": job.target} if job.target else {}
        record |= report.record | ({"warnings": report.warnings} if report.warnings else {})
        record |= {"error": "; ".join(report.errors)} if report.errors else {}
        terminal.say_json(record, to_stderr=is_stdout(job.target))
    elif not manner.quiet:
        for line in report.lines:
            (terminal.say if manner.lines_are_result else terminal.note)(line)


def run_jobs(work: Work, plan: Batch, manner: Manner, long_from: int = 0) -> int:
    """The exit status. Files under `long_from` bytes are too short to be worth sharing."""
    skipped = {
        job
        for job in plan.jobs
        if manner.skip_existing
        and not job.refusal
        and job.target != STANDARD
        and os.path.isfile(job.target or "")
    }
    jobs = [job for job in plan.jobs if job not in skipped]
    show_progress = terminal.on_terminal() and not manner.quiet
    status, counts = 0, Counter[str]()
    with Workers(manner.jobs) as workers:
        try:
            for job in filter(skipped.__contains__, plan.jobs):
                lines = () if plan.batch else (f"{job.target} exists; skipped",)
                _show(job, Report({"skipped": True}, lines), manner)
            for job, report in _reports(work, jobs, workers, long_from, show_progress):
                if report.status == _CLOSED_PIPE:
                    raise BrokenPipeError
                _show(job, report, manner)
                process.die_if_due()
                status = max(status, report.status)
                counts["failed" if report.status else report.outcome] += 1
        except BrokenPipeError:
            process.die_of_closed_pipe()
    if plan.batch and not manner.quiet:
        done = terminal.counted(counts.pop("done", 0), "file")
        rest = [
            *sorted(counts.items()),
            ("skipped", len(skipped)),
            ("passed over", plan.passed_over),
        ]
        terminal.note(
            f"{done} done" + "".join(f", {count} {what}" for what, count in rest if count)
        )
    return min(status, 1) if plan.batch else status
