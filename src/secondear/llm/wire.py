"""A prompt in pydantic-ai's types."""

from dataclasses import replace

from pydantic import TypeAdapter
from pydantic_ai import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolDefinition,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from secondear.llm.prompt import ANSWER_TOOL, ANSWER_TOOL_DESCRIPTION, Message, Prompt

_MEDIA_TYPES = {"wav": "audio/wav", "mp3": "audio/mpeg"}
_PARTS = TypeAdapter(list[ModelResponsePart])


def messages_of(prompt: Prompt, model: Model) -> list[ModelMessage]:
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
            if parts:
                messages.append(ModelRequest(parts))
            messages.append(_response(message, model))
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
            name=ANSWER_TOOL,
            description=ANSWER_TOOL_DESCRIPTION,
            parameters_json_schema=schema,
            kind="output",
        )
        return ModelRequestParameters(output_mode="tool", output_tools=[answer_tool], allow_text_output=False)
    shape = OutputObjectDefinition(json_schema=schema, name=ANSWER_TOOL, strict=True)
    return ModelRequestParameters(output_mode="native", output_object=shape)


def reasoning_of(response: ModelResponse) -> str:
    """Returns the reply's parts as JSON if they hold reasoning or a signature, and otherwise nothing."""
    parts = [part for part in response.parts if isinstance(part, ThinkingPart | TextPart | ToolCallPart)]
    if not any(isinstance(part, ThinkingPart) or part.provider_details for part in parts):
        return ""
    try:
        return _PARTS.dump_json(list(parts)).decode()
    except ValueError:  # such as half of a surrogate pair; the reply is paid for and must not be lost
        return ""


def _response(message: Message, model: Model) -> ModelResponse:
    if not message.reasoning:
        calls = [
            ToolCallPart(call.name, call.arguments or "{}", call.id or "") for call in message.tool_calls
        ]
        return ModelResponse([TextPart(message.text), *calls] if message.text else calls)
    # The parts go back as they came, but only with the calls that were run, under the ids of their results.
    answered = iter(message.tool_calls)
    parts: list[ModelResponsePart] = []
    for part in _PARTS.validate_json(message.reasoning):
        if not isinstance(part, ToolCallPart):
            parts.append(part)
        elif call := next(answered, None):
            parts.append(replace(part, tool_call_id=call.id or ""))
    return ModelResponse(
        parts, model_name=model.model_name, provider_name=model.system, provider_url=model.base_url
    )


def _user_part(message: Message) -> UserPromptPart:
    if not message.audio:
        return UserPromptPart(message.text)
    sound = BinaryContent(message.audio.data, media_type=_MEDIA_TYPES[message.audio.format])
    return UserPromptPart([message.text, sound] if message.text else [sound])
