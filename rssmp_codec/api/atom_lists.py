"""The atoms that an .rss file is made of."""

import numpy as np

from rssmp_codec.api import files
from rssmp_codec.api.files import Input
from rssmp_codec.arguments import check_jobs
from rssmp_codec.container.stream_reader import StreamReader
from rssmp_codec.decoder.payloads import Atoms
from rssmp_codec.stream.decoder import atoms_of
from rssmp_codec.workers import Jobs, Workers

_NO_INDICES = np.empty(0, np.int64)
_NO_ATOMS = Atoms(_NO_INDICES, _NO_INDICES, _NO_INDICES, np.empty(0), np.empty(0, np.float32))


def atoms(source: Input, *, jobs: Jobs = 1) -> Atoms:
    """All of a file's atoms as columns, segment by segment and in the order they are coded in."""
    check_jobs(jobs)
    with files.reading_regular(source) as file, Workers(jobs) as workers:
        segments = StreamReader(file).sound_segments()
        parts = workers.map(atoms_of, ((found,) for found in segments if found.segment.payload))
        return Atoms(*map(np.concatenate, zip(_NO_ATOMS, *parts, strict=True)))
