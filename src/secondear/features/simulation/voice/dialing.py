"""From an agent's name to the line that reaches it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from secondear.features.simulation.agents import checked_url
from secondear.features.simulation.voice import vapi
from secondear.features.simulation.voice.gemini_live import GeminiLine, required_thinking_level
from secondear.features.simulation.voice.line import CallContext, Line
from secondear.features.simulation.voice.livekit.loading import livekit_line
from secondear.features.simulation.voice.openai_realtime import OpenAILine
from secondear.features.simulation.voice.pcm import AudioFormat, PcmLine
from secondear.features.simulation.voice.pipecat import PipecatLine
from secondear.features.simulation.voice.sip.address import Identity, SipAddress, require_sip
from secondear.features.simulation.voice.sip.allowance import Allowance
from secondear.features.simulation.voice.twilio import TwilioLine
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint

_BY_URL: dict[str, type[Line]] = {"twilio": TwilioLine, "pipecat": PipecatLine, "pcm": PcmLine}


@dataclass(frozen=True, kw_only=True)
class VoiceAgent:
    name: str
    fingerprint: str
    line: Callable[[CallContext], Line]
    model: ModelName | None = None
    gives_words: bool = False  # though it is no model, so the caller needs no recogniser
    shows_tools: bool = False  # though it runs them itself
    billed_by: str | None = None  # the host of a platform, whose prices we do not know
    sip_host: str | None = None


def _sip_agent(address: SipAddress, pool: Pool) -> VoiceAgent:
    require_sip()
    from secondear.features.simulation.voice.sip.line import SipLine

    if pool.spending.max_cost_usd is not None and not address.loopback:
        raise InputError(
            "--max-cost cannot be held, as the price of a SIP call is not known here. Set max_sip_calls and "
            "max_sip_minutes under [calls] in secondear.toml."
        )
    return VoiceAgent(
        name=address.uri,
        fingerprint=fingerprint(address.uri),
        line=partial(SipLine, address, Identity.from_environment(), Allowance()),
        sip_host=address.host,
    )


def voice_agent(given: str, pool: Pool) -> VoiceAgent | None:
    """Returns the voice agent that `given` names, or None if it names an agent that takes text."""
    kind, _, url = given.partition("+")
    prefix, _, name = given.partition(":")
    if kind in _BY_URL and url.startswith(("ws://", "wss://")):
        shown = checked_url(url)
        if kind == "pcm":
            AudioFormat.of_url(url)  # a bad option is refused before any call
        return VoiceAgent(
            name=f"{kind}+{shown}",
            fingerprint=fingerprint(given),
            line=partial(_BY_URL[kind], url),
        )
    if prefix in ("ws", "wss") or kind in _BY_URL:
        raise InputError(
            "--agent: say which protocol it speaks, as in twilio+ws://HOST/PATH, pipecat+wss://HOST/PATH "
            "or pcm+ws://HOST/PATH?rate=16000"
        )
    if prefix.lower() in ("sip", "sips"):
        return _sip_agent(SipAddress.parse(given), pool)
    if prefix == "livekit":
        in_process, source = livekit_line(given)
        return VoiceAgent(name=given, fingerprint=source, line=in_process, gives_words=True, shows_tools=True)
    if prefix == "vapi" and name:
        if not os.environ.get("VAPI_API_KEY", "").strip():
            raise InputError(f"Set VAPI_API_KEY in the environment to call {given}")
        if pool.spending.max_cost_usd is not None:
            raise InputError(
                "--max-cost cannot be held, as Vapi's price is not known here. Limit the calls with --tasks."
            )
        host = urlsplit(vapi.base_url()).hostname
        return VoiceAgent(
            name=given, fingerprint=fingerprint(given), line=partial(vapi.VapiLine, name), billed_by=host
        )
    if prefix == "realtime" and name:
        if ":" not in name:
            provider = "google" if "gemini" in name else "openai-chat"
            name = f"{provider}:{name}"
        model = pool.model(name, "--agent realtime:", by_voice=True)
        line: Callable[[CallContext], Line]
        if model.provider == "google":
            line = partial(GeminiLine, model, pool, thinking_level=required_thinking_level(model))
        elif model.provider == "openai-chat":
            line = partial(OpenAILine, model, pool)
        else:
            raise InputError(f"--agent {given}: only OpenAI's and Gemini's realtime models can be called")
        return VoiceAgent(name=given, fingerprint=fingerprint(given), line=line, model=model)
    return None
