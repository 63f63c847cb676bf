"""Transcripts in plain text, such as "[0:12] AGENT: Hello" and "Agent: Hello"."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from secondear.formats.tables import normal_name
from secondear.formats.transcripts.roles import RoleNames, is_numbered
from secondear.formats.transcripts.transcript import Line, Transcript, seconds

_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4},?[ T]"
_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,9})?(?: ?[AaPp][Mm]\b|Z|\+\d\d:\d\d)?"
_TIME = rf"(?:(?:{_DATE})?{_CLOCK}|\d{{1,5}}(?:\.\d{{1,3}} ?s?| ?s)\b)"
_TIMES = rf"(?P<start>{_TIME})(?: ?(?:-->|->|[-\u2013\u2192]|to) ?(?P<end>{_TIME}))?"
_NAME = (
    r"(?P<name>[^\W_][\w.'\u2019&/#-]{0,30}(?: [\w.'\u2019&/#-]{1,30}){0,3}?(?: ?\([^\W\d][^()]{0,30}\))?)"
)
_LEADING_TIMES = re.compile(rf"[\[(]? ?{_TIMES} ?(?:[\])]|(?=[ :|]|$))(?: ?[-\u2013\u2014|:](?= |$))? ?")
_BRACKETED_TIMES = re.compile(rf"[\[(]{_TIMES}[\])] ?")
_LABELS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_NAME} ?(?:- |@ ?)?[\[(]{_TIMES}[\])](?: ?:| -|$) ?",
        rf"{_NAME} (?:- |\| )?{_TIMES}(?:$|: )",
        rf"{_NAME} ?[:\uff1a](?!//) ?",
        rf"[\[<]{_NAME}[\]>](?: ?: ?| (?=\S))",
    )
)
_BARE_LABEL = re.compile(rf"{_NAME}(?:$| [-\u2013\u2014>|] |> )")
_ORNAMENT = re.compile(r"^(?:[-*>\u2022]|#{1,6}|\d{1,4}[.)]) |^[\U0001f300-\U0001faff]\ufe0f? ?")
_RULE = re.compile(r"[-=_*~#\u2500\u2550]{3,}.*|```\w*|(?:full |call )?(?:transcript|conversation):?", re.I)
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")  # in text saved from a terminal
_REMARK = re.compile(r"\[[^\]]*\]|\([^)]*\)")  # such as "[Call ended]"
_DETAILS = {
    *("date", "time", "duration", "recording", "audio", "file", "id", "call", "call_id", "conversation_id"),
    *("title", "subject", "scenario", "summary", "note", "notes", "outcome", "status", "language", "phone"),
    *("from", "to", "started", "ended", "start_time", "end_time", "version", "agent_version", "participants"),
    *("info", "debug", "warning", "warn", "error"),
}
_ONLY_IN_A_HEADER = {"date", "duration", "call_id", "conversation_id", "recording"}
_SENTENCE_ENDS = (".", "?", "!")
_LATEST_FIRST_LINE_S = 300  # a transcript that starts later than this gives the time of day
_LONGEST_HEADER_WORDS = 5


@dataclass(frozen=True, kw_only=True)
class Row:
    """One line of the file, in its parts."""

    number: int
    whole: str
    name: str | None
    text: str
    start: str | None
    end: str | None


def read_plain_text(text: str, names: RoleNames) -> Transcript:
    """Lines such as "Date: 2026-03-02" around the turns become details. Text with no turn gives no lines."""
    rows = [
        split_row(line, names, number) for number, line in enumerate(text.splitlines(), 1) if line.strip()
    ]
    counts = Counter(row.name for row in rows)
    body = _start_of_body(rows, names)
    details = {normal_name(row.name): row.text for row in rows[:body] if row.name}
    spoken: list[tuple[Row, list[str]]] = []
    unread = []
    is_open = False  # whether a line with no name goes on with the last turn
    waiting: Row | None = None  # a time on a line of its own
    unnamed_lines = {row.number for row in rows if not row.name}
    for row in rows[body:]:
        if _RULE.fullmatch(row.whole):
            is_open = False
        elif row.start and not (row.name or row.text):
            is_mid_sentence = is_open and not spoken[-1][1][-1].endswith(_SENTENCE_ENDS)
            if is_mid_sentence and not row.end and {row.number - 1, row.number + 1} <= unnamed_lines:
                spoken[-1][1].append(row.whole)  # such as "Come at", "10:30", "please."
            else:
                waiting = row
        elif _is_speaker(row, names, counts, has_begun=bool(spoken)):
            timed = replace(row, start=waiting.start, end=waiting.end) if waiting and not row.start else row
            spoken.append((timed, [row.text]))
            is_open = True
            waiting = None
        elif _REMARK.fullmatch(row.text) and not row.name:
            continue
        elif row.name and (not is_open or normal_name(row.name) in _DETAILS):
            details.setdefault(normal_name(row.name), row.text)
            is_open = False
        elif row.end and not row.name:
            spoken.append((row, [row.text]))
        elif is_open:
            spoken[-1][1].append(row.whole if row.name else row.text)
        elif spoken:
            unread.append(row.number)
    warnings = []
    if unread:
        warnings.append(
            f"The transcript has text that belongs to no speaker, first on line {unread[0]}. It was left out."
        )
    return Transcript(
        lines=_lines(spoken),
        id=details.pop("call_id", None) or details.pop("conversation_id", None),
        recordings=tuple(details.pop(name) for name in ("recording", "audio") if name in details),
        details=details,
        warnings=tuple(warnings),
    )


def split_row(line: str, names: RoleNames, number: int = 0) -> Row:
    """Finds a line's times and the name before its text, if it has them."""
    whole = (
        " ".join(_COLOUR.sub("", line).replace("**", "").strip("\ufeff\u200b\u200e").split()) or line.strip()
    )
    rest = _ORNAMENT.sub("", whole)
    times = _LEADING_TIMES.match(rest)
    after_times = rest[times.end() :] if times else rest
    label = next(filter(None, (pattern.match(after_times) for pattern in _LABELS)), None)
    if label and label.re is _LABELS[1] and not _may_be_a_name(label["name"], names):
        label = None  # a sentence that ends in a time of day
    if not label and (bare := _BARE_LABEL.match(after_times)) and _is_sure_label(bare["name"], names):
        label = bare
    if label:
        rest = after_times[label.end() :]
        if label.groupdict().get("start"):
            times = label
        elif not times and (times := _BRACKETED_TIMES.match(rest)):
            rest = rest[times.end() :]
    elif times and (rest.startswith(("[", "(")) or times["end"] or not after_times):
        rest = after_times
    else:
        times = None  # a wrapped line may begin with "10:30"
        rest = whole
    return Row(
        number=number,
        whole=whole,
        name=label["name"] if label else None,
        text=rest,
        start=times["start"] if times else None,
        end=times["end"] if times else None,
    )


def _is_sure_label(name: str, names: RoleNames) -> bool:
    """With no colon after it, only a role's bare name is a label: "Thanks Agent" is speech."""
    is_role = name.isalpha() and name[0].isupper() and names.role(name) in ("caller", "agent")
    return is_role or is_numbered(name)


def _may_be_a_name(name: str, names: RoleNames) -> bool:
    return bool(names.role(name)) or is_numbered(name) or not any(word[0].islower() for word in name.split())


def _is_speaker(row: Row, names: RoleNames, counts: Counter[str | None], has_begun: bool) -> bool:
    if not row.name:
        return False
    if names.role(row.name) or is_numbered(row.name):
        return True
    if normal_name(row.name) in _DETAILS:
        return False
    if row.start or counts[row.name] > 1:
        return True
    return _may_be_a_name(row.name, names) and (has_begun or row.text.endswith(_SENTENCE_ENDS))


def _start_of_body(rows: Sequence[Row], names: RoleNames) -> int:
    """Finds where the header ends, since its "Agent: Sarah" looks like a turn."""
    timed = [at for at, row in enumerate(rows) if row.name and row.start]
    is_timed = len(timed) > 1 and not any(row.name and not row.start for row in rows[timed[0] : timed[1]])
    seen = set()
    end = 0
    for at, row in enumerate(rows):
        if row.start and normal_name(row.name or "") not in _DETAILS:
            return at if is_timed else end
        if _RULE.fullmatch(row.whole):
            end = at
        elif normal_name(row.name or "") in _ONLY_IN_A_HEADER and all(
            earlier.text.istitle() for earlier in rows[end:at] if earlier.name in seen
        ):
            end = at + 1  # what came before it was the speakers' names
        elif row.name and normal_name(row.name) not in _DETAILS:
            is_speech = row.text.endswith(_SENTENCE_ENDS) or len(row.text.split()) > _LONGEST_HEADER_WORDS
            if row.name in seen or not row.text or (is_speech and names.role(row.name)):
                return end
            seen.add(row.name)
    return 0


def _lines(spoken: Sequence[tuple[Row, list[str]]]) -> list[Line]:
    first = seconds(next((row.start for row, _ in spoken if row.start), None))
    # The time of day does not say how far into the recording a line was said.
    is_timed = isinstance(first, float) and first < _LATEST_FIRST_LINE_S
    return [
        Line(
            speaker=row.name,
            text=" ".join(parts).strip(),
            start=seconds(row.start) if is_timed else None,
            end=seconds(row.end) if is_timed else None,
        )
        for row, parts in spoken
    ]
