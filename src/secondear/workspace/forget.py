"""Deleting conversations, with all that was said about them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from secondear.records.errors import InputError
from secondear.records.event import Event
from secondear.records.planted import original_hash
from secondear.records.result import Result
from secondear.records.selection import Selection, instant
from secondear.store import background_jobs, conversations, events, forgotten, listings, trials
from secondear.store.database import Connection, in_pages
from secondear.workspace.arguments import as_list
from secondear.workspace.examples import outdate_verdicts
from secondear.workspace.forgotten import event_hash, hashes_of, owner_hash
from secondear.workspace.playback import discard_playable
from secondear.workspace.problem_words import remove_from_problems
from secondear.workspace.selecting import mistake_in, selected
from secondear.workspace.source_files import ConversationFiles
from secondear.workspace.tuned_words import remove_from_rubrics
from secondear.workspace.workspace import PathLike, Workspace


@dataclass(kw_only=True)
class ForgetResult(Result):
    conversations: int = 0  # the clips planted in them included
    events: int = 0
    files_deleted: int = 0
    files_left: list[str] = field(default_factory=list)  # their sources, which are not ours to delete
    dry_run: bool = False
    warnings: list[str] = field(default_factory=list)  # the ids and users that matched nothing


def forget(
    *ids: Sequence[str] | str,
    id: Sequence[str] | str = (),
    user: Sequence[str] | str = (),
    older_than: str | None = None,
    expired: bool = False,
    dry_run: bool = False,
    confirm: Callable[[int], bool] | None = None,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workspace: PathLike | None = None,
) -> ForgetResult:
    """Deletes the conversations that meet all that is given. `expired` stands for the retention setting."""
    space = Workspace(workspace)
    names = {name for given in (*ids, id) for name in as_list(given)}
    users = set(as_list(user))
    selection = space.selection(where, since, until)
    days = space.settings.retention_days
    if expired and not days:
        raise InputError('--expired needs "retention_days" in secondear.toml')
    older_than = f"{days}d" if expired else older_than
    if not (names or users or older_than or selection):
        raise InputError("Say what to forget: ids, --user, --where, --until or --older-than 90d")
    space.require_conversations()
    keys = _matching_keys(space, names, users, older_than, selection)
    # A user may have events and no conversation. Those go too, unless something narrows the request.
    whole_users = set() if names or older_than or selection else users
    if not (keys or older_than or _has_events(space, whole_users)):
        mistake = mistake_in(selection, space.all_scored())
        advice = mistake or "Check the spelling, and the --workspace."
        raise InputError(f"No conversation matches, so nothing was forgotten. {advice}")
    if keys and not dry_run and confirm and not confirm(len(keys)):
        raise InputError("Nothing was forgotten.")
    warnings = _unknown_names(space, names, users)
    result = erase(space, keys, dry_run)
    result.warnings = warnings
    if whole_users and not dry_run:
        with space.database.writing() as db:
            result.events += _remove_events_of_absent(db, whole_users)
    if (keys or result.events) and not dry_run:
        space.database.compact(thoroughly=True)
    return result


def forget_expired(space: Workspace) -> int:
    """Deletes the conversations past the retention setting, and returns how many.

    It is meant for a schedule, so it does not hold the database for as long as `forget` does.
    """
    if not (days := space.settings.retention_days):
        return 0
    with space.database.reading() as db:
        keys = set(listings.older_than(db, instant("retention_days", f"{days}d", space.settings.zone)))
    if count := erase(space, keys, dry_run=False).conversations:
        space.database.compact(thoroughly=False)
    return count


def erase(space: Workspace, keys: set[str], dry_run: bool) -> ForgetResult:
    """Deletes these conversations and the clips that were planted in them."""
    named = keys
    keys = keys | _planted_in(space, keys)
    files = ConversationFiles()
    hashes: dict[str, str] = {}
    owners_by_id: dict[str, str] = {}
    owners_by_user: dict[str, str] = {}
    for scored in space.scored(sorted(keys), ()):
        conversation = scored.conversation
        # The demo, a trial and a clip that is forgotten alone may all be made again.
        is_remembered = conversation.origin == "production" or conversation.key not in named
        owner = ""
        if is_remembered and not conversation.is_awaited:
            hashes |= hashes_of(conversation)
            owner = owner_hash(conversation)
        owners_by_id[conversation.id] = owner
        if conversation.user:
            owners_by_user[conversation.user] = owner
        files.add(conversation)
    to_delete, to_leave = files.divided(space, keys)
    result = ForgetResult(
        conversations=len(keys), files_deleted=len(to_delete), files_left=sorted(to_leave), dry_run=dry_run
    )
    if dry_run or not keys:
        return result
    # Files go first: after a crash, the conversation is still there to be forgotten again.
    for uri in to_delete:
        Path(uri).unlink(missing_ok=True)
    discard_playable(space, keys)
    remove_from_rubrics(space, keys)
    (space.folder / "report.html").unlink(missing_ok=True)  # it holds audio and transcripts
    with space.database.writing() as db:
        remove_from_problems(db, keys)
        outdate_verdicts(db, keys)
        conversations.remove(db, keys)
        trials.remove_replies(db, keys)
        forgotten.add(db, hashes)
        _remove_from_jobs(db, {*owners_by_id, *owners_by_user, *keys})
        result.events = _remove_events(db, owners_by_id, owners_by_user)
    return result


def _matching_keys(
    space: Workspace, names: set[str], users: set[str], older_than: str | None, selection: Selection
) -> set[str]:
    """Returns the keys of the conversations that meet every test that is given. A name is an id or a key."""
    matches = []
    with space.database.reading() as db:
        if names:
            by_id = conversations.keys_where(db, "id", names)
            matches.append({*by_id, *conversations.keys_where(db, "key", names)})
        if users:
            matches.append(set(conversations.keys_where(db, "user", users)))
        if older_than:
            before = instant("--older-than", older_than, space.settings.zone)
            matches.append(set(listings.older_than(db, before)))
    keys = set.intersection(*matches) if matches else set()
    if not selection:
        return keys
    candidates = space.scored(sorted(keys)) if matches else space.all_scored()
    chosen = selected(candidates, selection, with_planted=bool(names), may_be_empty=True)
    return {scored.conversation.key for scored in chosen}


def _unknown_names(space: Workspace, names: set[str], users: set[str]) -> list[str]:
    """Names each id and user that is not here, since one mistyped among several would pass for deleted."""
    with space.database.reading() as db:
        has = partial(conversations.keys_where, db)
        unknown = [f'the id "{n}"' for n in sorted(names) if not (has("key", [n]) or has("id", [n]))]
        unknown += [
            f'the user "{u}"' for u in sorted(users) if not (has("user", [u]) or events.about(db, (), [u]))
        ]
    return [f"Nothing in this workspace has {name}. Check its spelling." for name in unknown]


def _planted_in(space: Workspace, keys: set[str]) -> set[str]:
    """Returns the keys of the clips that were made from these conversations."""
    with space.database.reading() as db:
        planted = conversations.keys_where(db, "origin", ["planted"])
    if not planted:
        return set()
    # Clips that were read from a folder know their original only by its sound.
    sounds = {original_hash(scored.conversation) for scored in space.scored(sorted(keys), ())}
    clips = (scored.conversation for scored in space.scored(planted, ()))
    return {c.key for c in clips if c.parent in keys or c.attributes.get("original_hash") in sounds}


def _has_events(space: Workspace, users: set[str]) -> bool:
    with space.database.reading() as db:
        return any(events.about(db, (), page) for page in in_pages(users))


def _remove_events_of_absent(db: Connection, users: set[str]) -> int:
    """Deletes the events of those users who have no conversation, and keeps their hashes."""
    before = _events_of(db, (), users)
    count = events.remove(db, (), users)
    forgotten.add(db, {event_hash(event): "" for event in before - _events_of(db, (), users)})
    return count


def _remove_events(db: Connection, owners_by_id: Mapping[str, str], owners_by_user: Mapping[str, str]) -> int:
    """Deletes the events and keeps their hashes, so that reading their sheet again leaves them out.

    The mappings give the hash of the forgotten conversation that an event belongs to. Where that hash is
    empty, the conversation may come back, so its events are deleted but not remembered.
    """
    before = _events_of(db, owners_by_id, owners_by_user)
    count = events.remove(db, owners_by_id, owners_by_user)
    hashes = {}
    for event in before - _events_of(db, owners_by_id, owners_by_user):
        if owner := owners_by_id.get(event.conversation or "") or owners_by_user.get(event.user or ""):
            hashes[event_hash(event)] = owner
    forgotten.add(db, hashes)
    return count


def _events_of(db: Connection, ids: Collection[str], users: Collection[str]) -> set[Event]:
    by_id = {event for page in in_pages(ids) for event in events.about(db, page, ())}
    return by_id | {event for page in in_pages(users) for event in events.about(db, (), page)}


def _remove_from_jobs(db: Connection, names: Collection[str]) -> None:
    """A job's warnings may name a conversation or its file."""
    for job in background_jobs.latest(db):
        notes = [note for note in job.notes if not any(word in names for word in re.split(r"[^\w-]+", note))]
        if len(notes) < len(job.notes):
            background_jobs.save(db, replace(job, notes=notes))
