"""One pass over some conversations: who went wrong, and to which lasting problem each belongs."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Self

from pydantic import TypeAdapter, ValidationError

from secondear.features.problems.analysis.cases import Case, case_of
from secondear.features.problems.analysis.figures import Population, Profile
from secondear.features.problems.analysis.grouping import Member, Signature, assign, group_cases
from secondear.records.problem import Example, Membership, Problem, ProblemFinding
from secondear.records.scored import ScoredConversation
from secondear.scorers.embedding import embedder
from secondear.stats.intervals import share_of
from secondear.store import conversations
from secondear.store import problems as stored
from secondear.workspace import Workspace

_SIGNATURE = TypeAdapter(Signature)
_MOST_CONTRASTED = 30_000  # of those that went well; beyond this, a random sample stands for them
_LEAST_GROUPED = 2
_EXAMPLES = 5


@dataclass(kw_only=True)
class Survey:
    space: Workspace
    problems: dict[str, Problem]  # one that is not stored yet has a stand-in for its id
    memberships: dict[str, Membership]
    population: Population = field(default_factory=Population)
    went_wrong: dict[str, Profile] = field(default_factory=dict)
    _unassigned: list[Case] = field(default_factory=list)
    _went_well: list[Case] = field(default_factory=list)
    _changed: set[str] = field(default_factory=set)  # keys
    _renamed: set[str] = field(default_factory=set)  # ids

    @classmethod
    def of(cls, space: Workspace, selected: Iterable[ScoredConversation], seed: int = 0) -> Self:
        """Reads the conversations, and assigns those that fit a known problem. Nothing is stored yet."""
        with space.database.reading() as db:
            survey = cls(space=space, problems=stored.by_id(db), memberships=stored.memberships(db))
        ids, signatures = survey._signatures()
        draw = random.Random(seed)
        for scored in selected:
            profile = survey.population.add(scored.conversation)
            case = case_of(scored)
            if not case.went_wrong:
                survey._take_good(case, draw)
                continue
            survey.went_wrong[case.key] = profile
            if survey.problem_of(case.key):
                continue
            if signatures and (fit := assign(case, signatures)):
                place, member = fit
                survey._add_member(ids[place], member)
            else:
                survey._unassigned.append(case)
        return survey

    def problem_of(self, key: str) -> str | None:
        return self.memberships[key].problem if key in self.memberships else None

    @property
    def ungrouped(self) -> int:
        return sum(not self.problem_of(key) for key in self.went_wrong)

    def discover(self, seed: int = 0, is_live: bool = False, by_meaning: bool = True) -> None:
        """Looks for new problems among the conversations that fit no known one."""
        cases = [case for case in self._unassigned if not self.problem_of(case.key)]
        if len(cases) < _LEAST_GROUPED:
            return
        embed = embedder(None) if by_meaning else None
        groups = group_cases([*cases, *self._went_well], seed=seed, embed=embed)
        for group in groups:
            signature = _SIGNATURE.dump_python(group.signature, mode="json")
            problem = Problem(
                name=group.name, signatures=[signature], found_at=datetime.now(UTC), found_live=is_live
            )
            id = self.add_problem(problem)
            for member in group.members:
                self._add_member(id, member)

    def add_problem(self, problem: Problem) -> str:
        stand_in = f"new {len(self.problems)}"
        self.problems[stand_in] = problem
        return stand_in

    def take_model_name(self, id: str, name: str) -> None:
        self.problems[id].name = name
        self.problems[id].named_by = "model"
        self._renamed.add(id)

    def place(self, key: str, membership: Membership) -> None:
        self.memberships[key] = membership
        self._changed.add(key)

    def save(self) -> None:
        """Stores what has changed, and gives the new problems their ids."""
        if not self._changed:
            return
        with self.space.database.writing() as db:
            # Another command may have forgotten, grouped, merged or renamed some of these meanwhile.
            present = set(conversations.keys_where(db, "key", self._changed))
            latest = stored.by_id(db)
            taken = {
                key
                for key, membership in stored.memberships(db).items()
                if membership.problem and membership.problem not in self.problems
            }
            for id in self._renamed:
                if latest[id].named_by != "person":
                    stored.save(db, replace(latest[id], name=self.problems[id].name, named_by="model"))
            placed = {key: self.memberships[key] for key in present - taken if key in self.memberships}
            used = {membership.problem for membership in placed.values()}
            ids: dict[str | None, str | None] = {None: None}
            for id, problem in self.problems.items():
                if id in used:
                    if not problem.id:
                        stored.save(db, problem)
                    ids[id] = (stored.find(db, problem.id) or problem).id
            placed = {key: replace(each, problem=ids[each.problem]) for key, each in placed.items()}
            stored.remove_members(db, present - self.memberships.keys())
            stored.save_members(db, placed)
            self.problems = stored.by_id(db)
            self.memberships = stored.memberships(db)
        self._changed.clear()
        self._renamed.clear()

    def findings(self) -> list[ProblemFinding]:
        """The problems that have a member here, the largest first."""
        members = defaultdict(list)
        for key in self.went_wrong:
            if id := self.problem_of(key):
                members[id].append(key)
        findings = [self._finding(self.problems[id], keys, len(members)) for id, keys in members.items()]
        return sorted(findings, key=lambda finding: (-finding.n, len(finding.id), finding.id))

    def _finding(self, problem: Problem, keys: Sequence[str], problems: int) -> ProblemFinding:
        profiles = [self.went_wrong[key] for key in keys]
        since_fix = None
        if fixed_at := problem.fixed_at:
            since_fix = sum(1 for each in profiles if each.started_at and each.started_at > fixed_at)
        return ProblemFinding(
            id=problem.id,
            name=problem.name,
            n=len(keys),
            share=share_of(len(keys), self.population.count),
            conversations=[profile.id for profile in profiles],
            evidence=self._examples(keys),
            status=problem.status,
            named_by=problem.named_by,
            since_fix=since_fix,
            trend=self.population.trend(profiles, problems),
            more_common_in=self.population.concentrations(profiles, problems),
        )

    def _examples(self, keys: Sequence[str]) -> list[Example]:
        """Those that can be heard come first, and then those in words that no earlier example has."""
        seen = set()
        ranked = []
        for key in keys:
            membership = self.memberships[key]
            profile = self.went_wrong[key]
            start_s = membership.start_s if profile.has_audio else None
            example = Example(
                id=profile.id, key=key, turn=membership.turn, start_s=start_s, quote=membership.quote
            )
            ranked.append(((start_s is None, membership.quote in seen), example))
            seen.add(membership.quote)
        return [example for _, example in sorted(ranked, key=lambda pair: pair[0])[:_EXAMPLES]]

    def _signatures(self) -> tuple[list[str], list[Signature]]:
        ids = []
        signatures = []
        for id, problem in self.problems.items():
            for signature in problem.signatures:
                with suppress(ValidationError):  # `forget` may have blanked a part that it needs
                    signatures.append(_SIGNATURE.validate_python(signature))
                    ids.append(id)
        return ids, signatures

    def _take_good(self, case: Case, draw: random.Random) -> None:
        if self.memberships.pop(case.key, None):  # it has been scored again, and nothing is wrong now
            self._changed.add(case.key)
        if len(self._went_well) < _MOST_CONTRASTED:
            self._went_well.append(case)
        elif (place := draw.randrange(self.population.count - len(self.went_wrong))) < _MOST_CONTRASTED:
            self._went_well[place] = case

    def _add_member(self, id: str, member: Member) -> None:
        self.place(
            member.key,
            Membership(problem=id, turn=member.turn, start_s=member.start_s, quote=member.quote or ""),
        )
