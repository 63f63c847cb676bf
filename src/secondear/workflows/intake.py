"""One conversation that is handed to the server."""

from secondear.formats.chat_log import chat_conversation
from secondear.formats.json_text import parse_json
from secondear.formats.tables import decode_text
from secondear.records.conversation import Conversation
from secondear.records.fingerprint import fingerprint
from secondear.records.progress import quietly
from secondear.records.selection import Selection
from secondear.runtime.executor import ProcessExecutor
from secondear.workflows.measuring import Measuring
from secondear.workflows.reading import Incoming
from secondear.workflows.run import local_scorers
from secondear.workflows.workspace import Workspace


def take_chat_log(space: Workspace, body: bytes) -> Conversation:
    """It is stored and measured when this returns. Handing it in twice changes nothing."""
    record = parse_json(decode_text(body, "The body"), "The body")
    conversation = chat_conversation(
        record, f"chat-{fingerprint(record)[:12]}", "api", "The body", space.settings.zone
    )
    measuring = Measuring.start(
        space.database, local_scorers(space.settings, builtin=False), Selection(), quietly
    )
    with ProcessExecutor(1) as executor:
        measuring.measure(Incoming(pages=[[conversation]], count=1, has_audio=False), executor)
    return conversation
