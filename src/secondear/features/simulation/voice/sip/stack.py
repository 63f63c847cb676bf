"""The SIP library's stack. A process can run only one, so the calls in progress share it."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from weakref import WeakKeyDictionary

import certifi
from baresip import Account, Config, Runtime, UserAgent

_LINGER_S = 0.6  # a last BYE may be challenged, or be lost and sent again after 0.5 s
_SETTINGS = (
    "call_hold_other_calls no",
    # A jitter buffer's delay would be counted as the agent's.
    "audio_jitter_buffer_type off",
    "sip_verify_server yes",
)

# Its lines may quote an account, and each failure reaches the user as the reason that a call ended.
logging.getLogger("baresip").addHandler(logging.NullHandler())
logging.getLogger("baresip").propagate = False


def configuration(interface: str | None, *settings: str) -> Config:
    """With no interface, the library uses every one but loopback."""
    authorities = os.environ.get("SSL_CERT_FILE") or certifi.where()
    lines = (*_SETTINGS, f'sip_cafile "{authorities}"', *settings)
    return Config(net_interface=interface, max_concurrent_calls=None, extra_config_text="\n".join(lines))


@asynccontextmanager
async def running(config: Config) -> AsyncIterator[Runtime]:
    runtime = Runtime()
    await runtime.start(config)
    try:
        with _stopping_gently():
            yield runtime
    finally:
        await runtime.close()


@contextmanager
def _stopping_gently() -> Iterator[None]:
    """Treats SIGTERM, by which CI cancels a job, as Ctrl-C. Otherwise nobody would hang up."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    on_ctrl_c = signal.getsignal(signal.SIGINT)  # a shell's background job ignores it
    signal.signal(signal.SIGTERM, on_ctrl_c if callable(on_ctrl_c) else signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


class SharedStack:
    """Starts with the first call, and stops after the last."""

    def __init__(self) -> None:
        self._changed = asyncio.Condition()
        self._held = AsyncExitStack()
        self._calls = 0
        self._interface: str | None = None
        self._agents: dict[str, UserAgent] = {}

    @asynccontextmanager
    async def user_agent(self, account: Account, interface: str | None) -> AsyncIterator[UserAgent]:
        async with self._changed:
            # Calls on loopback and calls to other machines need different stacks, so they take turns.
            await self._changed.wait_for(lambda: not self._calls or interface == self._interface)
            if not self._calls:
                self._runtime = await self._held.enter_async_context(running(configuration(interface)))
                self._interface = interface
            self._calls += 1
        try:
            async with self._changed:
                if repr(account) not in self._agents:
                    self._agents[repr(account)] = await UserAgent.create(self._runtime, account)
            yield self._agents[repr(account)]
        finally:
            await self._leave()

    async def _leave(self) -> None:
        async with self._changed:
            self._calls -= 1
            if self._calls:
                return
            self._agents.clear()
            self._changed.notify_all()
            try:
                await asyncio.sleep(_LINGER_S)
            finally:
                await self._held.aclose()


_STACKS: WeakKeyDictionary[asyncio.AbstractEventLoop, SharedStack] = WeakKeyDictionary()


def shared_stack() -> SharedStack:
    return _STACKS.setdefault(asyncio.get_running_loop(), SharedStack())
