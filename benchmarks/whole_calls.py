"""Whole calls to a voice agent, with nothing stated: the agent's side, false alarms, stutter, and mono.

Run with `python -m benchmarks.whole_calls [tuning]`. By default it reports on the held-out calls.
"""

import sys
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import secondear
from benchmarks.agent_calls import Part, agent_calls
from benchmarks.corpus import DATA
from benchmarks.other_damage import loud
from benchmarks.screens import CODECS, saved
from benchmarks.verdicts import percent
from secondear.records.score import FAULT_SEVERITY, SIGNAL_DEFECTS
from secondear.records.scored import ScoredConversation
from tests.calls import measure, moments

_TUNED_ON = 3  # the first calls of each real folder
_EDGE_S = 0.1
_STUTTERS = ((0.02, 6), (0.06, 3), (0.1, 1), (0.15, 2), (0.3, 1))  # a piece's length, and its copies


@dataclass(frozen=True)
class Call:
    path: Path
    agent_channel: int

    def agent_right(self) -> tuple[np.ndarray, int]:
        samples, rate_hz = soundfile.read(self.path)
        return samples[:, [1 - self.agent_channel, self.agent_channel]], rate_hz


def call_sets(part: Part) -> dict[str, list[Call]]:
    def real(folder: str, pattern: str, agent_channel: int) -> list[Call]:
        calls = [Call(path, agent_channel) for path in sorted((DATA / folder / "calls").glob(pattern))]
        return calls[:_TUNED_ON] if part == "tuning" else calls[_TUNED_ON:]

    return {
        "`agent-calls-stereo`": real("agent-calls-stereo", "*.flac", 0),
        "Harper Valley (people)": real("harper-valley", "*.wav", 1),
        "Synthetic": [Call(call.path, call.agent_channel) for call in agent_calls(part)],
    }


def run_on(recordings: Sequence[tuple[np.ndarray, int]], **options) -> list[ScoredConversation]:
    with TemporaryDirectory() as folder:
        calls = Path(folder, "calls")
        calls.mkdir()
        for number, (samples, rate_hz) in enumerate(recordings):
            soundfile.write(calls / f"{number:03}.wav", samples / max(1, np.abs(samples).max()), rate_hz)
        result = secondear.run(calls, judge="none", workspace=Path(folder, "workspace"), **options)
        assert not result.failed, result.failed
        return sorted(result.conversations, key=lambda scored: scored.id)


def share(count: int, total: int) -> str:
    return f"{count} of {total}, {percent(count, total)}"


def sides(calls: Sequence[Call]) -> str:
    right = [call.agent_right() for call in calls]
    left = [(samples[:, ::-1], rate_hz) for samples, rate_hz in right]
    found = [scored.conversation.tracks[1].channel == 1 for scored in run_on(right)]
    found += [scored.conversation.tracks[1].channel == 0 for scored in run_on(left)]
    return share(sum(found), len(found))


def alarms(paths: Sequence[Path]) -> str:
    kinds = [
        {m.kind for m in measure(path).moments if m.kind in SIGNAL_DEFECTS and m.severity >= FAULT_SEVERITY}
        - {"truncation"}
        for path in paths
    ]
    counts = Counter(kind for in_call in kinds for kind in in_call)
    return f"{share(sum(map(bool, kinds)), len(paths))} {dict(counts) or ''}"


def stutters(calls: Sequence[Call]) -> str:
    found = []
    for number, call in enumerate(calls):
        samples, rate_hz = call.agent_right()
        random = np.random.default_rng(zlib.crc32(call.path.name.encode()))
        piece_s, copies = _STUTTERS[number % len(_STUTTERS)]
        length = round(piece_s * rate_hz)
        end = length + loud(samples[: -2 * rate_hz, 1], length, random)
        samples[end : end + copies * length, 1] = np.tile(samples[end - length : end, 1], copies)
        with TemporaryDirectory() as folder:
            scored = measure(saved(samples, rate_hz, CODECS[number % len(CODECS)], Path(folder)))
        found.append(any(m.start_s - 0.3 < end / rate_hz < m.end_s + 0.3 for m in moments(scored, "overdub")))
    return share(sum(found), len(found))


def mono_gaps(calls: Sequence[Call], verbose: bool) -> tuple[str, str, str]:
    """The stereo run's gaps that the mono run finds, the mono run's that overlap none, and calls refused."""
    recordings = [call.agent_right() for call in calls]
    stereo = run_on(recordings, agent_channel="right")
    mono = run_on([(samples.sum(axis=1), rate_hz) for samples, rate_hz in recordings])
    counts = Counter()
    for call, split, mixed in zip(calls, stereo, mono, strict=True):
        true = [gap.span_s for gap in moments(split, "response_gap")]
        heard = [gap.span_s for gap in moments(mixed, "response_gap")]
        found = sum(any(np.abs(np.subtract(a, b)).max() <= _EDGE_S + 1e-6 for b in heard) for a in true)
        invented = sum(not any(a[0] < b[1] and b[0] < a[1] for a in true) for b in heard)
        counts.update(true=len(true), heard=len(heard), found=found, invented=invented)
        counts.update(refused=mixed.speakers is None)
        if verbose and (found < len(true) or invented):
            print(
                call.path.name, f"{found} of {len(true)}, {invented} invented", mixed.conversation.agent_side
            )
    return (
        share(counts["found"], counts["true"]),
        share(counts["invented"], counts["heard"]),
        f"{counts['refused']} of {len(calls)}",
    )


def main() -> None:
    part = "tuning" if "tuning" in sys.argv else "held-out"
    print(
        "| Calls | Side right | False alarms | Stutter found | Mono: gaps found | Invented | Not separated |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, calls in call_sets(part).items():
        cells = [name, sides(calls), alarms([call.path for call in calls]), stutters(calls)]
        print(f"| {' | '.join([*cells, *mono_gaps(calls, verbose=part == 'tuning')])} |", flush=True)
    mono = sorted((DATA / "agent-calls-mono/calls").glob("*.mp3"))
    print(f"\nAlarms in `agent-calls-mono`: {alarms(mono[:6] if part == 'tuning' else mono[6:])}")


if __name__ == "__main__":
    main()
