"""What the measures need to know of a language."""

from pydantic import Field

from secondear.records.caller_phrases import CallerPhrases
from secondear.records.settings import Section

# Only the audio's measures use these, so changing one leaves the text measures as they are.
TURN_TAKING_PATTERNS = {
    "agent_says",
    "acknowledges",
    "interrupts",
    "asks_to_wait",
    "invites_answer",
    "checks_presence",
    "unfinished",
}


class Language(Section):
    """The built-in en.toml explains each key."""

    names: tuple[str, ...]
    common_words: str = ""
    asks: str
    courtesies: str
    repeats: str
    hands_off: str
    only_offers: str
    corrects: str | None = None
    admits: str | None = None
    asks_for_detail: str | None = None
    asks_to_repeat: str | None = None
    filler_words: str = ""
    synonyms: tuple[str, ...] = ()
    voicemail: str | None = None
    phone_menu: str | None = None
    announcements: str | None = None
    tells_of_recording: str | None = None
    agent_says: str | None = None
    acknowledges: str | None = None
    interrupts: str | None = None
    asks_to_wait: str | None = None
    invites_answer: str | None = None
    checks_presence: str | None = None
    unfinished: str | None = None
    digits: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it
    # Left out of every dump, so that it enters no scorer's fingerprint.
    caller: CallerPhrases | None = Field(default=None, exclude=True)
