"""Choosing a round's items, and keeping the chance that each conversation had."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil

from secondear.features.defects.analysis.clips import Clip, families_of
from secondear.features.defects.analysis.review_queue import review_queue
from secondear.features.rounds.adjudication import agreed_answers
from secondear.features.rounds.analysis.assigning import able_raters
from secondear.pipeline.sampling import draw_position, in_drawn_order
from secondear.pipeline.summary.splits import label
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.planted import UNDAMAGED
from secondear.records.round import Purpose, Round, RoundItem
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection, field_name
from secondear.records.verdict import base_language
from secondear.scorers.model_judge.context import why_not_applicable
from secondear.stats.sampling import evenly
from secondear.store import assessments, rounds
from secondear.workspace import Workspace
from secondear.workspace.selecting import selected

_WORDS_PER_MINUTE = 200
_MINUTES_PER_DIMENSION = 0.2
_LISTENS = 1.2  # some parts are heard twice
_UNMEASURED_MINUTES = 3
_CLIPS_PER_ORIGINAL = 2  # more, and a rater would know the call


@dataclass(kw_only=True)
class ItemSampler:
    space: Workspace
    round: Round
    selection: Selection
    items: list[RoundItem] = field(default_factory=list)
    chances: dict[str, float] = field(default_factory=dict)  # of all that could have been drawn, by key
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        metrics = {dimension.metric for dimension in self.round.rubric.dimensions}
        with self.space.database.reading() as db:
            earlier = [
                round
                for round in rounds.every(db).values()
                if metrics & {dimension.metric for dimension in round.rubric.dimensions}
            ]
            self._taken: set[str] = set()
            self._released: set[str] = set()  # by rounds that closed before anybody rated them
            for round in earlier:
                rated = {a.item for a in rounds.assigned(db, round=round.number) if a.response.answers}
                for item in rounds.items(db, round.number):
                    if round.closed and item.id not in rated and item.purpose != "practice":
                        self._released.add(item.conversation)
                    else:
                        self._taken.add(item.conversation)

    def add_practice(self, count: int) -> None:
        with self.space.database.reading() as db:
            # Raters of an open round could change their answers after seeing the agreed ones.
            still_open = {
                item.conversation
                for round in rounds.every(db).values()
                if not round.closed
                for item in rounds.items(db, round.number)
                if item.purpose != "practice"
            }
            keys = [key for key in assessments.rated_keys(db, "reviewer") if key not in still_open]
        usable = [
            scored
            for scored in self.space.scored(keys)
            if self._can_rate(scored.conversation) and agreed_answers(scored, self.round.rubric)
        ]
        self._add(
            in_drawn_order((scored.conversation for scored in usable), self.round.seed)[:count], "practice"
        )
        if len(usable) < count:
            self.warnings.append(
                f"Only {len(usable)} conversations outside open rounds have agreed answers to practise on. "
                "Give some on a conversation's page, or settle a closed round's disagreements."
            )

    def add_random(self, size: int, by: Sequence[str], among: Sequence[ScoredConversation] | None) -> None:
        strata: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)
        unspoken = 0
        seen = set[str]()
        for scored in selected(among or self.space.all_scored(), self.selection):
            conversation = scored.conversation
            fields = scored.fields() if by else {}
            seen.update(fields)
            if why_not_applicable(scored, self.round.rubric):
                continue
            if conversation.origin != "planted" and self._has_material(conversation):
                if self._can_rate(conversation):
                    stratum = tuple(label(fields.get(field_name(name, fields), "")) for name in by)
                    strata[stratum].append((draw_position(conversation, self.round.seed), conversation.key))
                else:
                    unspoken += 1
        for name in by:
            if field_name(name, seen) not in seen:
                raise InputError(f'--by: no conversation has "{name}"; use one of {", ".join(sorted(seen))}')
        # The order is shuffled anew for each round, so that the rounds are independent.
        shuffle = len(self._taken | self._released)
        free = {
            stratum: sorted(
                (fingerprint(draw, shuffle), key) for draw, key in members if key not in self._taken
            )
            for stratum, members in strata.items()
        }
        if (count := sum(map(bool, free.values()))) > size:
            raise InputError(
                f"--by makes {count:,} strata, and each needs an item; raise --size, or use fewer attributes"
            )
        for stratum, taken in evenly(
            {stratum: len(members) for stratum, members in free.items()}, size
        ).items():
            chance = taken / len(free[stratum]) if free[stratum] else 1
            self.chances |= {key: chance for _, key in strata[stratum]}
            self._add([key for _, key in free[stratum][:taken]], "drawn")
        if unspoken:
            self.warnings.append(
                f"{unspoken:,} conversations are in a language that no rater has, and were left out."
            )

    def add_flagged(self, size: int, hours: float | None) -> None:
        flagged = selected(self.space.flagged(), self.selection, may_be_empty=True)
        free = [
            scored
            for scored in flagged
            if scored.is_flagged and not why_not_applicable(scored, self.round.rubric)
            if scored.conversation.key not in self._taken and self._can_rate(scored.conversation)
        ]
        minutes_each = sum(map(self._minutes, free)) * self.round.raters_per_item / len(free) if free else 1
        fitting_hours = min(hours or float("inf"), size * minutes_each / 60)
        self._add([item.key for item in review_queue(free, fitting_hours, minutes_each).items], "flagged")

    def named(self, names: Sequence[str]) -> list[ScoredConversation]:
        by_key = {scored.conversation.key: scored for scored in self.space.scored(names)}
        others = [self.space.one(name) for name in names if name not in by_key]
        return list((by_key | {scored.conversation.key: scored for scored in others}).values())

    def add_named(self, named: Sequence[ScoredConversation]) -> None:
        free = [scored.conversation for scored in named if scored.conversation.key not in self._taken]
        keys = [conversation.key for conversation in free if self._can_rate(conversation)]
        if taken := len(named) - len(free):
            self.warnings.append(
                f"Left out {taken:,} of the named conversations, because a round has them already."
            )
        if unratable := len(free) - len(keys):
            self.warnings.append(
                f"Left out {unratable:,} of the named conversations, because they lack the recording or the "
                "transcript that the rubric needs, or are in a language that no rater has."
            )
        self._add(keys, "flagged")

    def add_planted(self, count: int) -> None:
        """Adds planted clips, taking each defect in turn.

        Each clip's original must be rated too, so two clips share one original.
        """
        if self.round.rubric.sees != {"audio"}:
            raise InputError(
                "Planted clips have no transcript, which would give them away; use a rubric that sees "
                "only audio."
            )
        keys = [
            c.key for page in self.space.pages() for c in page if c.origin == "planted" and self._can_rate(c)
        ]
        clips = [Clip(scored) for scored in self.space.scored(keys)]
        damaged = [
            clip
            for clip in clips
            if clip.defect != UNDAMAGED and clip.scored.conversation.key not in self._taken
        ]
        families = families_of(damaged, (clip for clip in clips if clip.defect == UNDAMAGED))
        originals = {
            clip: family.originals[0] for family in families if family.originals for clip in family.damaged
        }
        if not originals:
            raise InputError('There are no planted clips left to mix in. Make some with "secondear inject".')
        drawn = sorted(
            {clip.family for clip in originals}, key=lambda family: fingerprint(self.round.seed, family)
        )
        allowed = set(drawn[: ceil(count / _CLIPS_PER_ORIGINAL)])
        used = Counter[object]()
        left = sorted(originals, key=lambda clip: draw_position(clip.scored.conversation, self.round.seed))
        chosen = list[Clip]()
        while left and len(chosen) < count:
            clip = min(
                left,
                key=lambda c: (
                    used[c.defect],
                    c.family not in allowed,
                    used[c.defect, c.family],
                    used[c.family],
                ),
            )
            used.update([clip.defect, (clip.defect, clip.family), clip.family])
            left.remove(clip)
            chosen.append(clip)
            if used[clip.family] == _CLIPS_PER_ORIGINAL:
                left = [other for other in left if other.family != clip.family]
        if len(chosen) < count:
            self.warnings.append(
                f"Only {len(chosen)} planted clips were mixed in: a round takes at most "
                f"{_CLIPS_PER_ORIGINAL} from one call, or its raters would know the call."
            )
        for clip in dict.fromkeys([*chosen, *(originals[clip] for clip in chosen)]):
            self.items.append(self._item(clip.scored, "planted", clip.family))

    def _add(self, keys: Sequence[str], purpose: Purpose) -> None:
        self.items += [self._item(scored, purpose) for scored in self.space.scored(keys)]
        self._taken.update(keys)

    def _item(self, scored: ScoredConversation, purpose: Purpose, family: str = "") -> RoundItem:
        return RoundItem(
            id=secrets.token_hex(12),
            conversation=scored.conversation.key,
            purpose=purpose,
            minutes=self._minutes(scored),
            language=_language(scored.conversation),
            family=family,
            agreed=agreed_answers(scored, self.round.rubric) if purpose == "practice" else {},
        )

    def _minutes(self, scored: ScoredConversation) -> float:
        if "audio" not in self.round.rubric.sees:
            material_minutes = (
                sum(len(turn.text.split()) for turn in scored.conversation.transcript) / _WORDS_PER_MINUTE
            )
        else:
            material_minutes = _LISTENS * scored.duration_s / 60 if scored.duration_s else _UNMEASURED_MINUTES
        return material_minutes + _MINUTES_PER_DIMENSION * len(self.round.rubric.dimensions)

    def _has_material(self, conversation: Conversation) -> bool:
        return bool(conversation.tracks if "audio" in self.round.rubric.sees else conversation.transcript)

    def _can_rate(self, conversation: Conversation) -> bool:
        raters = self.round.raters
        return self._has_material(conversation) and bool(
            not raters or able_raters(raters, _language(conversation))
        )


def _language(conversation: Conversation) -> str | None:
    return base_language(str(conversation.fields().get("language", ""))) or None
