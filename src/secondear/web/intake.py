"""The routes that take live traffic. They are plain Starlette routes, which cost half as much."""

import zlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.routing import Route

from secondear.features.monitor import arrivals
from secondear.features.monitor.intake import take_events
from secondear.formats.vendors.registry import WEBHOOKS
from secondear.formats.vendors.signatures import Signed
from secondear.web.batch_writer import BatchWriter
from secondear.web.guard import largest_body, too_large
from secondear.workspace.forgotten import FORGOTTEN

Result = TypeVar("Result")

PROTOBUF = "application/x-protobuf"
_QUICK_BYTES = 1 << 15  # a smaller body is read faster than it can be handed to a thread


async def _conversations(request: Request, batch_writer: BatchWriter, body: bytes) -> Response:
    arrival = await _reading(body, partial(arrivals.chat_logs, body, batch_writer.intake.space.settings))
    await batch_writer.store(arrival)
    items = [{"id": sent.id, "key": arrival.stored_keys[sent.key]} for sent in arrival.conversations]
    for item in items:
        if item["key"] in arrival.forgotten_keys:
            item["left_out"] = FORGOTTEN
    return JSONResponse({"items": items} if arrival.is_list else items[0])


async def _events(request: Request, batch_writer: BatchWriter, body: bytes) -> Response:
    count, failed = await run_in_threadpool(take_events, batch_writer.intake.space, body)
    return JSONResponse({"events": count, "failed": failed})


async def _telemetry(signal: str, request: Request, batch_writer: BatchWriter, body: bytes) -> Response:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (PROTOBUF, "application/json"):
        raise HTTPException(415, f"Send {PROTOBUF} or application/json.")
    settings = batch_writer.intake.space.settings
    arrival = await _reading(body, partial(arrivals.telemetry, body, signal, kind != PROTOBUF, settings))
    await batch_writer.store(arrival)
    if kind != PROTOBUF:
        if not arrival.rejected:
            return JSONResponse({})
        count_key = "rejectedSpans" if signal == "traces" else "rejectedLogRecords"
        partial_success = {count_key: len(arrival.rejected), "errorMessage": arrival.rejected[0]}
        return JSONResponse({"partialSuccess": partial_success})
    # The answer for logs has the same bytes as the answer for traces.
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

    answer = service.ExportTraceServiceResponse()
    if arrival.rejected:
        answer.partial_success.rejected_spans = len(arrival.rejected)
        answer.partial_success.error_message = arrival.rejected[0]
    return Response(answer.SerializeToString(), media_type=PROTOBUF)


async def _webhook(vendor: str, request: Request, batch_writer: BatchWriter, body: bytes) -> Response:
    space = batch_writer.intake.space
    webhook = WEBHOOKS[vendor]
    url = f"{space.settings.server.public_url}{request.scope['path']}"
    if query := request.scope["query_string"].decode("latin-1"):
        url += f"?{query}"
    signed = Signed(url=url, headers=request.headers, body=body)
    has_token = hasattr(request.state, "holder")
    if not has_token and not await _reading(body, partial(webhook.has_signed, signed)):
        raise HTTPException(
            401, f"The signature is wrong or too old. Check {webhook.secret_name}, and --public-url."
        )
    arrival = await run_in_threadpool(arrivals.webhook, vendor, signed, space)
    if arrival.conversations:
        await batch_writer.store(arrival)
    return JSONResponse({})


def _route(path: str, take: Callable[[Request, BatchWriter, bytes], Awaitable[Response]]) -> Route:
    async def endpoint(request: Request) -> Response:
        batch_writer = request.app.state.batch_writer
        largest = largest_body(request)
        encoding = request.headers.get("content-encoding", "identity").lower()
        stated = request.headers.get("content-length")
        with batch_writer.admitted(int(stated or largest // 16)):
            body = await request.body()
            if encoding == "identity":
                return await take(request, batch_writer, body)
            plain = await run_in_threadpool(_unzipped, body, encoding, largest)
        with batch_writer.admitted(len(plain)):
            return await take(request, batch_writer, plain)

    return Route(path, endpoint, methods=["POST"])


def _unzipped(body: bytes, encoding: str, largest: int) -> bytes:
    if encoding not in ("gzip", "deflate"):
        raise HTTPException(415, "The only encodings are gzip and deflate.")
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        plain = stream.decompress(body, largest + 1)
    except zlib.error:
        raise HTTPException(400, f"The body is not {encoding}.") from None
    if len(plain) > largest:
        raise HTTPException(413, too_large(largest))
    if not stream.eof or stream.unused_data:
        raise HTTPException(400, f"The body's {encoding} is cut short, or in several parts.")
    return plain


async def _reading(body: bytes, read: Callable[[], Result]) -> Result:
    return read() if len(body) < _QUICK_BYTES else await run_in_threadpool(read)


routes = [
    _route("/api/conversations", _conversations),
    _route("/api/events", _events),
    *(_route(f"/v1/{signal}", partial(_telemetry, signal)) for signal in ("traces", "logs")),
    *(_route(f"/hooks/{vendor}", partial(_webhook, vendor)) for vendor in WEBHOOKS),
]
