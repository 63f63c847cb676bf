"""Sharing a round's items among its raters."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from secondear.records.fingerprint import fingerprint
from secondear.records.round import Assignment, Round, RoundItem


def able_raters(raters: Mapping[str, Sequence[str]], language: str | None) -> list[str]:
    return [name for name, spoken in raters.items() if not spoken or not language or language in spoken]


def missing_assignments(
    round: Round, items: Sequence[RoundItem], existing: Sequence[Assignment]
) -> list[Assignment]:
    """Returns the assignments that bring each item up to its number of raters.

    The least loaded raters are chosen first. Every rater gets the practice items.
    """
    by_id = {item.id: item for item in items}
    raters_of = defaultdict(set)
    minutes: dict[str, float] = defaultdict(float)
    for assignment in existing:
        raters_of[assignment.item].add(assignment.rater)
        minutes[assignment.rater] += by_id[assignment.item].minutes
    families = defaultdict(list)
    for item in items:
        families[item.family or item.conversation].append(item)
    assignments = []
    together = Counter[tuple[str, str]]()
    # Those that few can rate go first, so that the rest can even out the load.
    for name, family in sorted(
        families.items(), key=lambda entry: (len(able_raters(round.raters, entry[1][0].language)), entry[0])
    ):
        chosen = set(raters_of[family[0].id])
        free = [rater for rater in able_raters(round.raters, family[0].language) if rater not in chosen]
        wanted = len(round.raters) if family[0].purpose == "practice" else round.raters_per_item
        while free and len(chosen) < wanted:
            # Partners change, since a rater's severity shows only against the others.
            rater = min(
                free,
                key=lambda candidate: (
                    minutes[candidate] // (3 * family[0].minutes),
                    sum(together[candidate, partner] for partner in chosen),
                    fingerprint(name, candidate),
                ),
            )
            together.update(pair for other in chosen for pair in ((rater, other), (other, rater)))
            free.remove(rater)
            chosen.add(rater)
            minutes[rater] += sum(item.minutes for item in family)
            assignments += [
                assignment_of(round, item, rater) for item in family if rater not in raters_of[item.id]
            ]
    return assignments


def assignment_of(round: Round, item: RoundItem, rater: str) -> Assignment:
    """Makes an assignment. Each rater gets the items in a different order, with the practice first."""
    position = int(fingerprint(round.seed, rater, item.conversation)[:7], 16)
    if item.purpose == "practice":
        position -= 16**7
    return Assignment(
        id=secrets.token_hex(12), round=round.number, item=item.id, rater=rater, position=position
    )
