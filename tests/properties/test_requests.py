"""What arrives over HTTP: chat logs, telemetry, webhooks and their signatures."""

import hmac
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondear.features.monitor import arrivals
from secondear.formats.traces.turns import turns_of
from secondear.formats.vendors import registry
from secondear.formats.vendors.signatures import Signed
from secondear.formats.vendors.twilio import twilio_signature
from tests.properties.damage import as_json, assert_sound, damaged_json, or_a_clear_error, seeded, spliced
from tests.properties.documents import CHAT, OTLP, WEBHOOKS
from tests.properties.test_logs import PROTOBUF, SETTINGS

URL = "https://example.test/hooks"
FORM = {"content-type": "application/x-www-form-urlencoded"}


def check_chats(body):
    with or_a_clear_error():
        arrival = arrivals.chat_logs(body, SETTINGS)
        assert arrival.conversations
        assert_sound(arrival)


@seeded(60)
@given(damaged_json(CHAT) | st.binary())
def test_posted_chats_are_taken_or_refused(body):
    check_chats(body)


def check_telemetry(body, signal, is_json=True):
    with or_a_clear_error():
        arrival = arrivals.telemetry(body, signal, is_json, SETTINGS)
        assert all(arrival.rejected)
        assert_sound(turns_of(arrival.steps))


@pytest.mark.parametrize("signal", OTLP)
@seeded(50)
@given(data=st.data())
def test_posted_telemetry_is_taken_or_refused(signal, data):
    check_telemetry(data.draw(damaged_json(OTLP[signal])), signal)
    check_telemetry(data.draw(spliced(PROTOBUF)), signal, is_json=False)


def hooked(vendor, body, headers=None):
    space = SimpleNamespace(settings=SETTINGS, folder=Path("workspace"))
    return arrivals.webhook(vendor, Signed(url=URL, headers=headers or {}, body=body), space)


def check_webhook(vendor, body, headers=None):
    with or_a_clear_error():
        arrival = hooked(vendor, body, headers)
        assert_sound(arrival)
        assert not arrival.fetch or isinstance(arrival.fetch.payload[vendor]["account"], str | None)


@pytest.mark.parametrize(("vendor", "payload"), WEBHOOKS)
def test_each_webhook_is_read_before_it_is_damaged(vendor, payload):
    assert len(hooked(vendor, as_json(payload)).conversations) == 1


@pytest.mark.parametrize(("vendor", "payload"), WEBHOOKS)
@seeded(30)
@given(data=st.data())
def test_a_damaged_webhook_is_taken_or_refused(vendor, payload, data):
    check_webhook(vendor, data.draw(damaged_json(payload)))


@seeded(50)
@given(spliced(urlencode(dict(WEBHOOKS)["twilio"]).encode()))
def test_a_damaged_form_is_taken_or_refused(body):
    check_webhook("twilio", body, FORM)


def signed(vendor, value):
    body = urlencode({"a": value}).encode()
    stamp = str(int(time.time()))
    before, after = (
        hmac.digest(b"secret", message, "sha256").hex()
        for message in (f"{stamp}.".encode() + body, body + stamp.encode())
    )
    headers = {
        "vapi": {"x-timestamp": stamp, "x-signature": before},
        "retell": {"x-retell-signature": f"v={stamp},d={after}"},
        "elevenlabs": {"elevenlabs-signature": f"t={stamp},v0={before}"},
        "twilio": FORM | {"x-twilio-signature": twilio_signature("secret", URL, [("a", value)])},
    }
    return Signed(url=URL, headers=headers[vendor], body=body)


@seeded(60)
@given(st.sampled_from(list(registry.WEBHOOKS)), st.text())
def test_a_signature_holds_only_for_its_body_and_its_secret(vendor, value):
    request = signed(vendor, value)
    check = registry.WEBHOOKS[vendor].check
    assert check("secret", request)
    assert not check("other", request)
    assert not check("secret", Signed(url=URL, headers=request.headers, body=request.body + b"x"))


@seeded(60)
@given(
    spliced(b"http://[::1]:80/hooks?bodySHA256=0"),
    spliced(b"v=1772442000,t=1772442000,d=00,v0=00"),
    st.binary(),
    st.sampled_from([{}, FORM]),
)
def test_no_garbled_request_counts_as_signed(url, header, body, kind):
    for webhook in registry.WEBHOOKS.values():
        headers = kind | dict.fromkeys((*webhook.headers, "x-timestamp"), header.decode("latin-1"))
        assert webhook.check("secret", Signed(url=url.decode("latin-1"), headers=headers, body=body)) is False
