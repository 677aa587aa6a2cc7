"""What each command does to one file, and how it puts the result in words."""

from collections.abc import Iterator
from typing import Any

import rssmp_codec
from rssmp_codec.api.files import is_flowing
from rssmp_codec.cli.batch import Report
from rssmp_codec.cli.plan import Job, source_of, target_of
from rssmp_codec.cli.terminal import counted, duration
from rssmp_codec.container.tags import Tags
from rssmp_codec.stream.progress import Progress
from rssmp_codec.workers import Jobs

Settings = dict[str, Any]
"""Keyword arguments of the call that does the work."""


def encode(settings: Settings, job: Job, jobs: Jobs, progress: Progress) -> Report:
    source, target = source_of(job.source), target_of(job.target or "")
    settings, output = settings | {"jobs": jobs, "progress": progress}, job.target
    if is_flowing(source):
        from rssmp_codec.cli.recording import Recording

        recording = Recording(source, target)
        info, snr = recording.encode(**settings)
        output = recording.kept_as or output
    else:
        info, snr = rssmp_codec.encode_file(source, target, **settings)
    return _encoded(job, output, info, snr)


def update(settings: Settings, batch: bool, job: Job, jobs: Jobs, progress: Progress) -> Report:
    action, info, snr = rssmp_codec.update_file(
        job.source, job.target or "", jobs=jobs, progress=progress, **settings
    )
    if not info:
        lines = () if batch else (f"{job.target} is up to date",)
        return Report({"action": action}, lines, outcome=action)
    report = _encoded(job, job.target, info, snr)
    if action == "retagged":
        report = report._replace(lines=(f"{job.name} -> {job.target}: new tags",), outcome=action)
    return report._replace(record=report.record | {"action": action})


def _encoded(job: Job, output: str | None, info: rssmp_codec.Info, snr: float | None) -> Report:
    record = info.as_dict() | {"output": output}
    line = f"{job.name} -> {output}: {duration(info.seconds)}, {info.bytes} bytes, "
    line += f"{info.kbps:.1f} kb/s"
    if snr is None:
        return Report(record, (line,))
    return Report(record | {"snr": snr}, (f"{line}, verified at {snr:.2f} dB SNR",))


def _described(decoded: rssmp_codec.Decoded) -> tuple[dict[str, Any], str]:
    seconds = decoded.frames / decoded.format.sample_rate
    record = {"frames": decoded.frames, **decoded.format._asdict(), "seconds": seconds}
    return record, f"{duration(seconds)}, {decoded.format}"


def decode(settings: Settings, job: Job, jobs: Jobs, progress: Progress) -> Report:
    source, target = source_of(job.source), target_of(job.target or "")
    decoded = rssmp_codec.decode_file(source, target, jobs=jobs, progress=progress, **settings)
    record, words = _described(decoded)
    errors = tuple(f"{job.name}: {loss}" for loss in decoded.losses)
    return Report(record, (f"{job.name} -> {job.target}: {words}",), (), errors, bool(errors))


def verify(job: Job, jobs: Jobs, progress: Progress) -> Report:
    decoded = rssmp_codec.verify(source_of(job.source), jobs=jobs, progress=progress)
    record, words = _described(decoded)
    return Report(record, (f"{job.name}: ok, {words}",))


def _tag_lines(tags: Tags) -> Iterator[str]:
    yield from (f"{key}={value}" for key, value in tags.fields)
    for data, mime, kind, description, _ in tags.pictures:
        yield f"[picture of type {kind}: {mime}, {len(data)} bytes] {description}".rstrip()
    yield from (
        f"[{kind} chunk {name.strip()}: {len(data)} bytes]" for kind, name, data in tags.chunks
    )


def info(job: Job, jobs: Jobs, progress: Progress) -> Report:
    found = rssmp_codec.info(source_of(job.source))
    facts = (
        f"{duration(found.seconds)} ({counted(found.frames, 'frame')}), {found.format}",
        f"{found.bytes} bytes, {found.kbps:.1f} kb/s",
        f"profile {found.profile}, seed {found.header.seed}, "
        f"{counted(found.atoms, 'atom')} in {counted(found.segments, 'segment')}",
        *_tag_lines(found.tags),
    )
    return Report(found.as_dict(), (job.name, *(f"  {fact}" for fact in facts)))


def tag(settings: Settings, several: bool, job: Job, jobs: Jobs, progress: Progress) -> Report:
    """Lists the tags where there is nothing to change."""
    if settings:
        rssmp_codec.edit_tags(job.source, **settings)
    found = rssmp_codec.info(source_of(job.source))
    record = {key: found.as_dict()[key] for key in ("tags", "pictures", "chunks")}
    lines = tuple(_tag_lines(found.tags))
    if several:
        lines = job.name, *(f"  {line}" for line in lines)
    return Report(record, () if settings else lines)


def compare(original: str, force: bool, job: Job, jobs: Jobs, progress: Progress) -> Report:
    plot = None if job.target is None else target_of(job.target)
    result = rssmp_codec.compare(
        source_of(original), source_of(job.source), plot=plot, force=force, jobs=jobs
    )
    line = f"SNR {result.snr:.2f} dB, peak error {result.peak_error:.4g}, {result.kbps:.1f} kb/s"
    return Report({"original": original, **result._asdict()}, (line,))


def plot(force: bool, job: Job, jobs: Jobs, progress: Progress) -> Report:
    source, target = source_of(job.source), target_of(job.target or "")
    atoms = rssmp_codec.plot(source, target, force=force, jobs=jobs)
    return Report({"atoms": atoms}, (f"{job.name} -> {job.target}: {counted(atoms, 'atom')}",))
