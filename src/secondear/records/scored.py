"""A conversation together with all that is currently said about it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from secondear.records.call_outcome import outcome_of
from secondear.records.conversation import Attribute, Conversation, Layout, Role, Speakers
from secondear.records.result import Result
from secondear.records.result_tables import Row, TableRows, rows_of
from secondear.records.routing import Routing
from secondear.records.score import (
    FAULT_SEVERITY,
    REVIEW,
    SUSPECT_RECORDING,
    WORD_FINDINGS,
    Assessment,
    Moment,
    Score,
)

_USUAL_TURN_S = 8.0


@dataclass(frozen=True, kw_only=True)
class ScoredConversation(Result):
    conversation: Conversation
    assessments: tuple[Assessment, ...] = ()
    routing: Routing = field(default_factory=Routing, repr=False, compare=False)

    @property
    def id(self) -> str:
        return self.conversation.id

    @property
    def duration_s(self) -> float | None:
        return self.scores.get("duration_s", self.conversation.reported_duration_s)

    @property
    def layout(self) -> Layout:
        if not self.conversation.tracks:
            return "text"
        heard = (a.details["layout"] for a in self.assessments if "layout" in a.details)
        layout: Layout = next(heard, "split" if self.conversation.tracks[0].role else "mixed")
        return layout

    @property
    def speakers(self) -> Speakers | None:
        """How the roles in the recording are known."""
        by_layout: Speakers | None = "channels" if self.layout == "split" else None
        return next((a.details["speakers"] for a in self.assessments if "speakers" in a.details), by_layout)

    @property
    def voiceprints(self) -> Mapping[Role, Sequence[float]]:
        return next((a.details["voiceprints"] for a in self.assessments if "voiceprints" in a.details), {})

    @cached_property
    def measures(self) -> list[Score]:
        return [
            score
            for a in self.assessments
            if a.source.kind in ("measure", "rule", "outcome")
            for score in a.scores
        ]

    @cached_property
    def scores(self) -> dict[str, float]:
        """What was measured. A metric that could not be is left out, never zero."""
        return {score.metric: score.value for score in self.measures if score.value is not None}

    @property
    def judgements(self) -> list[Assessment]:
        return [a for a in self.assessments if a.source.kind == "judge"]

    @cached_property
    def by_judge(self) -> dict[str, dict[str, float | None]]:
        """Each judge's score on each dimension, averaged over any repeats."""
        values: dict[str, dict[str, list[float]]] = {}
        for judgement in self.judgements:
            for score in judgement.scores:
                repeats = values.setdefault(judgement.source.name, {}).setdefault(score.metric, [])
                if score.value is not None:
                    repeats.append(score.value)
        return {
            judge: {name: fmean(v) if v else None for name, v in by.items()} for judge, by in values.items()
        }

    @cached_property
    def judged(self) -> dict[str, float]:
        """On each dimension, the score of the first judge that was asked about it."""
        first: dict[str, float | None] = {}
        for scores in self.by_judge.values():
            first |= {name: value for name, value in scores.items() if name not in first}
        return {name: value for name, value in first.items() if value is not None}

    @cached_property
    def answers_by_judge(self) -> dict[str, dict[str, Score | None]]:
        """Each judge's answers in words, with any repeats settled to a single answer."""
        return {
            judge: settled_answers([a for a in self.judgements if a.source.name == judge])
            for judge in self.by_judge
        }

    @cached_property
    def answer_scores(self) -> dict[str, Score]:
        """On each dimension that is answered in words, the score of the first judge that was asked."""
        first: dict[str, Score | None] = {}
        for answers in self.answers_by_judge.values():
            first = answers | first
        return {name: score for name, score in first.items() if score}

    @property
    def answers(self) -> dict[str, str]:
        """The judges' categories and texts, by dimension."""
        return {name: score.answer for name, score in self.answer_scores.items() if score.answer is not None}

    @cached_property
    def categories(self) -> dict[str, str]:
        """The answers that are categories. Where no judge gave the outcome, it is the log's."""
        outcome = outcome_of(self)
        texts = {m.name for a in self.judgements for m in a.source.metrics if m.kind == "text"}
        judged = {name: answer for name, answer in self.answers.items() if name not in texts}
        return {"outcome": outcome.category, **judged} if outcome else judged

    @cached_property
    def moments(self) -> list[Moment]:
        return sorted((m for a in self.assessments for m in a.moments), key=lambda m: m.start_s or 0)

    @property
    def warnings(self) -> list[str]:
        from_scorers = (text for a in self.assessments for text in a.details.get("warnings", ()))
        return [*self.conversation.warnings, *from_scorers]

    @cached_property
    def review_reasons(self) -> list[str]:
        """Why a person should listen."""
        return [reason for reason in self.alarms if reason not in self.routing.mostly_wrong]

    @cached_property
    def alarms(self) -> list[str]:
        """The reasons to listen, with those of the screens that have proved mostly wrong."""
        suspect = [name for name in SUSPECT_RECORDING if self.scores.get(name)]
        flagged = {moment.kind for moment in self.moments if moment.severity >= FAULT_SEVERITY}
        in_words = {moment.kind for moment in self.word_findings if moment.severity >= FAULT_SEVERITY}
        return self.routing.to_people(flagged, self.judgements) + suspect + sorted(in_words)

    @cached_property
    def word_findings(self) -> list[Moment]:
        """What was found in the words, each with the times at which it can be heard, if they are known."""
        cited = (moment for score in self.measures for moment in score.moments)
        return [_timed(m, self.conversation) for m in (*self.moments, *cited) if m.kind in WORD_FINDINGS]

    @property
    def queue_reasons(self) -> list[str]:
        """Why it is in the review queue. Minor findings in the words wait there too, but need nobody."""
        kinds = dict.fromkeys([*self.review_reasons, *(moment.kind for moment in self.word_findings)])
        return [kind for kind in kinds if kind not in self.routing.mostly_wrong]

    @property
    def is_flagged(self) -> bool:
        """Whether it was sent to review. Samples and rates go by this, since a review does not change it."""
        return bool(self.review_reasons)

    @property
    def needs_review(self) -> bool:
        return bool(self.unanswered(self.review_reasons))

    def unanswered(self, reasons: Sequence[str]) -> list[str]:
        """Those of the reasons that no reviewer has answered yet."""
        review = self.review
        return [reason for reason in reasons if not review or reason in review.details.get("open", ())]

    @property
    def review(self) -> Assessment | None:
        """How a person closed it, if one has."""
        return next((assessment for assessment in self.assessments if assessment.source == REVIEW), None)

    def _facts(self) -> Row:
        turns = len(self.conversation.transcript)
        return {"id": self.id, "layout": self.layout, "turns": turns, "needs_review": self.needs_review}

    def _table_rows(self) -> dict[str, TableRows]:
        return {
            "turns": TableRows(lambda: rows_of(self.conversation.transcript)),
            "scores": TableRows(lambda: rows_of(self.scores | self.judged)),
            "moments": TableRows(lambda: rows_of(self.moments)),
        }

    def fields(self) -> dict[str, Attribute]:
        """All that a selection can name."""
        return {
            **({"layout": self.layout, "needs_review": self.needs_review} if self.assessments else {}),
            **self.categories,
            **self.judged,
            **self.scores,
            **self.conversation.fields(),
        }


def settled_answers(passes: Sequence[Assessment]) -> dict[str, Score | None]:
    """Makes one answer of a judge's repeats, on each dimension that is answered in words.

    A category is the commonest. Texts come from the pass that agrees best with those, so that they fit.
    """
    kinds = {m.name: m.kind for a in passes for m in a.source.metrics if m.kind != "number"}
    if not kinds:
        return {}
    ordered = sorted((a for a in passes if not a.failed), key=lambda a: abs(a.repeat))
    categories = [s for a in ordered for s in a.scores if s.answer and kinds.get(s.metric) == "category"]
    votes = Counter((score.metric, score.answer) for score in categories)

    def votes_for(score: Score) -> int:
        return votes[score.metric, score.answer]

    typical_pass = max(ordered, key=lambda a: sum(map(votes_for, a.scores)), default=None)
    typical_answers = [score for score in typical_pass.scores if score.answer] if typical_pass else []
    candidates = typical_answers + categories  # a tie goes to the first
    return {
        name: max((score for score in candidates if score.metric == name), key=votes_for, default=None)
        for name in kinds
    }


def _timed(moment: Moment, conversation: Conversation) -> Moment:
    """Fills in a moment's times from its turn. A tool call has none, so it takes the turn before it."""
    if moment.start_s is not None and moment.end_s is not None:
        return moment
    turns = conversation.transcript
    start_s = moment.start_s
    end_s = None
    if start_s is None and moment.turn is not None and conversation.tracks:
        earlier = (turn for turn in reversed(turns[: moment.turn + 1]) if turn.start_s is not None)
        start_s, end_s = next(((turn.start_s, turn.end_s) for turn in earlier), (None, None))
    if start_s is None:
        return moment
    if end_s is None:
        later_s = (turn.start_s for turn in turns if turn.start_s is not None and turn.start_s > start_s)
        end_s = min(later_s, default=start_s + _USUAL_TURN_S)
    return replace(moment, start_s=start_s, end_s=end_s)
