"""The written questions that judges and people answer about a conversation."""

import re
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from secondear.records.fingerprint import fingerprint
from secondear.records.rules import condition_texts, conditions_of
from secondear.records.score import Metric
from secondear.records.selection import Condition
from secondear.records.settings import Section

PASS_FAIL = {"fail": 0, "pass": 1}
_NOT_CATEGORIES = ("not_applicable", "cannot_tell")


class Example(Section):
    """A conversation with its right answer, which only the judge sees.

    It holds its own `text`, or only names a stored conversation. That one's words and audio are fetched
    when a prompt is built, so the rubric holds no caller's words and `forget` reaches them.
    """

    conversation: str | None = None  # a stored conversation's id
    key: str | None = None  # its key, which decides where several share an id
    text: str = ""
    answer: str = Field(min_length=1)
    note: str = ""

    @field_validator("answer", "conversation", mode="before")
    @classmethod
    def _number_as_text(cls, written: object) -> object:
        return str(written) if type(written) is int else written

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.is_stored == bool(self.text.strip()):
            raise ValueError('an example needs either its own "text" or a stored "conversation", not both')
        return self

    @property
    def is_stored(self) -> bool:
        return bool(self.conversation or self.key)


class Dimension(Section):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")
    question: str = Field(min_length=1)
    answer: Literal["scale", "category", "text"] = "scale"
    anchors: dict[str, str] = Field(default_factory=dict)  # each point or category, with its description
    not_applicable: str | None = None  # when that answer is right; without this it is not offered
    # Only the judge sees these two, so editing them keeps people's ratings.
    guidance: str = ""
    examples: tuple[Example, ...] = Field(default=(), max_length=50)

    @model_validator(mode="after")
    def _anchors_fit_its_answer(self) -> Self:
        if self.answer == "text" and self.anchors:
            raise ValueError(f'"{self.name}" is answered with a text, so it takes no anchors; remove them')
        if self.answer == "category":
            self._check_categories()
        if self.answer == "scale" and not self.is_pass_fail:
            self._check_points()
        if not all(text.strip() for text in self.anchors.values()):
            raise ValueError(f'"{self.name}" has an empty anchor; describe that point')
        return self

    @model_validator(mode="after")
    def _examples_have_its_answers(self) -> Self:
        answers = [*self.anchors, *(["not_applicable"] if self.not_applicable else []), "cannot_tell"]
        for example in self.examples:
            if self.answer != "text" and example.answer not in answers:
                raise ValueError(
                    f'"{self.name}" has an example with the answer "{example.answer}"; '
                    f"use one of {', '.join(answers)}"
                )
        return self

    def _check_points(self) -> None:
        points = sorted(int(point) for point in self.anchors if point.isdecimal())
        has_gap = any(higher != lower + 1 for lower, higher in pairwise(points))
        if len(points) < max(2, len(self.anchors)) or has_gap:
            raise ValueError(
                f'"{self.name}" needs an anchor for each point of its scale, or for "pass" and "fail"'
            )

    def _check_categories(self) -> None:
        if len(self.anchors) < 2:
            raise ValueError(f'"{self.name}" needs an anchor for each of at least two categories')
        for category in self.anchors:
            if category in _NOT_CATEGORIES:
                raise ValueError(f'"{self.name}" cannot have a category "{category}"; choose another name')
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", category):
                raise ValueError(
                    f'"{self.name}" has the category "{category}"; begin with a letter, and use only '
                    "small letters, digits and _"
                )

    @property
    def is_pass_fail(self) -> bool:
        return self.answer == "scale" and set(self.anchors) == set(PASS_FAIL)

    @cached_property
    def points(self) -> dict[str, int]:
        """Each anchor's value, best first. An answer in words has none."""
        if self.answer != "scale":
            return {}
        values = PASS_FAIL if self.is_pass_fail else {point: int(point) for point in self.anchors}
        return dict(sorted(values.items(), key=lambda item: -item[1]))

    @cached_property
    def text(self) -> str:
        """What a judge or a person reads."""
        choices = self.points or self.anchors
        lines = [self.question, *(f"{choice}: {self.anchors[choice]}" for choice in choices)]
        if self.not_applicable:
            lines.append(f"not_applicable: {self.not_applicable}")
        return "\n".join(" ".join(line.split()) for line in lines)

    @cached_property
    def metric(self) -> Metric:
        """Its hash covers this dimension's own wording only, so editing another keeps its ratings."""
        if self.answer != "scale":
            return Metric(name=self.name, kind=self.answer, definition=fingerprint(self.text))
        low, high = min(self.points.values()), max(self.points.values())
        return Metric(name=self.name, low=low, high=high, better="higher", definition=fingerprint(self.text))


class Rubric(Section):
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    instructions: str = ""
    sees: frozenset[Literal["audio", "transcript", "tool_calls", "goal", "system_prompt"]]
    dimensions: tuple[Dimension, ...] = Field(min_length=1, max_length=50)
    attributes: tuple[str, ...] = Field(default=(), max_length=50)
    documents: tuple[str, ...] = Field(default=(), max_length=50)  # paths, from the rubric's own folder
    document_texts: dict[str, str] = Field(default_factory=dict)  # by path; read along with the rubric
    where: tuple[str, ...] = ()
    tuned_on: tuple[str, ...] = ()  # what `improve` read, which never counts towards this judge's verdict

    @field_validator("attributes", "documents", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names

    @field_validator("where", mode="before")
    @classmethod
    def _as_conditions(cls, written: object) -> tuple[str, ...]:
        return condition_texts(written)

    @property
    def stored_examples(self) -> list[Example]:
        return [example for d in self.dimensions for example in d.examples if example.is_stored]

    @property
    def where_conditions(self) -> tuple[Condition, ...]:
        return conditions_of(self.where)

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        if not self.sees & {"audio", "transcript"}:
            raise ValueError('"sees" must include "audio" or "transcript"')
        if len({dimension.name for dimension in self.dimensions}) < len(self.dimensions):
            raise ValueError("two dimensions have the same name; rename one")
        return self
