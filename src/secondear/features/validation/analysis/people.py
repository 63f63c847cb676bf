"""How the people agree among themselves, on all that they rated."""

from dataclasses import dataclass, replace

import numpy as np

from secondear.features.validation.analysis.evidence import CORRELATION, NO_SPREAD
from secondear.features.validation.analysis.findings import Rater
from secondear.features.validation.analysis.questions import Question
from secondear.records.estimate import Estimate
from secondear.stats.bootstrap import Bootstrap, Means
from secondear.stats.panel import LEAST_SHARED, Pairwise
from secondear.stats.ranks import OrdinalAlpha

_NOBODY_SHARES = "no item was rated by two people"


@dataclass(frozen=True, kw_only=True)
class PeopleFigures:
    pairwise: Estimate
    alpha: Estimate


def people_figures(question: Question, bootstrap: Bootstrap) -> PeopleFigures:
    panel = question.panel
    pairs = Pairwise(panel, bootstrap.seed)
    alpha = OrdinalAlpha(panel.item, panel.value, panel.items)
    why_not = NO_SPREAD if pairs.n else f"no two people share {LEAST_SHARED} items"
    pairwise = bootstrap(pairs)[0].estimate(pairs.n, CORRELATION, why_not)
    if pairs.people < panel.people and pairwise.method:
        pairwise = replace(pairwise, method=f"{pairwise.method}, on {pairs.people} people drawn at random")
    return PeopleFigures(
        pairwise=pairwise,
        alpha=bootstrap(alpha)[0].estimate(alpha.n, CORRELATION, NO_SPREAD if alpha.n else _NOBODY_SHARES),
    )


def raters(question: Question, bootstrap: Bootstrap) -> list[Rater]:
    panel = question.panel
    reach = question.scale.range
    rows = ~np.isnan(panel.others)
    shared = np.bincount(panel.person[rows], minlength=panel.people).tolist()
    differences = (panel.value - panel.others)[rows]
    severities = bootstrap(
        Means(panel.item[rows], differences, panel.items, panel.person[rows], panel.people)
    )
    agreements = bootstrap(panel.against_others(panel.comparable(np.ones(panel.items, bool)), panel.value))
    totals = np.bincount(panel.person, minlength=panel.people).tolist()
    return [
        Rater(
            rater=name,
            dimension=question.dimension,
            n_items=total,
            severity=replace(severity, clusters=min(n, severity.clusters)).estimate(
                n, (-reach, reach), "nobody else rated their items"
            ),
            agreement=replace(agreement, clusters=min(n, agreement.clusters)).estimate(
                n, CORRELATION, NO_SPREAD if n >= LEAST_SHARED else "too few shared items"
            ),
        )
        for name, total, n, severity, agreement in zip(
            question.people, totals, shared, severities, agreements, strict=True
        )
    ]
