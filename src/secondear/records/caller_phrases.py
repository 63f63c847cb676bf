"""What a simulated caller says and understands in one language: the [caller] table of a language file."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from secondear.records.settings import Section

Phrases = Annotated[tuple[str, ...], Field(min_length=1)]
_PATTERNS = ("requests", "closing", "confirming", "refusing", "declining", "asks_for_keys")


class FactWording(Section):
    names: Phrases
    keys: tuple[str, ...] = ()
    asked: str | None = None


class PersonaPhrases(Section):
    before_a_request: tuple[str, ...] = ()
    yes: tuple[str, ...] = ()
    goodbye: tuple[str, ...] = ()
    objections: tuple[str, ...] = ()


class CallerPhrases(Section):
    """The built-in en.toml explains each key."""

    requests: str
    closing: str
    confirming: str
    refusing: str
    declining: str
    asks_for_keys: str
    gives: str
    told_already: str
    yes: Phrases
    goodbye: Phrases
    picks_up: Phrases
    interruption: str
    backchannel: Phrases
    side_talk: str
    prompt: str
    corrections: Phrases
    late_corrections: Phrases
    restarts: Phrases
    mistaken_names: tuple[str, ...] = ()
    alternatives: tuple[str, ...] = ()
    chatter: Phrases
    facts: tuple[FactWording, ...] = ()
    personas: dict[str, PersonaPhrases] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_its_blanks(self) -> Self:
        needs = (
            ("gives", (self.gives,), "{value}"),
            ("corrections", self.corrections, "{wrong}"),
            ("corrections", self.corrections, "{right}"),
            ("late_corrections", self.late_corrections, "{right}"),
        )
        for key, phrases, blank in needs:
            if not all(blank in phrase for phrase in phrases):
                raise ValueError(f'each phrase of "{key}" must hold {blank}')
        return self

    @property
    def patterns(self) -> dict[str, str]:
        """Returns every pattern, by its place in the file."""
        asked = {f"caller.facts, {fact.names[0]}": fact.asked for fact in self.facts if fact.asked}
        return {f"caller.{key}": getattr(self, key) for key in _PATTERNS} | asked
