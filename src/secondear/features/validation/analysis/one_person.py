"""What one person's answers show of a judge. It is a first reading, and never a verdict."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from secondear.features.validation.analysis.category_questions import CategoryQuestion, CategoryQuestions
from secondear.features.validation.analysis.findings import AnswerPair, OnePerson
from secondear.features.validation.analysis.questions import JudgeAnswers, Question
from secondear.records.estimate import Estimate
from secondear.records.ratings import Ratings, Scale
from secondear.render.numbers import counted, interval
from secondear.stats import intervals
from secondear.stats.arrays import TIE, Floats, Indexes, Mask

ON_THE_PAGE = "the call's page"  # the rater of the answers that were not blind
_USUAL_PLAN = 250  # conversations that two raters should plan on; twice as many for pass/fail


@dataclass(frozen=True, kw_only=True, eq=False)
class _Paired:
    """The person's answer and the judge's, for each item that has both."""

    judge: str
    dimension: str
    items: Indexes
    yours: Floats
    judges: Floats
    not_blind: Mask
    unanswered: int
    name_of: Callable[[float], str]
    your_notes: Mapping[int, str]
    reasons: Mapping[int, str]


@dataclass(frozen=True, kw_only=True, eq=False)
class OnePersonReader:
    ratings: Ratings
    clusters: Indexes  # of every item
    least_items: int

    def readings(self, questions: list[Question], categories: CategoryQuestions) -> Iterator[OnePerson]:
        for question in questions:
            for judged in question.judges:
                if judged.same_scale and (paired := self._of_scores(question, judged)):
                    yield self._reading(paired, question.scale)
        for asked in categories.all:
            if paired := self._of_categories(asked, categories.rows):
                yield self._reading(paired, None)

    def _of_scores(self, question: Question, judged: JudgeAnswers) -> _Paired | None:
        scale = question.scale

        def name_of(value: float) -> str:
            if scale.pass_fail and value in scale.ends:
                return "pass" if value == scale.high else "fail"
            return f"{value:.3g}"

        return self._paired(
            question,
            judge=judged.judge,
            dimension=judged.dimension,
            human_dimension=question.dimension,
            scores=judged.held_out[question.places],
            asked=judged.asked[question.places],
            name_of=name_of,
            rows=self.ratings.rows,
        )

    def _of_categories(self, question: CategoryQuestion, rows: pl.DataFrame) -> _Paired | None:
        return self._paired(
            question,
            judge=question.judge,
            dimension=question.dimension,
            human_dimension=question.human_dimension,
            scores=question.scores,
            asked=question.asked,
            name_of=lambda place: question.categories[int(place)],
            rows=rows,
        )

    def _paired(
        self,
        question: Question | CategoryQuestion,
        *,
        judge: str | None,
        dimension: str,
        human_dimension: str,
        scores: Floats,
        asked: Mask,
        name_of: Callable[[float], str],
        rows: pl.DataFrame,
    ) -> _Paired | None:
        """Returns None where there is a panel, or no answer to compare.

        An answer on the page replaces the same conversation's blind one. Beside several raters who are
        not yet a panel, only the page's answers are one person's.
        """
        panel = question.panel
        on_page = np.array([person == ON_THE_PAGE for person in question.people], bool)[panel.person]
        if not judge or (np.bincount(panel.item[~on_page]) > 1).sum() >= self.least_items:
            return None
        raters = [person for person in question.people if person != ON_THE_PAGE]
        used = on_page
        notes = {}
        if len(raters) == 1:
            used = on_page | ~np.isin(panel.item, panel.item[on_page])
            notes = _reasons(rows, raters[0], human_dimension)
        unanswered = used & np.isnan(scores[panel.item])
        used = used & ~unanswered
        if not used.any():
            return None
        for item in question.places[panel.item[on_page]].tolist():
            notes.pop(item, None)
        return _Paired(
            judge=judge,
            dimension=dimension,
            items=question.places[panel.item[used]],
            yours=panel.value[used],
            judges=scores[panel.item[used]],
            not_blind=on_page[used],
            unanswered=int((unanswered & asked[panel.item]).sum()),
            name_of=name_of,
            your_notes=notes | _reasons(rows, ON_THE_PAGE, human_dimension),
            reasons=_reasons(rows, judge, dimension),
        )

    def _reading(self, paired: _Paired, scale: Scale | None) -> OnePerson:
        if scale:
            gaps = np.abs(paired.yours - paired.judges)
        else:
            gaps = (paired.yours != paired.judges).astype(float)
        agrees = gaps < 0.5
        closeness = ""
        if scale and not scale.has_few_points:  # on a fine scale, nobody gives exactly the same score
            agrees = gaps <= scale.point + TIE
            closeness = f" to within {scale.point:g}"
        agreement = self._share(agrees, paired.items)
        sentence = f"It agrees with you{closeness} on {_out_of(agrees, agreement)}"
        caught = false_alarms = near = None
        if scale and scale.pass_fail:
            failed = paired.yours < (scale.low + scale.high) / 2
            caught = self._share(agrees[failed], paired.items[failed])
            false_alarms = self._share(~agrees[~failed], paired.items[~failed])
            sentence += _on_fails(agrees, failed)
        elif scale and scale.has_few_points:
            is_near = gaps <= scale.point + TIE
            near = self._share(is_near, paired.items)
            sentence += f", and is within one point on {_out_of(is_near, near)}"
        return OnePerson(
            judge=paired.judge,
            dimension=paired.dimension,
            sentence=f"{sentence}.",
            n_items=len(agrees),
            n_agreed=int(agrees.sum()),
            n_not_blind=int(paired.not_blind.sum()),
            n_unanswered=paired.unanswered,
            agreement=agreement,
            within_one=near,
            fails_caught=caught,
            passes_failed=false_alarms,
            caveats=list(_caveats(paired)),
            disagreements=[
                self._pair(paired, row) for row in np.argsort(-gaps, kind="stable") if not agrees[row]
            ],
            to_be_trusted=self._to_be_trusted(paired, caught),
        )

    def _share(self, hits: Mask, items: Indexes) -> Estimate:
        if not len(items):
            return Estimate(reason="you gave no such answer")
        return intervals.clustered_share(hits, self.clusters[items])

    def _pair(self, paired: _Paired, row: int) -> AnswerPair:
        item = int(paired.items[row])
        return AnswerPair(
            id=self.ratings.ids[item],
            key=self.ratings.keys[item],
            your_answer=paired.name_of(paired.yours[row]),
            your_note=paired.your_notes.get(item),
            blind=not paired.not_blind[row],
            judge_answer=paired.name_of(paired.judges[row]),
            judge_reason=paired.reasons.get(item),
        )

    def _to_be_trusted(self, paired: _Paired, caught: Estimate | None) -> str:
        least = self.least_items
        plan = _USUAL_PLAN
        needs = f"at least {least} conversations"
        if caught is not None:
            plan *= 2
            needs = f"at least {least} passes and {least} fails"
            if rarer := min(caught.n, len(paired.items) - caught.n):
                needs += (
                    f" (about {math.ceil(least * len(paired.items) / rarer):,} conversations at your rate)"
                )
        step = f'To reach "trusted", two or more people must give blind ratings of {needs}.'
        step += f" Clearing a good judge usually takes about {plan}."
        if blind := int((~paired.not_blind).sum()):
            step += f" A second person's ratings of your {blind:,} would count."
        return f'{step} Start with "secondear round create".'


def _reasons(rows: pl.DataFrame, rater: str, dimension: str) -> dict[int, str]:
    return dict(rows.filter(rater=rater, dimension=dimension).select("item", "reason").drop_nulls().rows())


def _out_of(hits: Mask, share: Estimate) -> str:
    return f"{hits.sum():,} of {len(hits):,} ({interval(share, 'share')})"


def _on_fails(agrees: Mask, failed: Mask) -> str:
    if not failed.any():
        return ". You failed none, so this cannot show whether it would catch a fail"
    words = f", and catches {agrees[failed].sum():,} of your {counted(int(failed.sum()), 'fail')}"
    if failed.all():
        return f"{words}. You passed none, so this cannot show whether it fails good conversations too"
    passes = counted(int((~failed).sum()), "pass", "passes")
    return f"{words}. It fails {(~agrees[~failed]).sum():,} of your {passes}"


def _caveats(paired: _Paired) -> Iterator[str]:
    if seen := int(paired.not_blind.sum()):
        yield (
            f"Not blind: {seen:,} of your {counted(len(paired.items), 'answer')} came from a call's page, "
            "with the judge's in view. Those count for tuning, and never for a verdict."
        )
    if paired.unanswered:
        yield f"The judge has no answer on {paired.unanswered:,} more that you rated."
