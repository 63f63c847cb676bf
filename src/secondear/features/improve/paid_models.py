"""The search's rounds as requests to real models, with the sealed test's cost set aside first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from secondear.features.improve.analysis.comparison import Answers, JudgeAnswer
from secondear.features.improve.analysis.search import Brief
from secondear.features.improve.exchange import Exchange, OutOfMoney, Proposal, is_open
from secondear.features.improve.judging_costs import USUAL_OUTPUT_TOKENS, JudgingCosts
from secondear.features.improve.proposing import proposal_prompt, read_guidance
from secondear.llm.models import ModelName
from secondear.pipeline.judge_tasks import JudgeTask, questions_for
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Usage
from secondear.records.round import answer_of
from secondear.records.rubric import Rubric
from secondear.records.scored import ScoredConversation
from secondear.records.spending import JudgePlan, dollars
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.store import replies
from secondear.store.database import PAGE_ROWS
from secondear.store.tunings import PROPOSER

STAGES = ("the present judge", "proposals of guidance", "the candidates", "the sealed test")
_CASES_READ = 16  # by the proposer, for each proposal
_MARGIN = 1.25  # on the sealed test's likely cost
_TUNED_COST = 1.5  # of a candidate against the present judge, until the candidates are known
_AUDIO_NOTE = "\n\nThe audio is the recording of the first case. The judge heard that of each case."


@dataclass(kw_only=True)
class PaidModels:
    exchange: Exchange
    judge: ModelJudge
    judge_for: Callable[[Rubric], ModelJudge]
    proposer: ModelName
    conversations: Mapping[str, ScoredConversation]
    sealed_keys: Sequence[str]
    candidates: int
    mask: Callable[[str], str]
    warnings: list[str] = field(default_factory=list)
    _tuning_keys: Sequence[str] = ()
    _is_announced: bool = False

    @cached_property
    def _costs(self) -> JudgingCosts:
        return JudgingCosts(self.exchange.prices(self.judge.model))

    def baseline(self, keys: Sequence[str]) -> Answers:
        self._tuning_keys = keys
        tasks = self._tasks(self.judge, keys)
        self._costs.learn_from(tasks)
        if any(map(is_open, tasks)):
            trial_usd = _TUNED_COST * self._costs.usd(tasks, with_answered=True)
            self._require(self._costs.usd(tasks) + trial_usd + self._reserve_usd())
            self._announce()
        self.exchange.judge(STAGES[0], tasks, self._reserve_usd())
        self._costs.learn_from(tasks)
        return self._answers(tasks)

    def guidance(self, briefs: Sequence[Brief]) -> list[str]:
        proposals = [self._proposal(brief) for brief in briefs]
        if any(proposal.is_open for proposal in proposals):
            self._require(self._reserve_usd())
            self._announce()
        self.exchange.propose(STAGES[1], proposals, self._reserve_usd())
        if unusable := sum(not proposal.guidance for proposal in proposals):
            self.warnings.append(
                f"{self.proposer} gave no usable guidance in {unusable} of {len(proposals)} proposals. "
                "--proposer can name a stronger model."
            )
        return [self.mask(proposal.guidance) for proposal in proposals]

    def trials(self, candidates: Sequence[Rubric], keys: Sequence[str]) -> list[Answers | None]:
        judges = [self.judge_for(candidate) for candidate in candidates]
        rounds = [self._tasks(judge, keys) for judge in judges]
        if self.exchange.spending.files:
            self.exchange.judge(STAGES[2], [task for tasks in rounds for task in tasks])
            return [self._answers(tasks) for tasks in rounds]
        answers: list[Answers | None] = []
        reserve_usd = 0.0  # for the dearest candidate that could still win
        for number, (judge, tasks) in enumerate(zip(judges, rounds, strict=True), 1):
            needed_usd = max(reserve_usd, self._reserve_usd(judge))
            try:
                if any(map(is_open, tasks)):
                    self._require(self._costs.usd(tasks) + needed_usd)
                    self._announce()
                self.exchange.judge(f"candidate {number}", tasks, needed_usd)
            except OutOfMoney:
                if number == len(judges) and all(given is None for given in answers):
                    raise
                self.warnings.append(f"There was not enough money to try candidate {number}.")
                answers.append(None)
            else:
                reserve_usd = needed_usd
                answers.append(self._answers(tasks))
        return answers

    def sealed(self, candidate: Rubric, keys: Sequence[str]) -> tuple[Answers, Answers]:
        old = self._tasks(self.judge, keys)
        new = self._tasks(self.judge_for(candidate), keys)
        if any(map(is_open, old + new)):
            self._announce()
        self.exchange.judge(STAGES[3], old + new)
        return self._answers(old), self._answers(new)

    def _tasks(self, judge: ModelJudge, keys: Sequence[str]) -> list[JudgeTask]:
        """Returns a task for each conversation, with the answers that stored replies already give."""
        received = {}
        with self.exchange.space.database.reading() as db:
            for start in range(0, len(keys), PAGE_ROWS):
                received.update(
                    replies.by_request(db, keys[start : start + PAGE_ROWS], judge.source.fingerprint)
                )
        tasks = []
        for scored in (self.conversations[key] for key in keys):
            parts = judge.parts(scored)
            input_hash = judge.input_hash(scored, parts)
            questions = questions_for(parts, input_hash, repeat=0)
            task = JudgeTask(judge=judge, scored=scored, input_hash=input_hash, repeat=0, questions=questions)
            task.take_up(received)
            tasks.append(task)
        return tasks

    def _answers(self, tasks: Sequence[JudgeTask]) -> Answers:
        answered = [task for task in tasks if not task.open_questions]
        if missing := len(tasks) - len(answered):
            self.warnings.append(
                f"In one pass, the judge gave no usable reply on {missing} of {len(tasks)} conversations. "
                "Those are left out for the present judge, and count against a candidate."
            )
        return {task.scored.conversation.key: _by_dimension(task) for task in answered}

    def _proposal(self, brief: Brief) -> Proposal:
        parts = {item.key: self.judge.parts(self.conversations[item.key]) for item, _ in brief.cases}
        shown = {key: judge_parts[0].prompt.text for key, judge_parts in parts.items()}
        prompts = [proposal_prompt(brief, self.judge.rubric, shown, self.mask, every) for every in (1, 3, 7)]
        first_item, _ = brief.cases[0]
        key = first_item.key
        request = fingerprint(str(self.proposer), prompts[0].instructions, prompts[0].text, brief.candidate)
        with self.exchange.space.database.reading() as db:
            received = replies.by_request(db, [key], PROPOSER)[key, request]
        if self.judge.listens and self.proposer == self.judge.model and not any(map(read_guidance, received)):
            with_audio = self.judge.with_audio(self.conversations[key], parts[key][0])
            prompts = [
                replace(
                    p,
                    instructions=p.instructions + _AUDIO_NOTE,
                    audio=with_audio.audio,
                    audio_s=with_audio.audio_s,
                )
                for p in prompts
            ]
        return Proposal(model=self.proposer, key=key, request=request, prompts=prompts, replies=received)

    def _reserve_usd(self, candidate: ModelJudge | None = None) -> float:
        """Returns the sealed test's likely cost, with room for its last request at its dearest."""
        spending = self.exchange.spending
        if spending.max_cost_usd is None or spending.files:
            return 0.0
        old = self._tasks(self.judge, self.sealed_keys)
        new = self._tasks(candidate, self.sealed_keys) if candidate else old
        new_usd = (
            self._costs.usd(new) if candidate else _TUNED_COST * self._costs.usd(old, with_answered=True)
        )
        dearest_usd = self._costs.dearest_usd(old + new, spending.settings.max_output_tokens)
        return _MARGIN * (self._costs.usd(old) + new_usd) + dearest_usd

    def _require(self, needed_usd: float) -> None:
        spending = self.exchange.spending
        total_usd = self.exchange.used_usd + needed_usd
        if spending.max_cost_usd is not None and not spending.files and total_usd > spending.max_cost_usd:
            raise OutOfMoney(
                f"--max-cost {spending.max_cost_usd:g} is too little to try one candidate and still pay for "
                f"the sealed test. That takes at least {dollars(total_usd)}. Any replies so far are kept."
            )

    def _announce(self) -> None:
        """Asks once, before the first request, about the whole search."""
        if self._is_announced or self.exchange.spending.files:
            return
        self._is_announced = True
        tuning = self._tasks(self.judge, self._tuning_keys)
        sealed = self._tasks(self.judge, self.sealed_keys)
        self.exchange.spending.announce([self._judging_plan(tuning, sealed), self._proposing_plan(tuning)])

    def _judging_plan(self, tuning: list[JudgeTask], sealed: list[JudgeTask]) -> JudgePlan:
        for_present = list(filter(is_open, tuning + sealed))
        for_candidates = tuning * self.candidates + sealed
        untuned = self._costs.usage(for_candidates, with_answered=True)
        tuned = replace(untuned, input_tokens=round(untuned.input_tokens * _TUNED_COST))
        return JudgePlan(
            judge=f"{self.judge.source.name}, at most",
            host=self.judge.model.host,
            requests=sum(len(task.questions) for task in for_present + for_candidates),
            usage=Usage.total([self._costs.usage(for_present), self._costs.prices.priced(tuned)]),
        )

    def _proposing_plan(self, tuning: list[JudgeTask]) -> JudgePlan:
        requests = self.candidates * len(self.judge.rubric.dimensions)
        cases = self._costs.usage(tuning[:_CASES_READ], with_answered=True)
        usage = Usage(
            input_tokens=requests * cases.input_tokens, output_tokens=requests * USUAL_OUTPUT_TOKENS
        )
        return JudgePlan(
            judge=f"{self.proposer}, as the proposer, at most",
            host=self.proposer.host,
            requests=requests,
            usage=self.exchange.prices(self.proposer).priced(usage),
        )


def _by_dimension(task: JudgeTask) -> dict[str, JudgeAnswer]:
    scores = zip(task.judge.rubric.dimensions, task.assessment().scores, strict=True)
    return {
        dimension.name: JudgeAnswer(answer_of(dimension, score), score.reason) for dimension, score in scores
    }
