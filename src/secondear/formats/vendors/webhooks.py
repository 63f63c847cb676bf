"""Reading the body of any vendor's webhook."""

from dataclasses import replace

from secondear.formats.conversations.logs import with_version
from secondear.formats.conversations.reading import Context
from secondear.formats.json_text import parse_json, storable
from secondear.formats.malformed import MALFORMED
from secondear.formats.tables import decode_text
from secondear.formats.vendors.registry import WEBHOOKS
from secondear.formats.vendors.signatures import Signed
from secondear.formats.vendors.vendor import WebhookCall
from secondear.records.errors import InputError
from secondear.records.settings import Settings

BODY = "The body"


def read_webhook(vendor: str, request: Signed, settings: Settings) -> WebhookCall | None:
    """Returns the call, or None for an event that is not the end of a call."""
    form = request.form
    payload = storable(dict(form)) if form else parse_json(decode_text(request.body, BODY), BODY)
    context = Context(source=f"{vendor}:", place=BODY, default_id="", zone=settings.zone)
    read_payload = WEBHOOKS[vendor].read
    try:
        call = read_payload(payload, context)
    except MALFORMED as error:
        raise InputError(
            f"{BODY} is not as expected of {vendor} ({type(error).__name__}: {str(error)[:80]})"
        ) from None
    if call is None:
        return None
    if not call.read.conversation.grows:
        raise InputError(f"{BODY} does not give the call's id")
    return replace(call, read=with_version(call.read, payload, settings.versions.field))
