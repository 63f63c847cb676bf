"""A conversation's tracks as aligned lanes of samples, a few minutes at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import soxr

from secondear.audio.decode import check_duration, open_audio
from secondear.audio.stream import Samples, Stream
from secondear.records.conversation import Role, Track
from secondear.records.errors import InputError

SHORTEST_S = 0.25
_WINDOW_S = 120
_SHORTEST_WINDOW_S = 30
_CUT_SEARCH_S = 15


@dataclass(frozen=True, kw_only=True)
class Window:
    """A stretch of a call at 8 or 16 kHz. A lane's role is None when it holds every voice."""

    start_s: float
    rate_hz: int
    lanes: dict[Role | None, Samples]

    @property
    def end_s(self) -> float:
        return self.start_s + len(next(iter(self.lanes.values()))) / self.rate_hz

    def mixed(self) -> Samples:
        """Every voice together. Two copies of one signal do not come out louder, nor cancel."""
        first, *others = self.lanes.values()
        if not others:
            return first
        second = others[0]
        cross = float(first @ second)
        scale = float(np.sqrt((first @ first) * (second @ second)))
        if abs(cross) > scale / 2:
            return (first + second) / 2 if cross > 0 else (first - second) / 2
        return first + second

    def lane(self, role: Role | None) -> Samples:
        return self.mixed() if role is None else self.lanes[role]

    def cut(self, samples: Samples, start_s: float, end_s: float) -> Samples:
        """The part of a lane between two times of the call."""
        start, end = (max(0, round((time_s - self.start_s) * self.rate_hz)) for time_s in (start_s, end_s))
        return samples[start:end]


class Recording:
    """Reads a call a window at a time, to bound memory. A call that fits one window is decoded once."""

    def __init__(self, tracks: Sequence[Track], as_recorded: bool = False) -> None:
        """Masked stretches are silenced unless `as_recorded` is set, as it is for measuring."""
        self.tracks = tracks
        self._silenced_s = () if as_recorded else {span for track in tracks for span in track.silenced_s}
        self.warnings: list[str] = []
        self._only_window: Window | None = None

    def with_tracks(self, tracks: Sequence[Track]) -> Self:
        """The same sound with other roles on its channels. What has been decoded is kept."""
        if tracks == self.tracks:
            return self
        relabelled = copy(self)
        relabelled.tracks = tracks
        if window := self._only_window:
            by_channel = {(track.uri, track.channel): window.lanes[track.role] for track in self.tracks}
            lanes = {track.role: by_channel[track.uri, track.channel] for track in tracks}
            relabelled._only_window = replace(window, lanes=lanes)
        return relabelled

    def windows(self) -> Iterator[Window]:
        if self._only_window:
            yield self._only_window
            return
        with ExitStack() as stack:
            uris = dict.fromkeys(track.uri for track in self.tracks)
            streams = {uri: stack.enter_context(open_audio(uri)) for uri in uris}
            rate_hz = 8000 if all(stream.rate_hz <= 8000 for stream in streams.values()) else 16000
            by_file = {uri: [track for track in self.tracks if track.uri == uri] for uri in uris}
            roles = [track.role for tracks in by_file.values() for track in tracks]
            readers = [
                _Reader(_lanes(streams[uri], by_file[uri], rate_hz), len(by_file[uri])) for uri in uris
            ]
            start = 0
            for samples, is_last in _aligned(readers, rate_hz):
                for start_s, end_s in self._silenced_s:
                    first = max(0, round(start_s * rate_hz) - start)
                    last = max(0, round(end_s * rate_hz) - start)
                    samples[:, first:last] = 0
                window = Window(
                    start_s=start / rate_hz, rate_hz=rate_hz, lanes=dict(zip(roles, samples, strict=True))
                )
                check_duration(window.end_s)
                if is_last:
                    self.warnings = [text for stream in streams.values() for text in stream.warnings]
                if is_last and not start:
                    if window.end_s < SHORTEST_S:
                        raise InputError(
                            f"it holds only {window.end_s:.2f} s of audio, too short for a call; "
                            f"the least is {SHORTEST_S} s"
                        )
                    self._only_window = window
                yield window
                start += samples.shape[1]


def _lanes(stream: Stream, tracks: Sequence[Track], rate_hz: int) -> Iterator[Samples]:
    """One file's blocks as lanes by samples, at the working rate."""
    for track in tracks:
        if track.channel is not None and track.channel >= stream.channels:
            raise InputError(f"the channel map names channel {track.channel}, but it has {stream.channels}")
    check_duration(tracks[0].offset_s)
    for left in range(round(tracks[0].offset_s * rate_hz), 0, -rate_hz):
        yield np.zeros((len(tracks), min(left, rate_hz)), np.float32)
    for block in _resampled(stream, rate_hz):
        yield np.stack([block.mean(axis=1) if t.channel is None else block[:, t.channel] for t in tracks])


def _resampled(stream: Stream, rate_hz: int) -> Iterator[Samples]:
    resampler = soxr.ResampleStream(stream.rate_hz, rate_hz, stream.channels)
    for block in stream.blocks:
        # Some tools write 16-bit values into a float file, so allow for those.
        if not (block.max() < 1e6 and block.min() > -1e6):
            raise InputError("it holds samples that are NaN or far out of range; export it again")
        yield block if stream.rate_hz == rate_hz else resampler.resample_chunk(np.ascontiguousarray(block))
    if stream.rate_hz != rate_hz:
        yield resampler.resample_chunk(np.zeros((0, stream.channels), np.float32), last=True)


class _Reader:
    def __init__(self, blocks: Iterable[Samples], lanes: int) -> None:
        self._blocks = iter(blocks)
        self.held: Samples = np.zeros((lanes, 0), np.float32)

    def fill(self, length: int) -> None:
        parts = [self.held]
        held_length = self.held.shape[1]
        while held_length < length and (block := next(self._blocks, None)) is not None:
            parts.append(block)
            held_length += block.shape[1]
        self.held = np.concatenate(parts, axis=1)

    def first(self, length: int) -> Samples:
        missing = length - self.held.shape[1]
        return np.pad(self.held, ((0, 0), (0, missing))) if missing > 0 else self.held[:, :length]


def _aligned(readers: Sequence[_Reader], rate_hz: int) -> Iterator[tuple[Samples, bool]]:
    """Windows over all the files, cut where it is quietest. A shorter file ends in silence."""
    wanted = (_WINDOW_S + _SHORTEST_WINDOW_S) * rate_hz
    while True:
        for reader in readers:
            reader.fill(wanted)
        length = min(wanted, max(reader.held.shape[1] for reader in readers))
        samples = np.concatenate([reader.first(length) for reader in readers])
        if length < wanted:
            yield samples, True
            return
        search_start = (_WINDOW_S - _CUT_SEARCH_S) * rate_hz
        step = rate_hz // 2
        halves = samples[:, search_start : _WINDOW_S * rate_hz].reshape(len(samples), -1, step)
        cut = search_start + int(halves.var(axis=2).sum(axis=0).argmin()) * step + step // 2
        yield samples[:, :cut], False
        for reader in readers:
            reader.held = reader.held[:, cut:]
