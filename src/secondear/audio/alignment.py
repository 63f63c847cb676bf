"""Which words of a transcript were said in which stretch of speech, however well the transcript is timed."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from secondear.audio.spans import Span
from secondear.audio.timeline import Timeline
from secondear.records.conversation import Role, Turn

_CLOCK_ERROR_S = 1.0  # how far a transcript's times may be from the speech that they stand for
_LETTERS_PER_DIGIT = 4
_LETTERS_PER_S = (11, 22)  # of a slow and a fast speaker, spaces included
_SENTENCE_END_PULL = 12  # in letters: a pause is far likelier at the end of a sentence than near it
_MOST_SPANS_IN_TURN = 40
# The costs of a match. A length that is off by a factor of 1.6 costs about 1.
_WRONG_LENGTH_COST = 2.0
_WRONG_START_COST_PER_S = 0.6
_UNHEARD_TURN_COST = 3.0
_UNWRITTEN_SPEECH_COST_PER_S = 1.0
_INNER_PAUSE_COST = 0.7
_INNER_REPLY_COST = 1.5


def align(turns: Sequence[Turn], speech: Mapping[Role, Timeline]) -> dict[Role, dict[Span, str]]:
    """Returns each speaker's text by stretch of speech. Speech that no words fit is left out."""
    turns = [turn for turn in turns if turn.role in speech and turn.text.strip()]
    starts_s = [turn.start_s for turn in turns]
    texts: dict[Role, dict[Span, str]] = {}
    # The agent's turns are long and seldom left out, so once placed they show where the caller's lie.
    sides: tuple[tuple[Role, Role], ...] = (("agent", "caller"), ("caller", "agent"))
    for role, other_role in sides:
        numbers = [number for number, turn in enumerate(turns) if turn.role == role]
        spoken = [turns[number] for number in numbers]
        if all(turn.words or None not in (turn.start_s, turn.end_s) for turn in spoken):
            pieces = [piece for turn in spoken for piece in _by_times(turn, speech[role])]
        else:
            bounds_s = _start_bounds(starts_s)[numbers]
            pieces = []
            for index, spans in _by_order(spoken, bounds_s, speech[role], speech[other_role]).items():
                starts_s[numbers[index]] = spans[0][0]
                pieces += _divided(spoken[index].text, spans)
        texts[role] = {}
        for span, text in pieces:
            texts[role][span] = f"{texts[role].get(span, '')} {text}".strip()
    return texts


def _by_times(turn: Turn, speech: Timeline) -> Iterator[tuple[Span, str]]:
    for word in turn.words:
        if span := _nearest(speech, word.start_s, word.end_s):
            yield span, word.text.strip()
    if turn.words or turn.start_s is None or turn.end_s is None:
        return
    extent = (turn.start_s, turn.end_s)
    spans = [span for span in speech.within(*extent) if _shared_s(span, extent) > (span[1] - span[0]) / 2]
    if spans:
        yield from _divided(turn.text, spans)
    elif span := _nearest(speech, *extent):
        yield span, turn.text


def _nearest(speech: Timeline, start_s: float, end_s: float) -> Span | None:
    nearby = speech.within(start_s - _CLOCK_ERROR_S, end_s + _CLOCK_ERROR_S)
    return max(nearby, key=lambda span: _shared_s(span, (start_s, end_s)), default=None)


def _shared_s(first: Span, second: Span) -> float:
    """How long two spans overlap. It is negative by the distance between them if they do not."""
    return min(first[1], second[1]) - max(first[0], second[0])


def _divided(text: str, spans: Sequence[Span]) -> list[tuple[Span, str]]:
    """Shares a turn's words among its stretches of speech, in proportion to their lengths."""
    words = text.split()
    letters = np.cumsum([0, *map(_letters, words)])
    pull = np.array([0, *map(_pull_of_pause, words)])
    elapsed_s = np.cumsum([end_s - start_s for start_s, end_s in spans])
    cuts = [0]
    for share in elapsed_s[:-1] / elapsed_s[-1]:
        distance = np.abs(letters - share * letters[-1]) - pull
        distance[-1] += pull[-1]  # the end of the text is no place for a pause inside it
        first = min(cuts[-1] + 1, len(words))
        cuts.append(first + int(distance[first:].argmin()))
    parts = [" ".join(words[start:end]) for start, end in pairwise([*cuts, len(words)])]
    return [(span, part) for span, part in zip(spans, parts, strict=True) if part]


def _pull_of_pause(word: str) -> float:
    if word.endswith((".", "?", "!")):
        return _SENTENCE_END_PULL
    return _SENTENCE_END_PULL / 2 if word.endswith(",") else 0


def _letters(text: str) -> int:
    """About how many letters it takes to say, with a space after it."""
    return 1 + sum(_LETTERS_PER_DIGIT if character.isdigit() else 1 for character in text)


def _start_bounds(starts_s: Sequence[float | None]) -> np.ndarray:
    """The earliest and the latest start of each turn: its own, or else those of the turns around it."""
    known_s = np.array(starts_s, float)
    earliest_s = np.fmax.accumulate(np.nan_to_num(known_s, nan=-np.inf))
    latest_s = np.fmin.accumulate(np.nan_to_num(known_s, nan=np.inf)[::-1])[::-1]
    return np.where(np.isnan(known_s), [earliest_s, latest_s], known_s).T


def _by_order(
    turns: Sequence[Turn], bounds_s: np.ndarray, speech: Timeline, other_speech: Timeline
) -> dict[int, list[Span]]:
    """Matches turns to runs of speech, in order and at the least cost, by dynamic programming.

    The tables have a row for each number of spans used so far, and a column for each length of run.
    """
    if not speech.spans:
        return {}
    starts_s, ends_s = np.array(speech.spans).T
    elapsed_s = np.cumsum([0, *(ends_s - starts_s)])
    letters = np.array([_letters(turn.text) for turn in turns])
    expected_s = letters / np.clip(letters.sum() / elapsed_s[-1], *_LETTERS_PER_S)
    pause_costs = np.cumsum(
        [0.0, *(_pause_cost(a[1], b[0], other_speech) for a, b in pairwise(speech.spans))]
    )
    skip_costs = _UNWRITTEN_SPEECH_COST_PER_S * elapsed_s

    rows = np.arange(len(elapsed_s))
    firsts = np.maximum(rows[:, None] - np.arange(1, _MOST_SPANS_IN_TURN + 1), 0)
    run_s = elapsed_s[:, None] - elapsed_s[firsts]
    run_costs = pause_costs[rows - 1, None] - pause_costs[firsts]
    run_costs[0] = np.inf

    costs = skip_costs
    steps = []
    for turn_s, (earliest_s, latest_s) in zip(expected_s, bounds_s, strict=True):
        start_error_s = np.abs(starts_s - np.clip(starts_s, earliest_s, latest_s))
        matches = costs[firsts] + run_costs + _WRONG_START_COST_PER_S * start_error_s[firsts]
        # The length of a single word says little, so both sides are padded.
        matches += _WRONG_LENGTH_COST * np.abs(np.log((run_s + 0.3) / (turn_s + 0.3)))
        is_heard = matches.min(axis=1) < costs + _UNHEARD_TURN_COST
        first_spans = np.where(is_heard, firsts[rows, matches.argmin(axis=1)], rows)
        before_skips = np.minimum(matches.min(axis=1), costs + _UNHEARD_TURN_COST) - skip_costs
        least = np.minimum.accumulate(before_skips)
        run_ends = np.maximum.accumulate(np.where(before_skips == least, rows, 0))
        costs = least + skip_costs
        steps.append((first_spans[run_ends], run_ends))

    matched = {}
    row = len(speech.spans)
    for index, (first_spans, run_ends) in reversed(list(enumerate(steps))):
        if spans := speech.spans[first_spans[row] : run_ends[row]]:
            matched[index] = spans
        row = first_spans[row]
    return dict(sorted(matched.items()))


def _pause_cost(start_s: float, end_s: float, other_speech: Timeline) -> float:
    """Returns the penalty for letting one turn of the transcript run across this pause."""
    if end_s - start_s < 1:
        return 0.0
    return _INNER_REPLY_COST if other_speech.within(start_s, end_s) else _INNER_PAUSE_COST
