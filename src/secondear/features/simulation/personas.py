"""How a caller behaves, whatever they want."""

from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from secondear.features.simulation.caller_language import CallerLanguage
from secondear.formats.toml_file import read_toml
from secondear.records.errors import InputError
from secondear.records.settings import Section

BUILT_IN = Path(__file__).parents[2] / "personas"
_FROM_THE_LANGUAGE = ("yes", "goodbye", "interruption", "backchannel", "side_talk", "prompt")


class Persona(Section):
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    manner: str = Field(min_length=1)  # for a model
    # The scripted caller picks from these. Whatever is left out comes from the language file.
    before_a_request: tuple[str, ...] = Field(default=("",), min_length=1)
    yes: tuple[str, ...] = Field(default=(), min_length=1)
    goodbye: tuple[str, ...] = Field(default=(), min_length=1)
    objections: tuple[str, ...] = ()  # to the first refusal
    # Any caller says these on the phone.
    interruption: str = ""
    backchannel: tuple[str, ...] = ()
    side_talk: str = ""
    prompt: str = ""

    @field_validator("backchannel", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    def speaking(self, language: CallerLanguage) -> "Persona":
        """Returns the persona with every phrase filled in. Those of a user's own persona stay as written."""
        persona = self
        if self in _built_in():
            if not language.is_english:
                persona = Persona(name=self.name, manner=self.manner)
            if translated := language.phrases.personas.get(self.name):
                persona = persona.model_copy(update=translated.model_dump(exclude_defaults=True))
        usual = {
            key: getattr(language.phrases, key) for key in _FROM_THE_LANGUAGE if not getattr(persona, key)
        }
        return persona.model_copy(update=usual)


@cache
def _built_in() -> list[Persona]:
    return read_personas(["all"])


def read_personas(names: list[str]) -> list[Persona]:
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    files: list[Path] = []
    for name in names or ["cooperative"]:
        known = "sceptical" if name == "skeptical" else name
        if known != "all" and known not in built_in and not Path(name).is_file():
            raise InputError(
                f'--persona "{name}" is no file; give a TOML file, all, or one of {", ".join(built_in)}'
            )
        files += built_in.values() if known == "all" else [built_in.get(known, Path(name))]
    personas = [read_toml(file, Persona) for file in dict.fromkeys(files)]
    if len({persona.name for persona in personas}) < len(personas):
        raise InputError('Two personas have the same "name"; rename one')
    return personas
