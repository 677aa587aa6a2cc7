"""Plays .rss files through the sound card, one after another."""

import os
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple, Self

import numpy as np

from rssmp_codec.api import files
from rssmp_codec.api.decoding import Reader, check_times
from rssmp_codec.api.files import Input
from rssmp_codec.api.loudspeakers import Loudspeakers, Piece
from rssmp_codec.errors import RssmpError, collecting_warnings, warn

SECONDS_BETWEEN_STEPS = 0.05
_SECONDS_AHEAD, _SECONDS_A_STEP = 3, 0.5


class Track(NamedTuple):
    number: int
    """Its place in the list, from 0."""
    title: str
    sample_rate: int
    seconds: float | None
    """None for a pipe."""


class _StereoReader(Reader):
    def __init__(self, source: Input, start: float) -> None:
        super().__init__(source, start=start, sample_format="f32", channels=2)

    def pieces(self, number: int) -> Iterator[Piece[Track]]:
        # The stored tags, since those of the mix come with warnings of what a file would lose.
        title, artist = map(self._stored_tags.text, ("TITLE", "ARTIST"))
        title = title or os.path.basename(files.name_of(self._source) or "")
        frame, rate = self._span.start, self.format.sample_rate
        seconds = None if self.frames is None else (frame + self.frames) / rate
        track = Track(number, f"{artist} - {title}" if artist else title, rate, seconds)
        for block in self:
            yield Piece(track, frame, np.clip(block, -1, 1))
            frame += len(block)


def _pieces_of(source: Input, number: int, start: float) -> Generator[Piece[Track]]:
    with _StereoReader(source, start) as reader:
        yield from reader.pieces(number)


def _naming_warnings(source: Input, pieces: Iterator[Piece[Track]]) -> Iterator[Piece[Track]]:
    """They come ahead of their track's sound, so they must say which file they are about."""
    while True:
        with collecting_warnings() as warnings:
            piece = next(pieces, None)
        for warning in warnings:
            warn(f"{files.name_of(source) or 'a track'}: {warning}")
        if not piece:
            return
        yield piece


class Player:
    """Its caller keeps calling `step`. A file's error goes into `errors`, and the next follows.

    `seek` and `skip` open files again, so they are not for pipes.
    """

    def __init__(self, sources: Input | Iterable[Input], start: float = 0) -> None:
        check_times(start, None)
        self._sources = files.listed(sources)
        self.errors: list[RssmpError] = []
        self._failed: set[int] = set()
        self._pieces = self._pieces_from(0, start)
        self._held: Piece[Track] | None = None
        """One that waits for the device to be opened at its rate."""
        self._speakers: Loudspeakers[Track] | None = None
        self.paused = False
        self.begun = deque[Track]()
        """The tracks that have started to sound, for the caller to take."""

    @property
    def place(self) -> tuple[Track, float] | None:
        """What is playing, and the seconds into it."""
        piece = self._speakers.playing if self._speakers else None
        return (piece.track, piece.frame / piece.track.sample_rate) if piece else None

    def step(self) -> bool:
        """Decode a little more if that is due. False once everything has been played."""
        speakers = self._speakers
        if speakers and self.paused:
            speakers.halt()
            return True
        if not speakers or speakers.frames_waiting < _SECONDS_AHEAD * speakers.sample_rate:
            self._decode_more()
        if self._speakers:
            self._speakers.run()
        return self._speakers is not None

    def _decode_more(self, alone: bool = False) -> None:
        """Enough to last until the next step, however short the pieces are."""
        seconds = 0.0
        while seconds < _SECONDS_A_STEP:
            piece = self._held or next(self._pieces, None)
            self._hand_on(piece, alone and not seconds)
            if not piece or self._held:
                return
            seconds += len(piece.samples) / piece.track.sample_rate

    def _hand_on(self, piece: Piece[Track] | None, alone: bool) -> None:
        self._held = None
        if self._speakers and (not piece or piece.track.sample_rate != self._speakers.sample_rate):
            self._speakers.add(None, alone)
            if self._speakers.playing:
                self._held = piece
                return
            self._close_speakers()
        if piece:
            self._speakers = self._speakers or Loudspeakers(piece.track.sample_rate, self.begun)
            self._speakers.add(piece, alone)

    def seek(self, by: float) -> None:
        """Past a track's end is the next one's start."""
        if place := self.place:
            track, seconds = place
            if seconds + by >= (track.seconds or 0):
                self._go(track.number + 1)
            else:
                self._go(track.number, max(seconds + by, 0))

    def skip(self, by: int) -> None:
        """Over so many tracks, and on past any that has failed."""
        if place := self.place:
            number = place[0].number + by
            while number in self._failed:
                number += 1 if by > 0 else -1
            self._go(max(number, 0))

    def _go(self, number: int, start: float = 0) -> None:
        self._pieces.close()
        self._pieces, self._held = self._pieces_from(number, start), None
        self._decode_more(alone=True)

    def _pieces_from(self, first: int, start: float) -> Generator[Piece[Track]]:
        for number, source in enumerate(self._sources[first:], first):
            if number in self._failed:
                continue
            try:
                with closing(_pieces_of(source, number, start if number == first else 0)) as pieces:
                    yield from _naming_warnings(source, pieces)
            except RssmpError as error:
                self._failed.add(number)
                self.errors.append(error)

    def _close_speakers(self) -> None:
        if self._speakers:
            self._speakers.close()
        self._speakers = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_speakers()
        self._pieces.close()


def play(sources: Input | Iterable[Input], *, start: float = 0) -> None:
    """Returns when the last has been played. `start` is in seconds into the first."""
    with Player(sources, start) as player:
        while player.step():
            time.sleep(SECONDS_BETWEEN_STEPS)
    if player.errors:
        raise player.errors[0]
