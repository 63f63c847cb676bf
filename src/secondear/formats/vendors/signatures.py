"""How each vendor signs a request."""

import base64
import hmac
from collections.abc import Iterable


def twilio_signature(secret: str, url: str, form: Iterable[tuple[str, str]] = ()) -> str:
    signed = url + "".join(name + value for name, value in sorted(set(form)))
    return base64.b64encode(hmac.digest(secret.encode(), signed.encode(), "sha1")).decode()
