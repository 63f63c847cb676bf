"""Taking results out of the workspace."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from secondear.formats.export import FORMATS, write_rows
from secondear.records.call_outcome import outcome_of
from secondear.records.errors import InputError
from secondear.records.latency import by_stage_s, timed_replies
from secondear.records.result import Result
from secondear.records.scored import ScoredConversation
from secondear.records.verdict import Verdicts
from secondear.store import replies
from secondear.workspace.selecting import selected
from secondear.workspace.workspace import PathLike, Workspace

Rows: TypeAlias = Iterator[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class ExportResult(Result):
    path: Path
    rows: int


def export(
    out: PathLike,
    *,
    table: str = "conversations",
    format: str | None = None,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workspace: PathLike | None = None,
) -> ExportResult:
    """Writes `conversations`, `scores`, `moments`, `turns`, `stages` or `replies`, as the extension says."""
    path = Path(out)
    space = Workspace(workspace)
    format = format or path.suffix.lower().removeprefix(".").replace("ndjson", "jsonl")
    if format not in FORMATS:
        raise InputError(f"{path}: name the file .csv, .jsonl or .parquet, or give one of those as --format")
    if table not in (*_TABLES, "scores", "replies"):
        raise InputError(f'--table "{table}" is not known; use one of {", ".join(_TABLES)}, scores, replies')
    selection = space.selection(where, since, until)
    space.require_conversations()
    rows = table_rows(space, table, selected(space.all_scored(), selection))
    return ExportResult(path=path, rows=write_rows(rows, path, format))


def table_rows(space: Workspace, table: str, conversations: Iterable[ScoredConversation]) -> Rows:
    tables = _TABLES | {"scores": partial(_scores, space.verdicts()), "replies": partial(_replies, space)}
    return (
        {"id": scored.id, "key": scored.conversation.key} | row
        for scored in conversations
        for row in tables[table](scored)
    )


def _conversation(scored: ScoredConversation) -> Rows:
    conversation = scored.conversation
    fields = conversation.fields()
    outcome = outcome_of(scored)
    row: dict[str, Any] = {
        "source": conversation.source,
        "started_at": conversation.started_at.isoformat() if conversation.started_at else None,
        **{
            name: fields.get(name) for name in ("agent", "user", "language", "origin", "reward", "end_reason")
        },
        "layout": scored.layout,
        "needs_review": scored.needs_review,
        **{score.metric: score.value for score in scored.measures},
        **{
            f"{judge}.{name}": value
            for judge, scores in scored.by_judge.items()
            for name, value in scores.items()
        },
        **{
            f"{judge}.{name}": score.answer if score else None
            for judge, answers in scored.answers_by_judge.items()
            for name, score in answers.items()
        },
        "call_outcome": outcome.category if outcome else None,
        "call_outcome_basis": outcome.basis if outcome else None,
        "warnings": " ".join(scored.warnings) or None,
    }
    if conversation.keyed_metadata:
        row["keyed_metadata"] = json.dumps(conversation.parsed_metadata(), ensure_ascii=False)
    for name, value in {**conversation.tags, **conversation.attributes}.items():
        if name in conversation.tags and row.get(name) == value:
            continue
        row[f"attribute.{name}" if name in row or name == "key" else name] = value
    yield row


def _scores(verdicts: Verdicts, scored: ScoredConversation) -> Rows:
    for assessment in scored.assessments:
        source = assessment.source
        for score in assessment.scores:
            yield {
                "source": source.name,
                "kind": source.kind,
                "fingerprint": source.fingerprint,
                "repeat": assessment.repeat,
                **{name: getattr(score, name) for name in ("metric", "part", "status", "value", "reason")},
                "verdict": verdicts.of(assessment, score.metric, scored.conversation).name
                if source.kind == "judge"
                else None,
                "answer": score.answer,
            }


def _moments(scored: ScoredConversation) -> Rows:
    cited = [(score.metric, moment) for score in scored.measures for moment in score.moments]
    for metric, moment in [*((None, moment) for moment in scored.moments), *cited]:
        names = ("kind", "role", "start_s", "end_s", "turn", "severity")
        row = {name: getattr(moment, name) for name in names} | {"metric": metric} | dict(moment.measurements)
        yield row | {f"quote.{name}": words for name, words in moment.quotes.items()}


def _turns(scored: ScoredConversation) -> Rows:
    for number, turn in enumerate(scored.conversation.transcript):
        stages_s = {f"{stage}_s": total_s for stage, total_s in by_stage_s(turn.stages).items()}
        yield (
            {"turn": number}
            | {name: getattr(turn, name) for name in ("role", "start_s", "end_s", "text")}
            | ({} if turn.said is None else {"said": turn.said})
            | stages_s
        )


def _stages(scored: ScoredConversation) -> Rows:
    for number, reply in enumerate(timed_replies(scored)):
        gap = {name: getattr(reply, name) for name in ("gap_s", "gap_from", "unexplained_s", "overlap_s")}
        for time in reply.stages:
            yield {"reply": number, "turn": reply.turn, **vars(time), **gap}


def _replies(space: Workspace, scored: ScoredConversation) -> Rows:
    with space.database.reading() as db:
        received = list(replies.of(db, scored.conversation.key))
    for judge, received_at, reply in received:
        row = {"fingerprint": judge, "received_at": received_at.isoformat(), **vars(reply.usage)}
        yield row | {name: getattr(reply, name) for name in ("served_model", "finish", "text", "raw")}


_TABLES: dict[str, Callable[[ScoredConversation], Rows]] = {
    "conversations": _conversation,
    "moments": _moments,
    "turns": _turns,
    "stages": _stages,
}
