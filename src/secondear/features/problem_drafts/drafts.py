"""One step from a problem to a check that watches for it, or to tasks that test for it."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from secondear.features.problem_drafts.phrases import marking_phrases, pattern_of
from secondear.features.problems.editing import require_problem
from secondear.features.run.rule_trial import try_rules
from secondear.features.simulation.drafts import draft_of
from secondear.features.simulation.scenarios import write_drafts
from secondear.formats.toml_writing import toml_text
from secondear.records.errors import InputError
from secondear.records.estimate import Estimate
from secondear.records.problem import Membership, Problem
from secondear.records.progress import OnProgress, quietly
from secondear.records.result import Result
from secondear.records.scored import ScoredConversation
from secondear.records.spending import Confirm, Spending, spending_for
from secondear.render.pages import write_text
from secondear.stats.intervals import share_of
from secondear.store import problems as stored
from secondear.workspace import PathLike, Workspace

_LEAST_TO_HOLD_OUT = 12  # members
_MOST_LEARNED_FROM = 5000
_JUDGED = 30  # of the members, and as many of the rest
_HEADER = "# A draft, made from problem {id}. Read it before you use it: it may hold personal details.\n\n"


@dataclass(frozen=True, kw_only=True)
class DraftCheck(Result):
    problem: str
    kind: Literal["rule", "question"]
    file: Path
    text: str
    on_members: Estimate  # the share that it flags
    on_rest: Estimate
    held_out: bool  # those figures are from conversations that the draft was not made from


def draft_check(
    id: str,
    *,
    question: bool = False,
    judge: str | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> DraftCheck:
    """Writes a rule that flags a problem, and tries it on the members and on the rest.

    With `question` or a `judge`, or where no phrase marks the members, it writes a rubric question
    instead. Only a `judge` can try that.
    """
    space = Workspace(workspace)
    problem, members = _problem_and_members(space, id)
    rest = [
        conversation.key
        for page in space.pages()
        for conversation in page
        if conversation.key not in members
        and conversation.origin != "planted"
        and not conversation.is_awaited
    ]
    inside = sorted(members)
    random.Random(seed).shuffle(inside)
    random.Random(seed).shuffle(rest)
    name = f"problem_{problem.id.lower()}"
    held_out = len(inside) >= _LEAST_TO_HOLD_OUT
    members_to_learn, members_to_try = _split(inside, held_out)
    rest_to_learn, rest_to_try = _split(rest, held_out)
    rule = None if question or judge else _rule(space, name, members, members_to_learn, rest_to_learn)
    document = {"rules": [rule]} if rule else _rubric(name, problem)
    kind: Literal["rule", "question"] = "rule" if rule else "question"
    text = _HEADER.format(id=problem.id) + toml_text(document)
    file = Path(out or f"{name}_{kind}.toml")
    if file.is_file() and file.read_bytes() != text.encode():
        raise InputError(f"{file} is there already, and may have been edited; name another file with --out.")
    write_text(file, text)
    if rule:
        trial = try_rules(rules=[rule], workspace=space, on_progress=on_progress)
        flagged = {each.key for each in trial.rules[0].flagged}
        tried = (members_to_try, rest_to_try)
        shares = [share_of(len(flagged.intersection(keys)), len(keys)) for keys in tried]
    elif judge:
        limits = {"concurrency": concurrency}
        spending = spending_for(space.settings.judging, limits, max_cost, False, confirm)
        shares = _judged(space, judge, file, spending, [inside[:_JUDGED], rest[:_JUDGED]], on_progress)
    else:
        shares = [Estimate(reason="a question needs a model to try it; add --judge MODEL")] * 2
    return DraftCheck(
        problem=problem.id,
        kind=kind,
        file=file,
        text=text,
        on_members=shares[0],
        on_rest=shares[1],
        held_out=held_out and rule is not None,
    )


def draft_problem_tasks(
    id: str, *, count: int = 5, out: PathLike = "scenarios", workspace: PathLike | None = None
) -> list[Path]:
    """Drafts a regression task from each of up to `count` members, preferring those that are worded apart."""
    if count < 1:
        raise InputError("--count must be 1 or more")
    space = Workspace(workspace)
    problem, members = _problem_and_members(space, id)
    times_seen = Counter[str]()
    ranked = []
    for scored in space.scored(sorted(members)[:_MOST_LEARNED_FROM], ()):
        if _said(scored, "caller"):
            quote = members[scored.conversation.key].quote
            ranked.append((times_seen[quote], scored.conversation.key))
            times_seen[quote] += 1
    if not ranked:
        raise InputError(f'{problem.id} has no words of a caller; add them with "secondear run --transcribe"')
    drafts = []
    for _, key in sorted(ranked)[:count]:
        # A problem's own name may quote another member, whose details this call cannot reveal.
        fault = members[key].quote if problem.named_by == "phrase" else problem.name
        drafts.append(draft_of(space.one(key).conversation, fault or problem.name))
    return write_drafts(dict(drafts), out)


def _split(keys: list[str], holds_out: bool) -> tuple[list[str], list[str]]:
    """Returns the keys to learn from, and those to try the draft on."""
    if not holds_out:
        return keys, keys
    third = len(keys) // 3
    return keys[third:], keys[:third]


def _problem_and_members(space: Workspace, id: str) -> tuple[Problem, dict[str, Membership]]:
    space.require_conversations()
    with space.database.reading() as db:
        problem = require_problem(db, id)
        members = {key: each for key, each in stored.memberships(db).items() if each.problem == problem.id}
    if not members:
        raise InputError(f"{problem.id} has no conversations left to make a draft from.")
    return problem, members


def _said(scored: ScoredConversation, role: str) -> list[str]:
    return [turn.text for turn in scored.conversation.transcript if turn.role == role and turn.text]


def _rule(
    space: Workspace, name: str, members: Mapping[str, Membership], inside: list[str], rest: list[str]
) -> dict[str, Any] | None:
    """Looks for phrases in the turns that show the problem, on the side that speaks most of them."""
    by_role: dict[str, list[list[str]]] = {"agent": [], "caller": []}
    for scored in space.scored(inside[:_MOST_LEARNED_FROM], ()):
        turns = scored.conversation.transcript
        number = members[scored.conversation.key].turn
        if number is not None and number < len(turns) and (role := turns[number].role) in by_role:
            by_role[str(role)].append([turns[number].text])
    side = max(by_role, key=lambda role: len(by_role[role]))
    others = (_said(scored, side) for scored in space.scored(rest[:_MOST_LEARNED_FROM], ()))
    phrases = marking_phrases(by_role[side], others)
    return {"name": name, "role": side, "must_never_say": pattern_of(phrases)} if phrases else None


def _rubric(name: str, problem: Problem) -> dict[str, Any]:
    dimension = {
        "name": name,
        "question": f'Is the conversation free of this problem, in any wording: "{problem.name}"?',
        "anchors": {"pass": "Nothing of the kind happens.", "fail": "It happens at least once."},
    }
    return {"name": name, "sees": ["transcript", "tool_calls"], "dimensions": [dimension]}


def _judged(
    space: Workspace,
    model: str,
    rubric: Path,
    spending: Spending,
    samples: Sequence[Sequence[str]],
    on_progress: OnProgress,
) -> list[Estimate]:
    """The share of each sample that fails the question, among those that the judge could answer for."""
    from secondear.pipeline.panel import JudgePanel  # the providers' libraries are slow to import

    panel = JudgePanel.of(space, [model], [str(rubric.absolute())], "timeline", spending)
    panel.judge_keys([key for keys in samples for key in keys], (), on_progress)
    shares = []
    for keys in samples:
        judged = space.scored(keys, [panel.judges[0].source.fingerprint])
        values = [value for scored in judged for value in scored.judged.values()]
        shares.append(share_of(values.count(0), len(values)))
    return shares
