"""What all the lines over a WebSocket share."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK, WebSocketException

from secondear.features.simulation.endings import OUTAGE, REFUSED, Ended
from secondear.features.simulation.voice.line import CONNECT_S, Line
from secondear.llm.connect import without_keys
from secondear.records.uri import without_credentials

_LARGEST_MESSAGE_BYTES = 16 << 20


class WebSocketLine(Line):
    _socket: ClientConnection | None = None  # until it has dialled

    @abstractmethod
    async def take(self, message: str | bytes) -> None:
        """Handles one message from the agent."""

    async def dial(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        try:
            self._socket = await connect(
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

    async def listen(self) -> None:
        while True:
            message = await self.read()
            try:
                await self.take(message)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                problem = (
                    f"A message from the agent could not be read ({type(error).__name__}: {error}): "
                    f"{message[:80]!r}"
                )
                raise Ended(OUTAGE if self.is_a_model else "agent_error", problem) from None

    async def say_goodbye(self) -> None:
        """Sends the protocol's closing message, if it has one."""
        return

    async def hang_up(self) -> None:
        if self._socket:
            with suppress(Ended):  # the agent has hung up already
                await self.say_goodbye()

    async def close(self) -> None:
        if self._socket:
            await self._socket.close()

    async def read(self) -> str | bytes:
        assert self._socket
        try:
            return await self._socket.recv()
        except ConnectionClosed as closed:
            raise self._ending(closed) from None

    async def write(self, message: str | bytes) -> None:
        assert self._socket
        try:
            await self._socket.send(message)
        except ConnectionClosed as closed:
            raise self._ending(closed) from None

    async def say(self, **message: Any) -> None:
        await self.write(json.dumps(message))

    def _ending(self, closed: ConnectionClosed) -> Ended:
        if self.is_a_model:
            return Ended(OUTAGE, without_keys(f"The provider closed the connection: {closed}"))
        if isinstance(closed, ConnectionClosedOK):
            return Ended("agent_stop")
        return Ended(
            "connection_dropped", f"The connection was lost after {self.context.now_s():.1f} s: {closed}"
        )
