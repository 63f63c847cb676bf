"""One conversation that is handed to the server."""

from secondear.formats.conversations.logs import read_record
from secondear.formats.conversations.reading import Context, Read
from secondear.formats.json_text import parse_json
from secondear.formats.tables import decode_text
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.workflows.checking import Checking
from secondear.workflows.measuring import Measuring
from secondear.workflows.sources import Incoming
from secondear.workflows.workspace import Workspace

_PLACE = "The body"


def take_chat_log(space: Workspace, body: bytes) -> Conversation:
    """It is stored and checked when this returns. Handing it in twice changes nothing."""
    record, settings = parse_json(decode_text(body, _PLACE), _PLACE), space.settings
    context = Context(
        source="api", place=_PLACE, default_id=f"chat-{fingerprint(record)[:12]}", zone=settings.zone
    )
    found = list(read_record(record, context, settings.versions.field))
    if len(found) != 1 or not isinstance(found[0], Read):
        raise next(
            (one for one in found if isinstance(one, InputError)),
            InputError(f'{_PLACE} must be one object with "messages"'),
        )
    conversation = found[0].conversation
    Measuring(space=space, checking=Checking.of(space)).measure(
        Incoming(pages=[[conversation]], count=1, has_audio=False)
    )
    return conversation
