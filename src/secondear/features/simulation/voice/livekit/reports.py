"""What a session tells of its call: the caller's words, its tool calls and its stage times."""

import time
from typing import Any

from secondear.features.simulation.voice.line import CallContext
from secondear.formats.stage_times import elapsed_s, stage_times
from secondear.formats.vendors.livekit import message_wait
from secondear.records.conversation import StageTime, ToolCall, Turn, Wait
from secondear.text.written import storable


class Reports:
    def __init__(self, context: CallContext) -> None:
        self._context = context
        self._noted_calls: set[str] = set()
        self._stages: list[StageTime] = []  # towards the next reply
        self.tool_errors: dict[str, str] = {}  # by the tool's name; the model is told only that it failed

    def take_tool(self, call: Any, output: Any) -> None:
        """Keeps a FunctionCall with its FunctionCallOutput, which is None if the call ended first."""
        if call.call_id in self._noted_calls:
            return
        self._noted_calls.add(call.call_id)
        call_id = storable(call.call_id)
        result = None
        if output:
            self._stages += stage_times({"tool": elapsed_s(call.created_at, output.created_at)}, call.name)
            cause = self.tool_errors.pop(call.name, "") if output.is_error else ""
            text = f"{output.output} ({cause})" if cause else output.output
            result = Turn(role="tool", text=storable(text), tool_call_id=call_id, error=output.is_error)
        asked = ToolCall(name=storable(call.name), arguments=storable(call.arguments), id=call_id)
        self._context.note_tool(asked, result)

    def take_last_tools(self, history: list[Any]) -> None:
        """Keeps the tool calls that had no event, as when the call ended while they ran."""
        outputs = {item.call_id: item for item in history if item.type == "function_call_output"}
        for item in history:
            if item.type == "function_call":
                self.take_tool(item, outputs.get(item.call_id))

    def take_message(self, message: Any) -> None:
        metrics = message.metrics
        logged = message_wait(metrics)
        if message.role == "user":
            self._stages = list(logged.stages)
        elif message.role == "assistant" and (started_at := metrics.get("started_speaking_at")):
            wait = Wait(stages=(*self._stages, *logged.stages), total_s=logged.total_s)
            self._stages = []
            if wait != Wait():
                self._context.waits.append((self._context.now_s() - (time.time() - started_at), wait))
