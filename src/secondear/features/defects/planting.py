"""The part of `inject` that a worker runs: making the clips of one call."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import soundfile

from secondear.audio.identity import audio_hash, require_unchanged
from secondear.audio.planting.damage import damaged
from secondear.audio.planting.placing import place
from secondear.audio.recording import Recording
from secondear.audio.stream import Samples
from secondear.records.conversation import SIDES, Conversation, Role, Track
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.planted import DefectRecipe, PlantedClip, Severity, original_hash
from secondear.records.scored import ScoredConversation

_LONGEST_S = 1800
_FILE_TIME_S = 946_684_800  # the same for every clip, since the order of writing would tell them apart


@dataclass(frozen=True, kw_only=True)
class Order:
    original: ScoredConversation
    folder: Path
    wanted: Sequence[tuple[str, Severity]] = ()
    role: Role = "agent"
    seed: int = 0
    replayed: Sequence[PlantedClip] = field(default_factory=list)


def plant(order: Order) -> list[tuple[PlantedClip, Conversation]]:
    original = order.original
    if (original.duration_s or 0) > _LONGEST_S:
        raise InputError(
            f"it is over {_LONGEST_S // 60} minutes long, too long to rate; cut a piece out of it"
        )
    require_unchanged(original.conversation)
    roles: Sequence[Role | None] = SIDES if original.layout == "split" else [None]
    windows = list(Recording(original.conversation.tracks).windows())
    lanes = {role: np.concatenate([window.lane(role) for window in windows]) for role in roles}
    rate_hz = windows[0].rate_hz
    planted = []
    peak = max(1.0, *(float(np.abs(lane).max()) for lane in lanes.values()))
    for clip in order.replayed or list(_clips(order, lanes, rate_hz)):
        if not re.fullmatch(r"[\w-]{1,100}", clip.item):
            raise InputError(f'the item "{clip.item}" cannot be a file name; use letters, digits and "-"')
        clip_lanes = damaged(lanes, rate_hz, clip.recipe) if clip.recipe else lanes
        path = order.folder / f"{clip.item}.wav"
        samples = np.rint(np.stack([clip_lanes[role] for role in roles], axis=1) * (32768 / peak))
        soundfile.write(path, samples.clip(-32768, 32767).astype(np.int16), rate_hz)
        os.utime(path, (_FILE_TIME_S, _FILE_TIME_S))
        planted.append((clip, _conversation(clip, original.conversation, str(path))))
    return planted


def _clips(order: Order, lanes: Mapping[Role | None, Samples], rate_hz: int) -> Iterator[PlantedClip]:
    original = order.original.conversation
    role = order.role if order.role in lanes else None
    speech = [moment for moment in order.original.moments if moment.kind == "speech"]
    recipes: list[DefectRecipe | None] = [None]
    for defect, severity in order.wanted:
        seed = int(fingerprint(order.seed, original.recording_hash, defect, severity)[:7], 16)
        recipes.append(place(lanes[role], rate_hz, speech, role, defect, severity, seed))
    language = original.stated_fields().get("language")
    for recipe in recipes:
        yield PlantedClip(
            item=f"take-{fingerprint(original.recording_hash, recipe)[:12]}",
            original=original.id,
            original_hash=original_hash(original),
            recipe=recipe,
            is_split=role is not None,
            language=str(language) if language else None,
        )


def _conversation(clip: PlantedClip, original: Conversation, path: str) -> Conversation:
    whole = Track(uri=path)
    tracks = (
        tuple(replace(whole, channel=channel, role=role) for channel, role in enumerate(SIDES))
        if clip.is_split
        else (whole,)
    )
    return Conversation(
        id=clip.item,
        source=path,
        origin="planted",
        parent=original.key,
        language=clip.language,
        attributes=clip.attributes(),
        tracks=tracks,
        channel_map_declared=clip.is_split,
        audio_hash=audio_hash(tracks),
    )
