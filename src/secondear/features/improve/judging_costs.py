"""What a judge's requests are likely to cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from secondear.llm.prices import Prices
from secondear.pipeline.judge_tasks import JudgeTask
from secondear.records.reply import Usage

USUAL_OUTPUT_TOKENS = 600  # until replies show how long they are


@dataclass
class JudgingCosts:
    prices: Prices
    output_tokens: int = USUAL_OUTPUT_TOKENS
    input_factor: float = 1.0  # the tokens that were billed, over those that were estimated

    def learn_from(self, tasks: Sequence[JudgeTask]) -> None:
        """Corrects the estimates by the replies that these tasks have had."""
        billed = [
            (reply.usage, self.prices.likely(question.part.prompt, 0))
            for task in tasks
            for question in task.questions
            for reply in question.replies
            if reply.usage.input_tokens
        ]
        if billed:
            self.output_tokens = round(fmean(usage.output_tokens for usage, _ in billed))
            self.input_factor = fmean(usage.input_tokens / likely.input_tokens for usage, likely in billed)

    def usage(self, tasks: Sequence[JudgeTask], with_answered: bool = False) -> Usage:
        """Estimates the open questions, or all of them as if none had been asked."""
        estimates = []
        for task in tasks:
            for question in task.questions if with_answered else task.open_questions:
                likely = self.prices.likely(question.part.prompt, self.output_tokens)
                input_tokens = round(likely.input_tokens * self.input_factor)
                estimates.append(self.prices.priced(replace(likely, input_tokens=input_tokens)))
        return Usage.total(estimates)

    def usd(self, tasks: Sequence[JudgeTask], with_answered: bool = False) -> float:
        return self.usage(tasks, with_answered).cost_usd or 0.0

    def dearest_usd(self, tasks: Sequence[JudgeTask], most_output_tokens: int) -> float:
        """Returns the most that any one of the requests could cost."""
        prompts = (question.part.prompt for task in tasks for question in task.questions)
        return max(self.prices.most_usd(prompt, most_output_tokens) or 0.0 for prompt in prompts)
