"""A prompt in pydantic-ai's types."""

from pydantic_ai import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolDefinition,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from secondear.llm.prompt import Message, Prompt

_ANSWER = "record_scores"
_MEDIA_TYPES = {"wav": "audio/wav", "mp3": "audio/mpeg"}


def messages_of(prompt: Prompt) -> list[ModelMessage]:
    last = [Message(role="user", text=prompt.text, audio=prompt.audio)] if prompt.text or prompt.audio else []
    messages: list[ModelMessage] = []
    parts: list[ModelRequestPart] = [SystemPromptPart(prompt.instructions)] if prompt.instructions else []
    tool_names: dict[str | None, str] = {}
    for message in (*prompt.history, *last):
        if message.role == "user":
            parts.append(_user_part(message))
        elif message.role == "tool":
            parts.append(
                ToolReturnPart(tool_names[message.tool_call_id], message.text, message.tool_call_id or "")
            )
        else:
            tool_names |= {call.id: call.name for call in message.tool_calls}
            calls = [
                ToolCallPart(call.name, call.arguments or "{}", call.id or "") for call in message.tool_calls
            ]
            if parts:
                messages.append(ModelRequest(parts))
            messages.append(ModelResponse([TextPart(message.text), *calls] if message.text else calls))
            parts = []
    return [*messages, ModelRequest(parts)]


def output_of(prompt: Prompt, by_tool_call: bool) -> ModelRequestParameters:
    if prompt.schema is None:
        tools = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=dict(tool.parameters)
            )
            for tool in prompt.tools
        ]
        return ModelRequestParameters(function_tools=tools)
    schema = dict(prompt.schema)
    if by_tool_call:
        answer_tool = ToolDefinition(
            name=_ANSWER, description="Record the answer.", parameters_json_schema=schema, kind="output"
        )
        return ModelRequestParameters(output_mode="tool", output_tools=[answer_tool], allow_text_output=False)
    shape = OutputObjectDefinition(json_schema=schema, name=_ANSWER, strict=True)
    return ModelRequestParameters(output_mode="native", output_object=shape)


def _user_part(message: Message) -> UserPromptPart:
    if not message.audio:
        return UserPromptPart(message.text)
    sound = BinaryContent(message.audio.data, media_type=_MEDIA_TYPES[message.audio.format])
    return UserPromptPart([message.text, sound] if message.text else [sound])
