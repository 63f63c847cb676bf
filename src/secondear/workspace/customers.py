"""Forgetting all of one customer, after a preview of what would go."""

from dataclasses import dataclass

from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.store import conversations, events
from secondear.workspace.forget import ForgetResult, erase, forget
from secondear.workspace.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class CustomerPreview:
    user: str
    conversations: list[Conversation]
    events: int
    result: ForgetResult

    @property
    def digest(self) -> str:
        return fingerprint([conversation.key for conversation in self.conversations])


def preview_customer(space: Workspace, user: str) -> CustomerPreview:
    with space.database.reading() as db:
        keys = conversations.keys_where(db, "user", [user])
    theirs = [scored.conversation for scored in space.scored(keys, ())]
    with space.database.reading() as db:
        count = len(events.about(db, {conversation.id for conversation in theirs}, [user]))
    result = erase(space, set(keys), dry_run=True)
    return CustomerPreview(user=user, conversations=theirs, events=count, result=result)


def forget_customer(space: Workspace, user: str, digest: str) -> list[str]:
    """Deletes what the preview with this `digest` showed, and returns sentences that say what was done."""
    preview = preview_customer(space, user)
    if not (preview.conversations or preview.events):
        return ["Nothing of this customer is left in the workspace."]
    if preview.digest != digest:
        raise InputError("This customer's conversations have changed since the preview. Reload the page.")
    result = forget(user=[user], workspace=space)
    lines = [
        f"The customer is forgotten. Conversations deleted: {result.conversations:,}. "
        f"Events: {result.events:,}. Files: {result.files_deleted:,}."
    ]
    if result.files_left:
        lines += ["These files are not the workspace's own, so they are yours to delete:", *result.files_left]
    return lines
