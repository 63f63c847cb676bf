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
    """Brings each item up to its number of raters, the least loaded first. Everyone practises."""
    by_id, has = {item.id: item for item in items}, defaultdict(set)
    minutes: dict[str, float] = defaultdict(float)
    for assignment in existing:
        has[assignment.item].add(assignment.rater)
        minutes[assignment.rater] += by_id[assignment.item].minutes
    families = defaultdict(list)
    for item in items:
        families[item.family or item.conversation].append(item)
    made, together = [], Counter[tuple[str, str]]()
    # Those that few can rate go first, so that the rest can even out the load.
    for name, family in sorted(
        families.items(), key=lambda f: (len(able_raters(round.raters, f[1][0].language)), f[0])
    ):
        chosen = set(has[family[0].id])
        free = [rater for rater in able_raters(round.raters, family[0].language) if rater not in chosen]
        wanted = len(round.raters) if family[0].purpose == "practice" else round.raters_per_item
        while free and len(chosen) < wanted:
            # Partners change, since a rater's severity shows only against the others.
            rater = min(
                free,
                key=lambda r: (
                    minutes[r] // (3 * family[0].minutes),
                    sum(together[r, o] for o in chosen),
                    fingerprint(name, r),
                ),
            )
            together.update(pair for other in chosen for pair in ((rater, other), (other, rater)))
            free.remove(rater)
            chosen.add(rater)
            minutes[rater] += sum(item.minutes for item in family)
            made += [assignment_of(round, item, rater) for item in family if rater not in has[item.id]]
    return made


def assignment_of(round: Round, item: RoundItem, rater: str) -> Assignment:
    """Each rater has their own order, with the practice first."""
    position = int(fingerprint(round.seed, rater, item.conversation)[:7], 16)
    if item.purpose == "practice":
        position -= 16**7
    return Assignment(
        id=secrets.token_hex(12), round=round.number, item=item.id, rater=rater, position=position
    )
