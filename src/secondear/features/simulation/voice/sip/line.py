"""A call over SIP, in G.711."""

import asyncio
from contextlib import AsyncExitStack, suppress
from statistics import fmean
from urllib.parse import quote

from baresip import Account, BaresipError, Call, CallFailed, CallTimeout, Event, StackEvent, UserAgent

from secondear.audio.stream import Samples
from secondear.audio.telephony import FRAME_S, MULAW_HZ, Activity
from secondear.audio.utterance import Utterance
from secondear.features.simulation.endings import OUTAGE, REFUSED, Ended
from secondear.features.simulation.voice.line import CallContext, Line
from secondear.features.simulation.voice.sip import media
from secondear.features.simulation.voice.sip.address import Identity, SipAddress
from secondear.features.simulation.voice.sip.allowance import Allowance
from secondear.features.simulation.voice.sip.stack import shared_stack

_HUNG_UP = "Connection reset by peer"  # how the library reports a BYE
_NO_AUDIO = (
    "The call was answered, but no audio packets arrived. Check that a firewall or NAT lets RTP, "
    "which is UDP, reach this machine."
)
_BY_STATUS = {
    (486, 600): "is busy",
    (408, 480, 487): "did not answer",
    (404, 410, 484, 604): "is not known to the server; check the user or number",
    (403,): "forbade the call; check SIP_USERNAME, SIP_PASSWORD, SIP_FROM and the addresses that it allows",
    (415, 488, 606): "does not take unencrypted G.711 audio",
    (300, 301, 302): "redirected the call, which is not followed; dial the new address",
    (603,): "declined the call",
}


async def _dial(agent: UserAgent, uri: str, headers: dict[str, str]) -> tuple[Call, bool]:
    """Returns the call, and whether it is answered already.

    The library's Call misses whatever happens before it is handed over, so those events are collected here.
    """
    events: list[StackEvent] = []

    def note(event: StackEvent) -> None:
        events.append(event)

    agent.on(note)
    try:
        call = await agent.dial(uri, headers)
    finally:
        agent.off(note)
    for event in events:
        if event.call == call.handle and event.event is Event.CALL_CLOSED:
            raise CallFailed.from_close_reason(event.text or "")
    return call, any(event.call == call.handle and event.event is Event.CALL_ESTABLISHED for event in events)


class SipLine(Line):
    rate_hz = MULAW_HZ

    def __init__(
        self, target: SipAddress, identity: Identity, allowance: Allowance, context: CallContext
    ) -> None:
        super().__init__(target.uri, context)
        self._target = target
        self._identity = identity
        self._allowance = allowance
        self._held = AsyncExitStack()
        self._call: Call | None = None
        self._last_event: StackEvent | None = None  # the one that ends the call
        self._has_audio = False
        self._backlogs_s: list[float] = []  # in front of each frame of the caller's speech
        self._caller_activity = Activity()
        self._agent_activity = Activity()

    async def open(self) -> None:
        settings = self.context.settings
        account = Account(
            user=self._identity.caller_id,
            domain=self._target.host,
            auth_user=self._identity.username,
            password=self._identity.password,
            reg_interval=0,
            transport=self._target.transport,
            dtmf_mode="auto",
        )
        headers = {"X-Secondear-Session": quote(self.context.session)}
        self._allowance.take_call(settings)
        try:
            agent = await self._held.enter_async_context(
                shared_stack().user_agent(account, self._target.loopback)
            )
            self._call, is_answered = await _dial(agent, self.address, headers)
            self._call.on(self._note_event)
            if not is_answered:
                await self._call.wait_established(settings.ring_s)
        except CallTimeout:
            raise Ended(REFUSED, f"{self.address} did not answer within {settings.ring_s:g} s.") from None
        except CallFailed as failure:
            raise Ended(REFUSED, self._why(failure)) from None
        except BaresipError as error:
            raise Ended(REFUSED, f"{self.address} could not be dialled: {error}") from None
        media.received(self._call)  # a ringing tone is not the agent's greeting
        self.provider_error = _NO_AUDIO

    async def send(self, frame: Samples) -> None:
        assert self._call
        self._allowance.take_time(FRAME_S, self.context.settings)
        # A late frame would delay all the later ones for good, and the agent would seem slow.
        behind_s = media.unsent_s(self._call)
        if self._caller_activity.is_speech(frame):
            self._backlogs_s.append(behind_s)
            if behind_s >= FRAME_S:
                frame = media.hurried(frame)
        else:
            frame = frame[round(behind_s * MULAW_HZ) :]
        media.queue(self._call, frame)

    async def listen(self) -> None:
        assert self._call
        while not (event := self._last_event):
            for piece in media.received(self._call):
                self._play(piece)
            await asyncio.sleep(media.POLL_S)
        after = f"after {self.context.now_s():.1f} s"
        if event.event is Event.CALL_TRANSFER:
            raise Ended("agent_stop", f"The agent transferred the call {after}. Transfers are not followed.")
        if not self._has_audio:
            raise Ended(OUTAGE, f"{_NO_AUDIO} The other end hung up {after}.")
        if (event.text or "").startswith(_HUNG_UP):
            raise Ended("agent_stop", f"The agent hung up {after}.")
        raise Ended(OUTAGE, f"The line failed {after}: {event.text}")

    async def press(self, keys: str) -> None:
        assert self._call
        with suppress(BaresipError):  # the call has ended, which `listen` reports
            await self._call.send_dtmf(keys)

    async def hang_up(self) -> None:
        if self._call:
            with suppress(BaresipError):  # the other end was first
                await self._call.hangup()

    async def close(self) -> None:
        # The time that audio spent in our own buffers is no part of the agent's response.
        self.context.playback.advance(media.OWN_DELAY_S + fmean(self._backlogs_s or [0]))
        await self._held.aclose()

    def _note_event(self, event: StackEvent) -> None:
        if event.event in (Event.CALL_CLOSED, Event.CALL_TRANSFER):
            self._last_event = self._last_event or event

    def _play(self, piece: Samples) -> None:
        self._has_audio = True
        self.provider_error = None
        now_s = self.context.now_s()
        playback = self.context.playback
        if not self._agent_activity.is_speech(piece):  # as in sending, a backlog is made up in a silence
            piece = piece[max(0, round((playback.end_s - now_s) * MULAW_HZ)) :]
        if len(piece):
            playback.add(Utterance(piece, MULAW_HZ), now_s)

    def _why(self, failure: CallFailed) -> str:
        if failure.status in (401, 407) or "authentication" in failure.reason.lower():
            self._allowance.rejection = (
                f"{self._target.host} rejected the password. Check SIP_USERNAME and SIP_PASSWORD."
                if self._identity.password
                else f"{self._target.host} asks for a password. Set SIP_USERNAME and SIP_PASSWORD."
            )
            return self._allowance.rejection
        if failure.status is None:
            advice = "Check the host, the port and the transport."
            if self._target.transport == "tls":
                advice += " If its certificate is from a private authority, name that in SSL_CERT_FILE."
            return f"{self.address} could not be reached: {failure.reason}. {advice}"
        meanings = (meaning for statuses, meaning in _BY_STATUS.items() if failure.status in statuses)
        return (
            f"{self.address} {next(meanings, 'did not take the call')} ({failure.status} {failure.reason})."
        )
