"""What a model judge still has to be asked, given the replies that are already stored."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from secondear.records.fingerprint import fingerprint
from secondear.records.planted import HARMLESS_REPEAT
from secondear.records.reply import Reply, Usage
from secondear.records.score import Assessment, Score
from secondear.records.scored import ScoredConversation
from secondear.scorers.model_judge.answers import Unusable
from secondear.scorers.model_judge.judge import ModelJudge, Part
from secondear.store import assessments, replies
from secondear.store.database import Database


@dataclass(kw_only=True)
class JudgeQuestion:
    part: Part
    request: str
    replies: list[Reply]
    scores: list[Score] | None = None


@dataclass(frozen=True, kw_only=True)
class JudgeTask:
    """One judge's one pass over one conversation."""

    judge: ModelJudge
    scored: ScoredConversation
    input_hash: str
    repeat: int
    questions: list[JudgeQuestion]

    @property
    def open_questions(self) -> list[JudgeQuestion]:
        return [question for question in self.questions if question.scores is None]

    def waits_for(self, requests: Container[tuple[str, str]]) -> bool:
        """Whether an open question is among these, which are given by conversation and request."""
        key = self.scored.conversation.key
        return any((key, question.request) in requests for question in self.open_questions)

    def take_up(self, received: Mapping[tuple[str, str], list[Reply]]) -> None:
        """Answers the open questions from stored replies, which are given by conversation and request."""
        for question in self.open_questions:
            question.replies = received.get((self.scored.conversation.key, question.request), [])
            if question.replies:
                with suppress(Unusable):
                    question.scores = self.judge.read(self.scored, question.part, question.replies[-1])

    def assessment(self, error: str | None = None) -> Assessment:
        source = self.judge.source
        received = [reply for question in self.questions for reply in question.replies]
        if error:
            scores = tuple(
                Score(metric=metric.name, status="failed", reason=error) for metric in source.metrics
            )
        elif not self.questions:
            scores = self.judge.not_applicable(self.scored)
        else:
            scores = self.judge.combined([question.scores or [] for question in self.questions])
        return Assessment(
            source=source,
            input_hash=self.input_hash,
            repeat=self.repeat,
            scores=scores,
            details={
                "served_model": received[-1].served_model if received else None,
                "replies": [question.replies[-1].text for question in self.questions if question.replies],
                **vars(Usage.total(reply.usage for reply in received)),
                **self.judge.context_details(self.scored),
                **({"audio_parts": self._audio_parts()} if self.judge.listens else {}),
            },
        )

    def _audio_parts(self) -> list[dict[str, float]]:
        """Returns the size of each answered request, from which it shows whether all the audio was read."""
        return [
            {
                "audio_s": round(question.part.prompt.audio_s, 1),
                "text_bytes": len(question.part.prompt.text.encode()),
                "input_tokens": question.replies[-1].usage.input_tokens,
            }
            for question in self.questions
            if question.replies
        ]


def questions_for(parts: Sequence[Part], input_hash: str, repeat: int) -> list[JudgeQuestion]:
    """Names each part's request, by which any command finds the replies that another has paid for."""
    return [
        JudgeQuestion(
            part=replace(part, harmless_change=repeat == HARMLESS_REPEAT),
            request=fingerprint(input_hash, number, repeat),
            replies=[],
        )
        for number, part in enumerate(parts)
    ]


def due_tasks(
    database: Database, judge: ModelJudge, page: Sequence[ScoredConversation], repeats: Sequence[int]
) -> Iterator[JudgeTask]:
    """A task for each pass that is missing, outdated or failed."""
    keys = [scored.conversation.key for scored in page]
    judge_fingerprint = judge.source.fingerprint
    with database.reading() as db:
        stored = assessments.current(db, keys, [judge_fingerprint])
        received = replies.by_request(db, keys, judge_fingerprint)
    for scored, key in zip(page, keys, strict=True):
        parts = judge.parts(scored)
        input_hash = judge.input_hash(scored, parts)
        done = {a.repeat for a in stored[key] if a.input_hash == input_hash and not a.failed}
        for repeat in (repeat for repeat in repeats if repeat not in done):
            questions = questions_for(parts, input_hash, repeat)
            task = JudgeTask(
                judge=judge, scored=scored, input_hash=input_hash, repeat=repeat, questions=questions
            )
            task.take_up(received)
            yield task
