"""Which audio files make up each call, and what the call is named."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from secondear.formats.files import File
from secondear.records.conversation import ROLES, USUAL_ROLES, Role

_SPEAKERS = {name: role for name, role in ROLES.items() if role in ("caller", "agent")}
_SPEAKER_SUFFIX = re.compile(rf"(.+)[._-]({'|'.join(_SPEAKERS)})", re.IGNORECASE)
_NO_PARTNER = "It is named as one speaker's file, but has no single partner, so it is read as a whole call."


@dataclass(frozen=True, kw_only=True, slots=True)
class CallFiles:
    """`base` is the call's path without speaker or extension; a sidecar is that with ".json"."""

    id: str
    base: PurePosixPath
    files: dict[Role | None, File]  # by speaker, or under None if one file holds the whole call
    warnings: tuple[str, ...] = ()

    @property
    def first(self) -> File:
        return next(iter(self.files.values()))


def group_calls(files: Sequence[File], is_mono: Callable[[File], bool]) -> list[CallFiles]:
    sides: dict[PurePosixPath, list[tuple[Role, File]]] = defaultdict(list)
    for file in files:
        # Only a dot or a folder marks a speaker for sure: "transfer_to_agent.wav" may be a whole call.
        if (side := _side(file.path)) and (_is_marked(file.path) or is_mono(file)):
            base, role = side
            sides[base].append((role, file))
    calls = []
    for file in files:
        warnings: tuple[str, ...] = ()
        if side := _side(file.path):
            base, role = side
            partners = sides[base]
            if (role, file) in partners and sorted(speaker for speaker, _ in partners) == ["agent", "caller"]:
                if role == "caller":
                    pair: dict[Role | None, File] = {"caller": file, **dict(partners)}
                    calls.append(CallFiles(id=base.name, base=base, files=pair))
                continue
            if _is_marked(file.path):
                warnings = (_NO_PARTNER,)
        base = file.path.with_suffix("")
        calls.append(CallFiles(id=base.name, base=base, files={None: file}, warnings=warnings))
    return _with_distinct_ids(calls)


def _is_marked(path: PurePosixPath) -> bool:
    in_own_folder = USUAL_ROLES.get(path.parent.name.lower()) in ("caller", "agent")
    return in_own_folder or PurePosixPath(path.stem).suffix[1:].lower() in _SPEAKERS


def _side(path: PurePosixPath) -> tuple[PurePosixPath, Role] | None:
    if match := _SPEAKER_SUFFIX.fullmatch(path.stem):
        in_own_folder = path.parent.name.lower() in _SPEAKERS
        return (path.parent.parent if in_own_folder else path.parent) / match[1], _SPEAKERS[match[2].lower()]
    if role := _SPEAKERS.get(path.parent.name.lower()):
        return path.parent.parent / path.stem, role
    if role := _SPEAKERS.get(path.stem.lower()):
        return path.parent, role
    return None


def _with_distinct_ids(calls: list[CallFiles]) -> list[CallFiles]:
    """Tells calls of the same name apart by adding their folders, or in one folder their extensions."""
    counts = Counter(call.id for call in calls)
    bases: dict[str, Counter[PurePosixPath]] = defaultdict(Counter)
    for call in calls:
        if counts[call.id] > 1:
            bases[call.id][call.base] += 1
    depths = {name: _depth(set(paths)) for name, paths in bases.items()}

    def renamed(call: CallFiles) -> CallFiles:
        suffix = call.first.path.suffix if bases[call.id][call.base] > 1 and None in call.files else ""
        return replace(call, id="/".join(call.base.parts[-depths[call.id] :]) + suffix)

    return [renamed(call) if call.id in bases else call for call in calls]


def _depth(paths: set[PurePosixPath]) -> int:
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return depth
