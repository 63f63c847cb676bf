"""How exactly gaps are measured, and how well interruptions are told apart.

Run with `python -m benchmarks.timing`.
"""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import secondear
from benchmarks import corpus
from secondear.records.score import Moment
from secondear.stats.intervals import wilson

MATCH_WITHIN_S = 0.5


def measure(folder: Path) -> dict[str, list[Moment]]:
    with TemporaryDirectory() as workspace:
        result = secondear.run(folder, judge="none", agent_channel="right", workspace=workspace)
        return {scored.id: scored.moments for scored in result.conversations}


def gap_errors_s(moments: dict[str, list[Moment]], gaps: Iterable[tuple[str, float, float]]) -> np.ndarray:
    """Each true gap's error in length; infinite if no measured gap has both ends near it."""
    errors = []
    for call, start_s, end_s in gaps:
        found = (m for m in moments[call] if m.kind == "response_gap")
        near = [m for m in found if np.allclose(m.span_s, (start_s, end_s), rtol=0, atol=MATCH_WITHIN_S)]
        errors.append(abs(near[0].duration_s - (end_s - start_s)) if near else np.inf)
    return np.round(errors, 4)


def known_gap_errors_s(utterances: list[np.ndarray], rate_hz: int, condition: str, calls: int) -> np.ndarray:
    random, gaps = np.random.default_rng(2026), []
    with TemporaryDirectory() as folder:
        for number in range(calls):
            call = corpus.lay_out(utterances, rate_hz, random)
            samples = call.samples
            if condition == "noise":
                samples = corpus.with_noise(samples, random)
            if condition == "echo":
                samples = corpus.with_echo(samples, delay=round(rate_hz * random.uniform(0, 0.3)))
            soundfile.write(Path(folder, f"{number}.wav"), samples, rate_hz)
            gaps += [(str(number), *gap) for gap in call.gaps]
        return gap_errors_s(measure(Path(folder)), gaps)


def events_told_apart(name: str) -> list[bool]:
    moments = measure(corpus.DATA / name / "calls")
    return [
        [
            m.kind
            for m in moments[row["call"]]
            if m.kind in ("barge_in", "backchannel")
            and abs(m.span_s[0] - float(row["onset_s"])) <= MATCH_WITHIN_S
        ]
        == [row["kind"]]
        for row in corpus.rows(corpus.DATA / name / "events.csv")
    ]


def share_text(hits: Iterable[bool]) -> str:
    hits = list(hits)
    low, high = wilson(np.mean(hits), len(hits))
    return f"{sum(hits)} of {len(hits)}, {np.mean(hits):.1%} ({low:.0%} to {high:.0%})"


def main() -> None:
    for name, utterances, rate_hz in (
        ("telephone", corpus.telephone_utterances, 8000),
        ("studio", corpus.studio_utterances, 16000),
    ):
        for trim_db in (30, 40):
            for condition in ("clean", "noise", "echo"):
                errors_s = known_gap_errors_s(utterances(trim_db), rate_hz, condition, calls=25)
                within = share_text(errors_s <= 0.05)
                print(f"{name}, trimmed at -{trim_db} dB, {condition}: within 50 ms {within}")
    errors_s = gap_errors_s(measure(corpus.DATA / "harper-valley/calls"), corpus.reference_gaps())
    found = np.isfinite(errors_s)
    print(
        f"Harper Valley: found {share_text(found)}; median error {np.median(errors_s[found]) * 1000:.0f} ms"
    )
    for name in ("ami", "vapi"):
        print(f"{name}: told apart {share_text(events_told_apart(name))}")


if __name__ == "__main__":
    main()
