"""Does a signal order agents as their verified rewards do?"""

import numpy as np

from secondear.features.audit.analysis.findings import Abstention, Picks, Ranking
from secondear.records.audit import Answer
from secondear.records.estimate import Estimate
from secondear.stats.arrays import TIE_DECIMALS, Floats, Indexes, Mask, codes
from secondear.stats.bootstrap import Bootstrap
from secondear.stats.intervals import Z
from secondear.stats.picking import resolution
from secondear.stats.ranks import Spearman

CLOSE = 0.1
_LEAST_CORRELATION = 0.6
_MOST_WRONG = 0.05
_LEAST_AGENTS = 3
_LEAST_PAIRS = 20  # fewer cannot show a rate of 5%
_RESAMPLES = 4000


def ranking(rewards: Floats, signals: Floats, errors: Floats, families: Indexes, seed: int) -> Ranking:
    """Compares the agents' order by a signal with their order by reward.

    Each array has a place for every agent. `errors` are the signals' standard errors, or NaN.
    """
    count = len(rewards)
    rewards = rewards.round(TIE_DECIMALS)
    signals = signals.round(TIE_DECIMALS)
    first, second = np.triu_indices(count, 1)
    apart = (rewards[first] - rewards[second]).round(TIE_DECIMALS)
    first = first[apart != 0]
    second = second[apart != 0]
    apart = apart[apart != 0]
    gaps = (signals[first] - signals[second]).round(TIE_DECIMALS)
    wrong = gaps * apart < 0
    close = np.abs(apart) < CLOSE
    picks = gaps != 0
    correlation = Estimate(reason=f"a ranking needs {_LEAST_AGENTS} agents, and there are {count}")
    if count >= _LEAST_AGENTS:
        bootstrap = Bootstrap(codes(families), _RESAMPLES, seed, "family")
        correlation = bootstrap(Spearman(np.arange(count), signals, rewards, count))[0].estimate(
            count, (-1, 1), "all agents are tied"
        )
    smallest = (
        resolution(np.abs(gaps[picks]), wrong[picks], _MOST_WRONG) if picks.sum() >= _LEAST_PAIRS else None
    )
    noise = Z * np.hypot(errors[first], errors[second])
    close_pairs = _picks(wrong, close)
    answer, reason = _answer(correlation, close_pairs, smallest, int(picks.sum()))
    return Ranking(
        ranking_validity=answer,
        ranking_reason=reason,
        rank_correlation=correlation,
        close_pairs=close_pairs,
        wide_pairs=_picks(wrong, ~close),
        resolution=smallest,
        abstention=None if smallest is None else _abstention(wrong[picks], np.abs(gaps[picks]) < smallest),
        noise_abstention=_abstention(wrong[picks], (np.abs(gaps) < noise)[picks])
        if len(noise) and not np.isnan(noise).any()
        else None,
    )


def _picks(wrong: Mask, among: Mask) -> Picks:
    return Picks(int(wrong[among].sum()), int(among.sum()))


def _abstention(wrong: Mask, declined: Mask) -> Abstention:
    lost = _picks(wrong, declined)
    return Abstention(
        declined=lost.total,
        right_picks_lost=lost.total - lost.wrong,
        wrong_picks_avoided=lost.wrong,
        remaining=_picks(wrong, ~declined),
    )


def _answer(correlation: Estimate, close: Picks, smallest: float | None, pairs: int) -> tuple[Answer, str]:
    advice = ""
    if close.total:
        advice = f" Of {close.total:,} close pairs, it picks the worse agent in {close.wrong:,}."
    if smallest is not None:
        advice += f" Trust its pick only from a gap of {smallest:.3g}."
    elif pairs >= _LEAST_PAIRS:
        advice += " No gap in it is shown to be safe."
    else:
        advice += f" A safe gap cannot be told from under {_LEAST_PAIRS} pairs."
    if correlation.low is None or correlation.high is None:
        why = (
            correlation.reason
            if correlation.value is None
            else "there are too few families of agents for an interval"
        )
        return "unknown", f"Whether it ranks agents rightly cannot be shown: {why}.{advice}"
    if correlation.low >= _LEAST_CORRELATION:
        return "holds", f"It ranks agents broadly as the reward does.{advice}"
    if correlation.high < _LEAST_CORRELATION:
        return "fails", f"It does not rank agents as the reward does.{advice}"
    return "unknown", f"More agents are needed to tell whether it ranks them rightly.{advice}"
