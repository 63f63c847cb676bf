"""Scores as OpenTelemetry's `gen_ai.evaluation.result` events, in an OTLP request."""

import re
import time
from collections.abc import Iterable, Iterator
from typing import Any

from secondear.records.monitoring import StoredSpan
from secondear.records.scored import ScoredConversation

_EVENT = "gen_ai.evaluation.result"


def evaluation_request(items: Iterable[tuple[ScoredConversation, StoredSpan | None]]) -> bytes:
    """Returns the request in protobuf. If a conversation came as a trace, its events belong to the span."""
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

    records = [record for scored, span in items for record in _log_records(scored, span)]
    resource: dict[str, Any] = {
        "resource": {"attributes": _attributes({"service.name": "secondear"})},
        "scope_logs": [{"scope": {"name": "secondear"}, "log_records": records}],
    }
    resources: Any = [resource]
    return bytes(LogsData(resource_logs=resources).SerializeToString())


def _log_records(scored: ScoredConversation, span: StoredSpan | None) -> Iterator[dict[str, Any]]:
    for assessment in scored.assessments:
        for score in assessment.scores:
            if score.status not in ("scored", "failed"):
                continue
            attributes = _attributes(
                {
                    "gen_ai.conversation.id": scored.id,
                    "gen_ai.evaluation.name": score.metric,
                    "gen_ai.evaluation.score.value": score.value,
                    "gen_ai.evaluation.score.label": score.answer,
                    "gen_ai.evaluation.explanation": score.reason,
                    "error.type": "_OTHER" if score.status == "failed" else None,
                    "secondear.source": assessment.source.name,
                    "secondear.fingerprint": assessment.source.fingerprint,
                }
            )
            yield {
                "time_unix_nano": time.time_ns(),
                "event_name": _EVENT,
                "attributes": attributes,
                **_ids(span),
            }


def _ids(span: StoredSpan | None) -> dict[str, bytes]:
    if not (span and re.fullmatch("[0-9a-f]{32} [0-9a-f]{16}", f"{span.trace} {span.id}")):
        return {}
    return {"trace_id": bytes.fromhex(span.trace), "span_id": bytes.fromhex(span.id)}


def _attributes(values: dict[str, str | float | None]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {"string_value" if isinstance(value, str) else "double_value": value}}
        for key, value in values.items()
        if value not in (None, "")
    ]
