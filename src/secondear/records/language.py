"""What the measures need to know of a language."""

from secondear.records.settings import Section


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
    digits: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it
