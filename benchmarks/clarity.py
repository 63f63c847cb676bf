"""The clarity score and the screens against Distill-MOS on held-out speakers, and against people on codecs.

Run with `python -m benchmarks.clarity`, after `python -m benchmarks.rated_clips`.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.corpus import DATA, rows
from benchmarks.rated_clips import FOLDER, RATINGS
from benchmarks.verdicts import percent
from benchmarks.voip_damage import DAMAGE
from secondear.audio.clarity import clarity, fitted_weights
from secondear.audio.recording import Recording
from secondear.records.score import FAULT_SEVERITY, SIGNAL_DEFECTS
from secondear.scorers.clarity import ClarityEvidence, evidence_of
from secondear.scorers.scorer import Subject
from secondear.stats.bootstrap import Bootstrap, Draws
from secondear.stats.ranks import Spearman
from tests.calls import measure

_BAD_UNDER = 2.5
_GOOD_FROM = 4.3
_VOIP = ("clean", "chop", "clipping", "echo", "noise", "second_voice")


@dataclass(frozen=True)
class MeasuredClip:
    damage: str
    rating: float
    is_flagged: bool
    evidence: ClarityEvidence | None  # None if no speech was found


def measured(path: Path, damage: str, rating: float) -> MeasuredClip:
    scored = measure(path)
    is_flagged = any(m.kind in SIGNAL_DEFECTS and m.severity >= FAULT_SEVERITY for m in scored.moments)
    subject = Subject(scored=scored, recording=Recording(scored.conversation.tracks))
    return MeasuredClip(damage, rating, is_flagged, evidence_of(subject))


def rated_clips(split: str) -> list[MeasuredClip]:
    if not RATINGS.exists():
        sys.exit("Make the clips first, with python -m benchmarks.rated_clips; see docs/benchmarks.md.")
    return [
        measured(FOLDER / row["clip"], row["damage"], float(row["distill_mos"]))
        for row in rows(RATINGS)
        if row["split"] == split
    ]


def codec_clips() -> list[MeasuredClip]:
    ratings = defaultdict(list)
    for row in rows(DATA / "codec-mushra/ratings.csv"):
        ratings[row["item"]].append(float(row["score"]))
    return [
        measured(DATA / f"codec-mushra/clips/{item}.flac", "codec", fmean(scores))
        for item, scores in ratings.items()
    ]


def correlations(name: str, clips: Sequence[MeasuredClip]) -> str:
    """A row of rank correlations with the ratings: DNSMOS alone, the clarity score, and their difference."""
    scored = [clip for clip in clips if clip.evidence]
    ratings = np.array([clip.rating for clip in scored])
    dnsmos = np.array([clip.evidence.dnsmos for clip in scored])
    scores = np.array([clarity(c.evidence.dnsmos, c.evidence.damage, fitted_weights()) for c in scored])
    items = np.arange(len(scored))
    bootstrap = Bootstrap(items, resamples=2000, seed=0)
    [alone] = bootstrap(Spearman(items, dnsmos, ratings, len(items)))
    [combined] = bootstrap(Spearman(items, scores, ratings, len(items)))
    count = f"{len(scored)}" if len(scored) == len(clips) else f"{len(scored)} of {len(clips)} had speech"
    return (
        f"| {name} | {count} | {_interval(alone)} | {_interval(combined)} | {_interval(combined - alone)} |"
    )


def _interval(draws: Draws) -> str:
    bounds = draws.bounds(0.025)
    if bounds is None:
        return f"{draws.value:.2f} (too few clips for an interval)"
    return f"{draws.value:.2f} ({bounds[0]:.2f} to {bounds[1]:.2f})"


def _flagged(clips: Sequence[MeasuredClip]) -> str:
    if not clips:
        return "no such clip"
    count = sum(clip.is_flagged for clip in clips)
    return f"{count} of {len(clips)}, {percent(count, len(clips))}"


def main() -> None:
    clips = rated_clips("held_out")
    groups = {
        "all": clips,
        "the kinds in TCD-VoIP": [clip for clip in clips if clip.damage in _VOIP],
        **{name: [clip for clip in clips if clip.damage == name] for name in DAMAGE},
    }
    print("| Damage | Clips | DNSMOS alone | Clarity score | Difference |\n|---|---|---|---|---|")
    for name, group in groups.items():
        print(correlations(name, group))
    print(correlations("`codec-mushra`, against its listeners", codec_clips()))
    print(f"\n| Damage | Flagged, rated under {_BAD_UNDER} | Flagged, rated {_GOOD_FROM} or more |")
    print("|---|---|---|")
    for name, group in groups.items():
        bad = [clip for clip in group if clip.rating < _BAD_UNDER]
        good = [clip for clip in group if clip.rating >= _GOOD_FROM]
        print(f"| {name} | {_flagged(bad)} | {_flagged(good)} |")
    print(f"\nUndamaged clips flagged, whatever their rating: {_flagged(groups['clean'])}")


if __name__ == "__main__":
    main()
