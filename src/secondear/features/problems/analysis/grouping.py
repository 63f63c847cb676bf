"""Groups the conversations that went wrong by how they went wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from secondear.features.problems.analysis.cases import JUDGE, Case, kind_name
from secondear.features.problems.analysis.contrast import Contrast
from secondear.features.problems.analysis.group_names import name_of
from secondear.features.problems.analysis.merging import Embed, merge_wordings
from secondear.features.problems.analysis.phrases import (
    line_stems,
    stems_of,
    tells_of_trouble,
)
from secondear.features.problems.analysis.signatures import KEYWORDS_TO_MATCH, Member, Signature, assign
from secondear.features.problems.analysis.wordings import FEWEST_MEMBERS, Wording, find_wordings
from secondear.stats.tails import hypergeometric_above

__all__ = ["Group", "Member", "Signature", "assign", "group_cases"]

_GROUP_CHANCE = 1e-4
_INCIDENT_CHANCE = 0.002
_FEWEST_WITH_INCIDENT = 2
_LEAST_KEYWORD_RARITY = 0.5


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[Member, ...]
    signature: Signature


def group_cases(cases: Sequence[Case], seed: int = 0, embed: Embed | None = None) -> list[Group]:
    """Returns the groups, largest first. Give it the cases that went well too, as the contrast."""
    contrast = Contrast.of(cases, seed)
    clusters = merge_wordings(find_wordings(contrast), contrast, embed)
    names = {
        _signature(cluster, contrast): name_of(cluster) for cluster in clusters if _is_real(cluster, contrast)
    }
    names |= {signature: kind_name(signature.kinds[0]) for signature in _incident_signatures(cases)}
    signatures = list(names)
    members: list[list[Member]] = [[] for _ in signatures]
    for case in cases:
        if match := assign(case, signatures):
            place, member = match
            members[place].append(member)
    groups = [
        Group(names[signature], tuple(assigned), signature)
        for signature, assigned in zip(signatures, members, strict=True)
        if len(assigned) >= (_FEWEST_WITH_INCIDENT if signature.kinds else FEWEST_MEMBERS)
    ]
    return sorted(groups, key=lambda group: (-len(group.members), group.name))


def _is_real(cluster: list[Wording], contrast: Contrast) -> bool:
    """A few of the wordings pass by chance, and those are left small and alone."""
    lines = {row: line for wording in cluster for row, line in wording.lines.items()}
    if not contrast.is_possible or any(line.role == JUDGE for line in lines.values()):
        return True
    if any(tells_of_trouble(wording.phrase) for wording in cluster):
        return contrast.chance(len(lines), 0) <= 10 * _GROUP_CHANCE
    return contrast.chance(len(lines), 0) <= _GROUP_CHANCE


def _signature(cluster: list[Wording], contrast: Contrast) -> Signature:
    phrases = tuple(sorted({wording.phrase for wording in cluster}))
    keywords = {stem for phrase in phrases for stem in stems_of(phrase)}
    keywords = {stem for stem in keywords if contrast.rarity(stem) >= _LEAST_KEYWORD_RARITY}
    signature = Signature(phrases=phrases)
    if not contrast.is_possible:
        return signature
    # Words that meet in a conversation that went well are no sign of this failure.
    for case in contrast.cases[contrast.failed :]:
        if len(keywords) < KEYWORDS_TO_MATCH:
            return signature
        for line in case.lines:
            met = keywords & line_stems(line.text)
            if len(met) >= KEYWORDS_TO_MATCH:
                keywords -= met
    return replace(signature, keywords=tuple(sorted(keywords)))


def _incident_signatures(cases: Sequence[Case]) -> list[Signature]:
    """Returns one for each kind of incident that is serious, or that goes with failure beyond chance."""
    serious = Counter(mark.kind for case in cases for mark in case.marks if mark.is_serious)
    everywhere = Counter(mark.kind for case in cases for mark in case.marks)
    in_failures = Counter(mark.kind for case in cases if case.is_unexplained for mark in case.marks)
    failed = sum(case.is_unexplained for case in cases)
    signatures = []
    for kind, count in sorted(everywhere.items()):
        is_strong = in_failures[kind] * (len(cases) - failed) >= 2 * failed * (count - in_failures[kind])
        if (
            is_strong
            and hypergeometric_above(in_failures[kind] - 1, len(cases), failed, count) <= _INCIDENT_CHANCE
        ):
            signatures.append(Signature(kinds=(kind,), mild_kinds=(kind,)))
        elif serious[kind] >= _FEWEST_WITH_INCIDENT:
            signatures.append(Signature(kinds=(kind,)))
    return signatures
