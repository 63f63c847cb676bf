"""How often reviewers heard what each signal screen flagged."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from secondear.records.routing import ScreenRecord
from secondear.records.score import SIGNAL_DEFECTS, WORD_FINDINGS, Assessment
from secondear.stats import intervals

_FEWEST_REVIEWS = 10


def screen_records(reviews: Iterable[Assessment]) -> list[ScreenRecord]:
    answers = defaultdict(list)
    for review in reviews:
        heard = {score.metric.removeprefix("heard_"): score.value for score in review.scores}
        # A review that does not list what was flagged is from 0.1.0, whose overdub screen was another.
        for screen in review.details.get("flagged", heard.keys() - {"overdub"}):
            answers[screen].append(heard[screen])
    screens = (*SIGNAL_DEFECTS, *WORD_FINDINGS)
    return [_record(screen, answers[screen]) for screen in screens if screen in answers]


def _record(screen: str, answers: list[float | None]) -> ScreenRecord:
    share = intervals.share(np.array(answers, float))
    return ScreenRecord(
        screen=screen,
        reviewed=len(answers),
        confirmed=answers.count(1.0),
        confirmed_share=share,
        is_mostly_wrong=len(answers) >= _FEWEST_REVIEWS and share.high is not None and share.high < 0.5,
    )
