"""A connection to a voice agent, whatever its protocol."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from secondear.audio.stream import Samples
from secondear.domains.expectations import CannedTool
from secondear.features.simulation.voice.keypad import keypad_tones
from secondear.features.simulation.voice.playback import Playback
from secondear.llm.prompt import Tool
from secondear.records.conversation import ToolCall, Turn, Wait
from secondear.records.settings import Calls

CONNECT_S = 15


@dataclass(frozen=True, kw_only=True)
class CallContext:
    """What a line may use of its call."""

    session: str
    instructions: str
    tools: Sequence[Tool]
    use_tool: Callable[[ToolCall], Turn]
    # Keeps a call of a tool that the agent ran itself, with its result if it has one.
    note_tool: Callable[[ToolCall, Turn | None], None] = lambda call, result: None
    canned_tools: Mapping[str, CannedTool] = field(default_factory=dict)  # to stand in for the agent's own
    now_s: Callable[[], float]
    playback: Playback
    # Makes a sound, at the given rate, on the caller's side. It returns once all of it has been sent.
    make_sound: Callable[[Samples, int], Awaitable[None]]
    settings: Calls = field(default_factory=Calls)
    words: list[str] = field(default_factory=list)  # of the agent, where the protocol gives them
    # What the platform reports, as pieces of text with their times. The simulated caller never sees them.
    recognised: list[tuple[float, str]] = field(default_factory=list)  # of the caller's speech
    meant: list[tuple[float, str]] = field(default_factory=list)  # sent to the agent's voice
    waits: list[tuple[float, Wait]] = field(default_factory=list)  # each at the start of its reply


class Line(ABC):
    """A call runs `open`, then `send` and `listen` side by side, and last `hang_up` and `close`.

    Any of the first three ends the call by raising Ended. The last two run however the call ended, even if
    `open` failed or was cancelled.
    """

    rate_hz: int  # of what the caller sends: a multiple of 50, set by the class or by __init__
    is_a_model: ClassVar[bool] = False  # it takes our policy and tools, says its words, and does not greet
    gives_played_words: ClassVar[bool] = False  # `context.words` holds none that were cut off

    def __init__(self, address: str, context: CallContext) -> None:
        self.address = address
        self.context = context
        self.cost_usd: float | None = None
        self.provider_error: str | None = None  # one that the call outlived, but with no reply since

    @abstractmethod
    async def open(self) -> None:
        """Returns once the agent has answered. The call's clock starts then."""

    @abstractmethod
    async def send(self, frame: Samples) -> None:
        """Sends 20 ms of the caller's audio."""

    @abstractmethod
    async def listen(self) -> None:
        """Adds the agent's audio to the playback as it comes, and returns when the agent hangs up."""

    async def press(self, keys: str) -> None:
        """Presses each of `keys`, which are among keypad.KEYS, and returns after the last."""
        await self.context.make_sound(keypad_tones(keys, self.rate_hz), self.rate_hz)

    async def hang_up(self) -> None:
        """Tells the agent that the call is over. It is given one second."""
        return

    async def close(self) -> None:
        """Releases whatever the line holds."""
        return

    def settle(self) -> None:
        """Releases any money set aside for the call. It runs however the call ended."""
        return

    def note(self, reports: list[tuple[float, str]], text: object) -> None:
        """Keeps a phrase that the platform reports. A malformed report does not end the call."""
        if isinstance(text, str):
            reports.append((self.context.now_s(), f"{text} "))
