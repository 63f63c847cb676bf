"""From the names that a transcript gives its speakers to their roles."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from secondear.records.conversation import ROLES, Role, other_side

_SIDES = ("caller", "agent")
_NUMBERED = re.compile(r"(?:speaker|spk|channel|ch) ?0*(\d{1,3}|\b[a-z])")
_WORD = re.compile(r"[^\W_]+")
_NAMES_SHOWN = 6
_MOST_NAMES_KEPT = 1000


@dataclass
class RoleNames:
    """Maps speakers' names to roles. Unknown names are collected, so that a batch warns of them once."""

    stated: Mapping[str, Role] = field(default_factory=dict)
    unknown: dict[str, None] = field(default_factory=dict)  # in the order in which they were met

    def __post_init__(self) -> None:
        self.stated = {_plain(name): role for name, role in self.stated.items()}

    def role(self, name: str) -> Role | None:
        plain = _plain(name)
        if role := self.stated.get(plain) or ROLES.get(plain):
            return role
        # Such as "Customer 2", "Agent (Sarah)" and "Support Agent", but not "Customer Service".
        before, _, bracketed = name.partition("(")
        words = [
            [word for word in _plain(part).split() if not word.isdigit()] for part in (before, bracketed)
        ]
        roles = {word: self.stated.get(word) or ROLES.get(word) for part in words for word in part}
        if len(set(roles.values()) - {None}) != 1:
            return None
        return next((role for part in words if part and (role := roles[part[-1]]) in _SIDES), None)

    def of_speakers(self, names: Iterable[str]) -> dict[str, Role | None]:
        """Gives the roles in one conversation. Of two speakers, stating one settles the other."""
        roles = {name: self.role(name) for name in dict.fromkeys(names)}
        # "Maria (Agent)" may be plain "Maria" from then on.
        introduced = {name.partition("(")[0].strip(): role for name, role in roles.items() if "(" in name}
        roles = {name: role or introduced.get(name) for name, role in roles.items()}
        speakers = {_plain(name): role for name, role in roles.items() if role in (*_SIDES, None)}
        stated = [self.stated[name] for name in speakers if name in self.stated]
        if len(speakers) == 2 and len(stated) == 1:
            for name in roles:
                if _plain(name) in speakers and _plain(name) not in self.stated:
                    roles[name] = other_side(stated[0])
        self.note_unknown(name for name, role in roles.items() if role is None)
        return roles

    def note_unknown(self, names: Iterable[str]) -> None:
        for name in names:
            if len(self.unknown) < _MOST_NAMES_KEPT:
                self.unknown[name[:40]] = None

    @property
    def swaps_platforms(self) -> bool:
        """Whether the user has said that a platform's assistant is the caller, as a test bot is."""
        is_caller = (self.stated.get(name) == "caller" for name in ("assistant", "agent", "bot", "ai"))
        return any(is_caller) or self.stated.get("user") == "agent"

    def message(self) -> str | None:
        if not self.unknown:
            return None
        names = list(self.unknown)
        first = names[0]
        shown = ", ".join(f'"{name}"' for name in names[:_NAMES_SHOWN])
        more = " and others" if len(names) > _NAMES_SHOWN else ""
        return (
            f"It is not known whether these speakers are the caller or the agent: {shown}{more}. "
            f'Say so with --role "{first}=caller" or --role "{first}=agent", once for each name.'
        )


def is_numbered(name: str) -> bool:
    """Whether it is a recogniser's name for a voice, such as "Speaker 1" or "spk_0"."""
    return bool(_NUMBERED.fullmatch(" ".join(_WORD.findall(name.casefold()))))


def _plain(name: str) -> str:
    """Makes "SPEAKER_01", "Speaker 1" and "1" the same."""
    words = " ".join(_WORD.findall(name.casefold()))
    return match[1] if (match := _NUMBERED.fullmatch(words)) else words
