"""What each column of a ratings sheet is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Literal, Self

from secondear.formats.tables import Table, normal_name
from secondear.records.conversation import ROLES
from secondear.records.errors import InputError

from .bookkeeping import is_bookkeeping
from .categories import category_columns

_THINGS = "item call conversation clip recording audio dialogue dialog chat text sample stimulus unit story"
_PEOPLE = "rater annotator reviewer listener labeler labeller coder grader evaluator worker observer scorer"


def _spellings(nouns: str) -> tuple[str, ...]:
    return tuple(noun + ending for noun in nouns.split() for ending in ("_id", "id", "", "_name"))


SYNONYMS = {
    "item": (
        *("item", "item_id", "call_id", "conversation_id", "text_id", "file", "filename", "file_name"),
        *(name for name in _spellings(_THINGS) if name.endswith("id")),
        *("id", "audio_file", "session_id", *_spellings(_THINGS), "subject", "target"),
    ),
    "rater": (*_spellings(_PEOPLE), "rated_by", "assessor", "participant", "participant_id", "source"),
    "score": ("score", "rating", "value", "grade", "label", "answer", "mos", "vote", "result"),
    "dimension": ("dimension", "criterion", "criteria", "metric", "aspect", "question"),
    "kind": ("kind", "rater_kind", "rater_type", "annotator_type", "type"),
    "reason": ("reason", "rationale", "explanation", "reasoning", "comment", "comments", "note", "notes"),
}
# Without the names that often mean something else: a bare "id" may only count the rows.
SURE_ITEM_NAMES = tuple(name for name in SYNONYMS["item"] if name != "id")
SURE_RATER_NAMES = tuple(name for name in SYNONYMS["rater"] if name != "source")
EXPECTED = {name for names in SYNONYMS.values() for name in names}
KINDS = {
    **dict.fromkeys(("human", "humans", "person", "people", "expert", "crowd", "rater", "manual"), "human"),
    **dict.fromkeys(("judge", "llm", "model", "ai", "auto", "automatic", "machine"), "judge"),
    **dict.fromkeys(("measure", "rule", "outcome", "reviewer"), "other"),  # as `export` writes them
}
_JUDGE_NAME = re.compile(
    r"((llm|ai|model|auto)_?)?judge(_score|_rating)?|(llm|(chat_?)?gpt|gemini)([_\d].*)?"
)
_ANSWER_PROBABILITY = re.compile(r"(?:answer|score)_?(\d{1,9})_prob(?:ability)?|prob(?:ability)?_?(\d{1,9})")
# How a form asks who is answering, best first.
_RESPONDENT = [
    re.compile(pattern)
    for pattern in (
        rf"(.*_)?({'|'.join(_PEOPLE.split())}|participant|prolific)_(id|code|name|number|initials)(_.*)?",
        r"e_?mail(_address)?|username|(.*_)?your_e_?mail(_address)?",
        r"(full_)?name|initials|(.*_)?your_(full_|first_)?(name|initials|id|code)(_.*)?|who_are_you",
    )
]
_LEAST_COUNTED_ROWS = 8
_SAMPLED_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class SheetHints:
    """What the user has said about the sheets."""

    judges: Sequence[str] = ()
    attributes: Sequence[str] = ()
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by role
    wide: Literal["raters", "dimensions", "items"] | None = None
    categories: Sequence[str] = ()  # dimensions that are known to be answered with one

    @classmethod
    def parse(
        cls,
        judges: Sequence[str],
        attributes: Sequence[str],
        columns: Sequence[str],
        wide: Literal["raters", "dimensions", "items"] | None,
    ) -> Self:
        roles: dict[str, list[str]] = {}
        for text in columns:
            role, _, column = (part.strip() for part in text.partition("="))
            if role not in SYNONYMS or not column:
                raise InputError(f'--column "{text}": write ROLE=COLUMN, with one of {", ".join(SYNONYMS)}')
            roles.setdefault(role, []).append(column)
        if wide not in (None, "raters", "dimensions", "items"):
            raise InputError(f'--wide "{wide}" is not known; use raters, dimensions or items')
        return cls(judges=judges, attributes=attributes, columns=roles, wide=wide)

    @property
    def wide_columns(self) -> Literal["raters", "dimensions"] | None:
        """What --wide says of a sheet that has a column of items."""
        return None if self.wide == "items" else self.wide

    def is_judge(self, name: str) -> bool:
        normal = normal_name(name)
        return normal in map(normal_name, self.judges) or bool(_JUDGE_NAME.fullmatch(normal))


@dataclass(frozen=True, kw_only=True)
class Columns:
    item: str
    rater: str | None
    dimension: str | None
    kind: str | None
    reason: str | None
    score: str | None  # the one column of a long sheet
    wide: list[str]  # a column for each rater or for each dimension
    probabilities: dict[str, int]  # of each answer, from a judge
    attributes: list[str]
    words: str | None = None  # categories and texts, where they stand apart from the scores


def find_columns(table: Table, hints: SheetHints) -> Columns:
    stated = {role: list(filter(None, map(table.find, names))) for role, names in hints.columns.items()}
    words = None
    if not stated.get("score") and {"fingerprint", "value", "answer"} <= set(table.frame.columns):
        stated["score"] = ["value"]  # as `export --table scores` writes them
        words = "answer"
    taken = {column for columns in stated.values() for column in columns}
    free = [column for column in table.frame.columns if column not in taken and column != words]

    def take(role: str, *more: str) -> str | None:
        if stated.get(role):
            return stated[role][0]
        for name in (*SYNONYMS[role], *more):
            column = table.find(name)
            if column and column in free and _suits(table, column, role):
                free.remove(column)
                return column
        return None

    rater = take("rater", "judge", "judge_name", "judge_id")
    if not rater and is_form(table) and (rater := respondent_column({name: name for name in free})):
        free.remove(rater)
    item = take("item", *(name for name in map(normal_name, free) if name.endswith("_id")))
    if not item:
        advice = " If each row is a rater and each column a call, pass --wide items."
        raise _lacking(table, "says what was rated", "item", advice)
    dimension = take("dimension")
    kind = take("kind")
    reason = take("reason")
    probabilities = {} if stated.get("score") else _probability_columns(free)
    wide = stated.get("score", [])
    score = take("score") if len(wide) < 2 and not hints.wide_columns and not probabilities else None
    if score:
        wide = [column for column in free if hints.is_judge(column) and _numbers(table, column)]
    elif not wide and not probabilities:
        score, wide = _guess_answer_columns(table, free, hints, has_rater_column=bool(rater))
    return Columns(
        item=item,
        rater=rater,
        dimension=dimension,
        kind=kind,
        reason=reason,
        score=score,
        wide=wide,
        probabilities=probabilities,
        words=words,
        attributes=[column for column in free if column not in (score, *wide, *probabilities)],
    )


def _probability_columns(columns: Sequence[str]) -> dict[str, int]:
    """Returns the columns that give a judge's probability of each answer, with that answer."""
    answers = {}
    for column in columns:
        if match := _ANSWER_PROBABILITY.fullmatch(normal_name(column)):
            answers[column] = int(match[1] or match[2])
    return answers if len(answers) > 1 else {}


def _guess_answer_columns(
    table: Table, free: list[str], hints: SheetHints, has_rater_column: bool
) -> tuple[str | None, list[str]]:
    """Goes by the cells where no heading says "score". Returns a long sheet's column, or a wide one's."""
    attributes = {table.find(name) for name in hints.attributes}
    candidates = [column for column in free if column not in attributes]
    wide = _score_columns(table, candidates, hints, of_raters=not has_rater_column)
    wide += [column for column in free if normal_name(column) in hints.categories and column not in wide]
    score = None
    if not wide:
        headings = (*SYNONYMS["score"], "category", "outcome")
        wide = category_columns(table, candidates, headings, by_raters=not has_rater_column)
        if not wide:
            raise _lacking(table, "holds scores", "score")
        if len(wide) == 1 and normal_name(wide[0]) != "outcome":  # that heading names the dimension too
            score = wide.pop()
    if not (has_rater_column or hints.wide_columns):
        _check_raters(table, wide)
    return score, wide


def is_form(table: Table) -> bool:
    """Google Forms starts each response with its time."""
    return normal_name(table.frame.columns[0]) == "timestamp"


def respondent_column(wording: Mapping[str, str]) -> str | None:
    """Returns the column that asks who is answering, given each column's wording."""
    for pattern in _RESPONDENT:
        for column, text in wording.items():
            if pattern.fullmatch(normal_name(text[:200])):
                return column
    return None


def names_raters(table: Table) -> bool:
    return bool(table.find(*_spellings(_PEOPLE)))


def dimension_name(heading: str) -> str:
    """A code such as Q1 keeps its capitals."""
    return heading.upper() if len(heading) <= 4 and heading[-1:].isdigit() else normal_name(heading)


def _check_raters(table: Table, wide: Sequence[str]) -> None:
    """Refuses to take numeric columns for raters where the table shows signs of being something else."""
    doubt = None
    for cells in table.frame:
        sample = cells.drop_nulls()[:_SAMPLED_ROWS].str.to_lowercase()
        if sample.str.contains(r'^\[\s*\{\s*"').any():
            doubt = f'"{cells.name}" holds nested records, as in a tool\'s export'
        elif {ROLES.get(cell) for cell in sample.unique()} >= {"caller", "agent"}:
            doubt = (
                f'"{cells.name}" names speakers. If each row is a turn, head the columns "conversation", '
                '"role" and "text"'
            )
    if doubt:
        raise InputError(
            f"{table.source}: it is not clear that {', '.join(wide[:30])} hold ratings, since {doubt}. "
            "If they do, pass --wide raters, or name each with --column score=NAME."
        )


def _suits(table: Table, column: str, role: str) -> bool:
    """Some names can stand for several things, and only the cells tell which."""
    name = normal_name(column)
    if role == "kind" and name == "type":
        return bool(table.texts(column).str.to_lowercase().is_in(list(KINDS)).all())
    if role == "rater" and name == "source":
        return bool(table.find("kind"))
    if (role, name) in (("rater", "judge"), ("dimension", "question")):
        has_scores = table.find(*SYNONYMS["score"]) and table.frame.get_column(column).n_unique() <= 50
        return bool(has_scores) and not _numbers(table, column)
    if role == "score" and name not in ("score", "rating"):
        return bool(_numbers(table, column))
    return True


def _score_columns(table: Table, candidates: list[str], hints: SheetHints, of_raters: bool) -> list[str]:
    tops = {}
    for column in candidates:
        may_be_scores = hints.is_judge(column) or not is_bookkeeping(column) or _lettered(column)
        if may_be_scores and not _counts_rows(table, column) and (numbers := _numbers(table, column)):
            tops[column] = max(numbers)
    if not tops:
        return []
    # A column far beyond the others' scale is a count or a time; yes/no among raters' points is a tag.
    usual = sorted(tops.values())[(len(tops) - 1) // 2]
    most = max(10.0, 4 * usual)
    least = 1 if of_raters and median(tops.values()) > 2 else -float("inf")
    return [column for column, top in tops.items() if hints.is_judge(column) or least < top <= most]


def _counts_rows(table: Table, column: str) -> bool:
    numbers = table.readable_numbers(column, _SAMPLED_ROWS)
    return numbers.count() >= _LEAST_COUNTED_ROWS and numbers[0] in (0, 1) and (numbers.diff() == 1).all()


def _lettered(column: str) -> bool:
    """Whether the column names a rater by a letter, as in "Rater S", where the S is not for seconds."""
    return (
        normal_name(column).partition("_")[0] in _PEOPLE.split()
        and len(normal_name(column).split("_")[-1]) == 1
    )


def _numbers(table: Table, column: str) -> list[float]:
    """Returns a column's numbers without the largest 5%, or none unless most of its cells are numbers."""
    numbers = table.readable_numbers(column, _SAMPLED_ROWS)
    present = numbers.drop_nulls().sort()
    return present[: len(present) - len(present) // 20].to_list() if 2 * len(present) > len(numbers) else []


def _lacking(table: Table, what: str, role: str, advice: str = "") -> InputError:
    return InputError(
        f'{table.source}: no column {what}. Call it "{role}", or pass --column {role}=NAME.{advice} '
        f"The columns are: {', '.join(table.frame.columns[:30])}."
    )
