"""How a caller behaves, whatever they want."""

from pathlib import Path

from pydantic import Field

from secondear.formats.toml_file import read_toml
from secondear.records.errors import InputError
from secondear.records.settings import Section

BUILT_IN = Path(__file__).parents[2] / "personas"


class Persona(Section):
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    manner: str = Field(min_length=1)  # for a model
    # The scripted caller picks from these.
    before_a_request: tuple[str, ...] = Field(default=("",), min_length=1)
    yes: tuple[str, ...] = Field(default=("Yes, please.",), min_length=1)
    goodbye: tuple[str, ...] = Field(default=("That is all. Goodbye.",), min_length=1)
    objections: tuple[str, ...] = ()  # to the first refusal
    # Any caller says these on the phone.
    interruption: str = "Sorry, hold on a second, could you say that again please?"
    backchannel: str = "Okay."
    side_talk: str = "One minute, I am on the phone."
    prompt: str = "Hello, are you still there?"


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
