"""Deleting conversations, with all that was said about them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from secondear.records.errors import InputError
from secondear.records.event import Event
from secondear.records.planted import original_hash
from secondear.records.result import Result
from secondear.records.selection import instant
from secondear.store import background_jobs, conversations, events, forgotten, listings, trials
from secondear.store.database import Connection, in_pages
from secondear.workspace.arguments import as_list
from secondear.workspace.examples import outdate_verdicts
from secondear.workspace.forgotten import event_hash, hashes_of, owner_hash
from secondear.workspace.playback import discard_playable
from secondear.workspace.problem_words import remove_from_problems
from secondear.workspace.selecting import selected
from secondear.workspace.source_files import files_beside, files_of, is_uploaded, uploaded_copies
from secondear.workspace.tuned_words import remove_from_rubrics
from secondear.workspace.workspace import PathLike, Workspace


@dataclass(kw_only=True)
class ForgetResult(Result):
    conversations: int = 0  # the clips planted in them included
    events: int = 0
    files_deleted: int = 0
    files_left: list[str] = field(default_factory=list)  # their sources, which are not ours to delete
    dry_run: bool = False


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
    with space.database.reading() as db:
        groups = [
            set(conversations.keys_where(db, column, values))
            for column, values in (("id", names), ("user", users))
            if values
        ]
        if names:
            groups[0] |= set(conversations.keys_where(db, "key", names))
        if older_than:
            groups.append(
                set(listings.older_than(db, instant("--older-than", older_than, space.settings.zone)))
            )
    keys = set.intersection(*groups) if groups else set()
    if selection:
        candidates = space.scored(sorted(keys)) if groups else space.all_scored()
        keys = {
            scored.conversation.key
            for scored in selected(candidates, selection, with_planted=bool(names), may_be_empty=True)
        }
    if users and not (keys or names or selection or older_than or dry_run):  # the user may have only events
        with space.database.writing() as db:
            count = _remove_events(db, {}, dict.fromkeys(users, ""))
        if count:
            space.database.compact(thoroughly=True)
            return ForgetResult(events=count)
    if not keys and not older_than:
        raise InputError(
            "No conversation matches, so nothing was forgotten. Check the spelling, and the --workspace."
        )
    if keys and not dry_run and confirm and not confirm(len(keys)):
        raise InputError("Nothing was forgotten.")
    result = erase(space, keys, dry_run)
    if keys and not dry_run:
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
    named = keys
    with space.database.reading() as db:
        planted = conversations.keys_where(db, "origin", ["planted"])
    if planted:  # clips that were read from a folder know their original only by its sound
        sounds = {original_hash(scored.conversation) for scored in space.scored(sorted(keys), ())}
        clips = (scored.conversation for scored in space.scored(planted, ()))
        keys = keys | {
            c.key for c in clips if c.parent in keys or c.attributes.get("original_hash") in sounds
        }
    result = ForgetResult(conversations=len(keys), dry_run=dry_run)
    owned = set()
    left = set()
    recordings = set[str]()
    hashes: dict[str, str] = {}
    ids: dict[str, str] = {}  # these two give the hash of a conversation that has it
    users: dict[str, str] = {}
    for conversation in (scored.conversation for scored in space.scored(sorted(keys), ())):
        # The demo, a trial and a clip that is forgotten alone may all be made again.
        is_remembered = conversation.origin == "production" or conversation.key not in named
        owner = ""
        if is_remembered and not conversation.is_awaited:
            hashes |= hashes_of(conversation)
            owner = owner_hash(conversation)
        ids[conversation.id] = owner
        if conversation.user:
            users[conversation.user] = owner
        owned |= {track.uri for track in conversation.tracks if track.owned}
        left |= files_of(conversation)
        recordings |= {track.uri for track in conversation.tracks if not track.owned}
    left |= files_beside(recordings)
    uploaded = {uri for uri in left if is_uploaded(space, uri)} | uploaded_copies(space, keys)
    owned |= {uri for uri in uploaded if Path(uri).is_file()}
    left -= uploaded
    for folder in space.folder.glob("recordings/*/"):  # what has come, and is not yet attached
        owned |= {str(file) for key in keys if (file := folder / f"{key}.audio").exists()}
    result.files_deleted = len(owned)
    result.files_left = sorted(
        uri
        for uri in left - owned
        if uri not in ("", "api") and not uri.endswith(":") and not uri.startswith("memory://")
    )
    if keys and not dry_run:
        # Files go first: after a crash, the conversation is still there to be forgotten again.
        for path in map(Path, owned):
            if path.resolve().is_relative_to(space.folder.resolve()):
                path.unlink(missing_ok=True)
        discard_playable(space, keys)
        remove_from_rubrics(space, keys)
        (space.folder / "report.html").unlink(missing_ok=True)  # it holds audio and transcripts
        with space.database.writing() as db:
            remove_from_problems(db, keys)
            outdate_verdicts(db, keys)
            conversations.remove(db, keys)
            trials.remove_replies(db, keys)
            forgotten.add(db, hashes)
            _remove_from_jobs(db, {*ids, *users, *keys})
            result.events = _remove_events(db, ids, users)
    return result


def _remove_events(db: Connection, ids: Mapping[str, str], users: Mapping[str, str]) -> int:
    """Deletes the events and keeps their hashes, so that reading their sheet again leaves them out."""

    def stored() -> set[Event]:
        by_id = {event for page in in_pages(ids) for event in events.about(db, page, ())}
        return by_id | {event for page in in_pages(users) for event in events.about(db, (), page)}

    before = stored()
    count = events.remove(db, ids, users)
    for_good = {}
    for event in before - stored():
        owner = ids.get(event.conversation or "") or users.get(event.user or "")
        if owner or not ids:  # with no ids, the user had only events
            for_good[event_hash(event)] = owner or ""
    forgotten.add(db, for_good)
    return count


def _remove_from_jobs(db: Connection, names: Collection[str]) -> None:
    """A job's warnings may name a conversation or its file."""
    for job in background_jobs.latest(db):
        notes = [note for note in job.notes if not any(word in names for word in re.split(r"[^\w-]+", note))]
        if len(notes) < len(job.notes):
            background_jobs.save(db, replace(job, notes=notes))
