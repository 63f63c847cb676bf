"""Setting up voice calls, and the example agent that takes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from secondear.audio.synthesis import USUAL_VOICE, SyntheticVoice
from secondear.audio.transcribe import Transcriber
from secondear.domains.user_code import Function
from secondear.features.simulation.agents import PythonAgent
from secondear.features.simulation.voice.answering import Manner
from secondear.features.simulation.voice.conditions import conditions
from secondear.features.simulation.voice.events import EventPlan
from secondear.features.simulation.voice.example import answer_calls
from secondear.features.simulation.voice.phone import Phone
from secondear.features.simulation.voice.sip.address import require_sip
from secondear.features.simulation.voice.voiced_agent import VoicedAgent
from secondear.records.errors import InputError
from secondear.runtime.tasks import run_to_end
from secondear.workspace import PathLike, Workspace

_EXAMPLE_VOICE = "en_US-john-medium"
_EXAMPLE_TIMEOUT_S = 120


@dataclass(frozen=True, kw_only=True)
class CallOptions:
    """Options for voice calls. Each combination of the ways that a caller can sound is a stratum."""

    voice: Sequence[str] = ()
    speed: Sequence[float] = ()
    noise: Sequence[str | float] = ()  # dB under the speech, or "none"
    codec: Sequence[str] = ()
    packet_loss: Sequence[float] = ()
    background: Sequence[PathLike] = ()  # "pink", "babble", or a folder of sounds
    loss_burst: Sequence[float] = ()  # the mean length of a loss, in ms
    clips: PathLike | None = None
    event: Sequence[str] = ()  # KIND=CHANCE
    cue: Sequence[str] = ()  # TURN:KIND
    transcribe: bool = False
    transcribe_model: str | None = None


def phone_for(space: Workspace, options: CallOptions, needs_transcriber: bool) -> Phone:
    events = EventPlan.parse(options.event, options.cue)
    clips = Path(options.clips) if options.clips else None
    strata = conditions(
        options.voice or [USUAL_VOICE],
        options.speed,
        options.noise,
        options.codec,
        options.packet_loss,
        clips,
        [str(given) for given in options.background],
        options.loss_burst,
    )
    transcriber = None
    if needs_transcriber or options.transcribe or options.transcribe_model:
        transcriber = Transcriber.load(options.transcribe_model or space.settings.transcribe_model)
    # Loading a network holds up every thread, so it is done before any call's clock runs.
    for voice in {condition.voice for condition in strata}:
        sound = voice.speak("Hello.")
    if transcriber:
        transcriber.words_in(sound, "en")
    return Phone(
        conditions=strata,
        events=events,
        transcriber=transcriber,
        settings=space.settings.calls,
        folder=space.folder / "recordings",
    )


def example_agent(
    *,
    port: int = 8770,
    latency: float = 0.8,
    yield_after: float = 0.7,
    voice: str | None = None,
    sip: bool = False,
    say: str | None = None,
    agent: str | None = None,
    transcribe_model: str = "tiny",
    on_listening: Callable[[str], None] = print,
) -> None:
    """Answers calls on loopback until it is stopped. `on_listening` is given the name to call it by."""
    if agent and say:
        raise InputError("--agent and --say both set the replies. Give only one of them.")
    answer = answer_calls
    if sip:
        require_sip()
        from secondear.features.simulation.voice.sip.example import answer_sip

        answer = answer_sip
    speaker = SyntheticVoice.load(voice or _EXAMPLE_VOICE)
    voiced = _voiced(agent, transcribe_model, speaker) if agent else None
    run_to_end(answer(port, Manner(latency, yield_after, say, voiced), speaker, on_listening))


def _voiced(agent: str, transcribe_model: str, voice: SyntheticVoice) -> VoicedAgent:
    text_agent = PythonAgent.of(Function.of(agent, "--agent"), _EXAMPLE_TIMEOUT_S)
    transcriber = Transcriber.load(transcribe_model)
    transcriber.words_in(voice.speak("Hello."), "en")  # so that no call waits for the network to load
    return VoicedAgent(text_agent, transcriber, voice)
