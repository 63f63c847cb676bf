"""Words for validations and corrected averages, shared by the terminal and the pages."""

from collections import Counter
from typing import TYPE_CHECKING

from secondear.features.validation.analysis.corrected import Corrected
from secondear.features.validation.analysis.findings import Agreement, Comparison, ValidationResult
from secondear.render.numbers import Unit, counted, number

if TYPE_CHECKING:
    from secondear.features.validation.flips import Flips

# Each figure's key, name and unit, in the order in which a reader wants them.
FIGURES: tuple[tuple[str, str, Unit], ...] = (
    ("spearman_gap", "Ranking: judge minus person", "change"),
    ("spearman_judge_others", "Judge against the other raters", "number"),
    ("spearman_person_others", "A person against the other raters", "number"),
    ("spearman_judge_mean", "Judge against the people's mean", "number"),
    ("spearman_human_pairwise", "Person against person", "number"),
    ("coverage", "Coverage: rated items that it scored", "share"),
    ("bias", "Bias: judge minus people", "change"),
    ("within_one", "Within one point: judge", "share"),
    ("within_one_person", "Within one point: a person", "share"),
    ("within_one_constant", "Within one point: best constant answer", "share"),
    ("sensitivity", "Sensitivity: passes that it passed", "share"),
    ("specificity", "Specificity: fails that it failed", "share"),
    ("exact_agreement", "Same answer as a person", "share"),
    ("kappa", "Cohen's kappa", "number"),
    ("weighted_kappa", "Weighted kappa", "number"),
    ("gwet_ac2", "Gwet's AC2", "number"),
    ("alpha_humans", "Krippendorff's alpha: people", "number"),
    ("alpha_judge", "Krippendorff's alpha: with the judge", "number"),
)
CATEGORY_FIGURES: tuple[tuple[str, str, Unit], ...] = (
    ("exact_agreement", "Same answer as a person", "share"),
    ("kappa", "Cohen's kappa: judge against people", "number"),
    ("alpha_humans", "Krippendorff's alpha: people", "number"),
    ("kappa_judge_others", "Kappa with the other raters: judge", "number"),
    ("kappa_person_others", "Kappa with the other raters: a person", "number"),
    ("kappa_gap", "Kappa: judge minus person", "change"),
    ("coverage", "Coverage: rated items that it answered", "share"),
)


def headline(validation: ValidationResult) -> str:
    scope = " This covers only the selected conversations." if validation.on_a_selection else ""
    return _cleared(validation) + scope


def page_headline(validation: ValidationResult) -> str:
    if not is_one_persons(validation):
        return headline(validation)
    first, *others = validation.one_person
    return f"On {first.dimension}: {first.sentence}" if others else first.sentence


def is_one_persons(validation: ValidationResult) -> bool:
    """Tells whether there is no panel for any result, so that one person's answers are all that is known."""
    return bool(validation.one_person) and all(r.finding == "insufficient" for r in validation.results)


def flipped(change: "Flips") -> str:
    earlier = "its previous form" if change.earlier_judge == change.judge else change.earlier_judge
    words = (
        f"Against {earlier}, {len(change.flips) or 'none'} of {counted(change.n_compared, 'answer')} flipped"
    )
    words += (
        f": {change.better:,} for the better and {change.worse:,} for the worse." if change.flips else "."
    )
    if change.n_examples:
        words += f" That leaves out its {counted(change.n_examples, 'example')}."
    if change.n_not_compared:
        words += f" Another {change.n_not_compared:,} lack an answer from one of the two."
    return words


def _cleared(validation: ValidationResult) -> str:
    judges = Counter(result.judge for result in validation.results if result.judge)
    if not judges:
        return "No judge's scores were found, so only the people are compared."
    trusted = Counter(result.judge for result in validation.results if result.verdict == "trusted")
    if len(judges) > 1 and not trusted:
        return f"None of {len(judges)} judges can stand in for people yet."
    best = max(judges, key=lambda judge: trusted[judge])
    if judges[best] == 1:
        dimension = next(result.dimension for result in validation.results if result.judge == best)
        return f"{best} {'can' if trusted else 'is not cleared to'} stand in for people on {dimension}."
    return f"{best} can stand in for people on {trusted[best] or 'none'} of {judges[best]} dimensions."


def scored_items(agreement: Agreement) -> str:
    """Gives the items that the judge scored, out of the rated ones if it missed any."""
    if agreement.n_items < agreement.coverage.n:
        return f"{agreement.n_items:,} of {agreement.coverage.n:,}"
    return f"{agreement.n_items:,}"


def comparison(pair: Comparison) -> str:
    return f"{pair.better} ranks better" if pair.better else "Neither is shown to rank better"


def unit(result: Corrected) -> Unit:
    return "share" if result.scale.pass_fail and not result.scale.low else "points"


def group(result: Corrected) -> str:
    return ", ".join(f"{name} {value}" for name, value in result.group.items()) or "all"


def plan(result: Corrected) -> str:
    """Says how many ratings the judge was worth, and how many more a narrower interval would take."""
    if result.worth_ratings is None:
        return f"No corrected figure: {result.corrected.reason}."
    worth = f"The judge was worth {counted(result.worth_ratings, 'more rated item')}."
    reach = f"±{number(result.precision, unit(result))}"
    if result.more_ratings is None:
        return (
            f"{worth} Even rating all {result.n_judged:,} would not give {reach}: "
            "judge more conversations too."
        )
    if not result.more_ratings:
        return f"{worth} The interval is already within {reach}."
    return f"{worth} For {reach}, rate about {result.more_ratings:,} more, drawn at random."
