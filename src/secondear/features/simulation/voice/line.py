"""A connection to a voice agent, whatever its protocol."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from secondear.audio.stream import Samples
from secondear.features.simulation.endings import REFUSED, Ended
from secondear.features.simulation.voice.playback import Playback
from secondear.llm.prompt import Tool
from secondear.records.conversation import ToolCall, Turn
from secondear.records.uri import without_credentials

CONNECT_S = 15
_LARGEST_MESSAGE_BYTES = 16 << 20


@dataclass(frozen=True, kw_only=True)
class CallContext:
    """What a line may use of its call."""

    session: str
    instructions: str
    tools: Sequence[Tool]
    use_tool: Callable[[ToolCall], Turn]
    now_s: Callable[[], float]
    playback: Playback
    words: list[str] = field(default_factory=list)  # of the agent, where the protocol gives them
    # What the platform reports, as pieces of text with their times. The simulated caller never sees them.
    recognised: list[tuple[float, str]] = field(default_factory=list)  # of the caller's speech
    meant: list[tuple[float, str]] = field(default_factory=list)  # sent to the agent's voice


class Line(ABC):
    rate_hz: ClassVar[int]  # of what the caller sends
    is_a_model: ClassVar[bool] = False  # it takes our policy and tools, says its words, and does not greet

    def __init__(self, address: str, context: CallContext) -> None:
        self.address = address
        self.context = context
        self.cost_usd: float | None = None
        self.provider_error: str | None = None  # one that the call outlived, but with no reply since
        self.socket: ClientConnection  # once it has dialled

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def send(self, frame: Samples) -> None: ...

    @abstractmethod
    async def take(self, message: str | bytes) -> None:
        """Handles one message from the agent."""

    async def hang_up(self) -> None:
        """Sends the protocol's closing message, if it has one."""
        return

    def settle(self) -> None:
        """Releases any money set aside for the call. It runs however the call ended."""
        return

    async def dial(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        try:
            self.socket = await connect(
                url,
                additional_headers=headers,
                compression=None,
                open_timeout=CONNECT_S,
                close_timeout=1,
                max_size=_LARGEST_MESSAGE_BYTES,
                ping_interval=None,
            )
        except (OSError, WebSocketException, ValueError) as error:
            why = str(error).replace(url, "it") or type(error).__name__
            raise Ended(REFUSED, f"{without_credentials(url)} did not take the call: {why}") from None

    def note(self, reports: list[tuple[float, str]], text: object) -> None:
        """Keeps a phrase that the platform reports. A malformed report does not end the call."""
        if isinstance(text, str):
            reports.append((self.context.now_s(), f"{text} "))

    async def say(self, **message: Any) -> None:
        await self.socket.send(json.dumps(message))
