"""Paging through each platform's calls."""

import base64
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

from secondear.formats.conversations.reading import Context, Read, at
from secondear.formats.tables.times import aware
from secondear.formats.vendors import retell, vapi
from secondear.formats.vendors.calls import platform_call
from secondear.formats.vendors.downloads import Platform
from secondear.records.errors import InputError
from secondear.records.selection import Selection
from secondear.records.settings import Downloads

_PAGE = 100


@dataclass(frozen=True, kw_only=True)
class Api:
    base_url: str
    keys: tuple[str, ...]  # environment variables
    calls: Callable[[Platform, Selection], Iterator[Mapping[str, Any]]]
    links: Callable[[Mapping[str, Any]], list[str]]  # to its recording, best first; a path is the API's
    read: Callable[[Mapping[str, Any], Context], Iterator[Read]]

    def connect(
        self, name: str, limits: Downloads, account: str | None = None, needs_key: bool = True
    ) -> Platform:
        """A webhook's links may need no key, and Twilio's names its own account."""
        secrets = [os.environ.get(key, "").strip() for key in self.keys]
        secrets[0] = secrets[0] or account or ""
        has_key = all(secret and secret.isascii() and secret.isprintable() for secret in secrets)
        if needs_key and not has_key:
            raise InputError(f'Set {" and ".join(self.keys)} in the environment to import from "{name}:"')
        basic = f"Basic {base64.b64encode(':'.join(secrets).encode()).decode()}"
        base_url = os.environ.get(f"{name.upper()}_BASE_URL") or self.base_url
        return Platform(
            base_url=base_url.rstrip("/"),
            authorization=(basic if len(secrets) > 1 else f"Bearer {secrets[0]}") if has_key else None,
            limits=limits,
        )


def _vapi_calls(platform: Platform, selection: Selection) -> Iterator[Mapping[str, Any]]:
    """There is no cursor: each page ends where the next begins, and calls can share that instant."""
    query = {"limit": _PAGE, "createdAtGe": _iso(selection.since), "createdAtLt": _iso(selection.before)}
    seen: set[str] = set()
    while page := platform.json("/call", {key: value for key, value in query.items() if value}):
        new = [call for call in page if call["id"] not in seen]
        yield from (call for call in new if call.get("status", "ended") == "ended")
        oldest = min(call["createdAt"] for call in page)
        seen = {call["id"] for call in page if call["createdAt"] == oldest}
        if not new and query.get("createdAtLt") == oldest:
            return
        query |= {"createdAtLe": oldest if new else None, "createdAtLt": None if new else oldest}


def _vapi_links(call: Mapping[str, Any]) -> list[str]:
    links = []
    for kind, paths in (("stereo", vapi.STEREO_LINKS), ("mono", vapi.MONO_LINKS)):
        # Storage is private, so the API is asked first.
        if stated := [link for path in paths if "://" in str(link := at(call, path))]:
            links += [f"/call/{quote(str(call['id']), '')}/{kind}-recording", *stated]
    return links


def _retell_calls(platform: Platform, selection: Selection) -> Iterator[Mapping[str, Any]]:
    body: dict[str, Any] = {"limit": _PAGE}
    if selection.since or selection.before:
        ends = [
            selection.since.timestamp() if selection.since else 0,
            (selection.before or datetime.now(UTC)).timestamp(),
        ]
        body["filter_criteria"] = {
            "start_timestamp": {"type": "range", "op": "bt", "value": [round(end * 1000) for end in ends]}
        }
    while True:
        page = platform.json("/v3/list-calls", body=body)
        for call in (
            call for call in page["items"] if call.get("call_status") not in ("registered", "ongoing")
        ):
            is_whole = "transcript_object" in call or "transcript_with_tool_calls" in call
            yield call if is_whole else platform.json(f"/v2/get-call/{quote(str(call['call_id']), '')}")
        if not page.get("has_more") or page.get("pagination_key") in (None, body.get("pagination_key")):
            return
        body["pagination_key"] = page["pagination_key"]


def _twilio_calls(platform: Platform, selection: Selection) -> Iterator[Mapping[str, Any]]:
    query: dict[str, Any] = {
        "PageSize": _PAGE,
        "DateCreated>": _iso(selection.since),
        "DateCreated<": _iso(selection.before),
    }
    page = platform.json(
        f"{_twilio_account()}/Recordings.json", {key: value for key, value in query.items() if value}
    )
    followed = set()
    while True:
        yield from (one for one in page["recordings"] if one.get("status", "completed") == "completed")
        if not str(path := page.get("next_page_uri")).startswith("/") or path in followed:
            return
        followed.add(path)
        page = platform.json(path)


def _twilio_links(recording: Mapping[str, Any]) -> list[str]:
    address = (
        f"{_twilio_account(recording.get('account_sid'))}/Recordings/{quote(str(recording['sid']), '')}.wav"
    )
    return [f"{address}?RequestedChannels=2", address]


def _twilio_account(stated: str | None = None) -> str:
    return (
        f"/2010-04-01/Accounts/{quote(os.environ.get('TWILIO_ACCOUNT_SID', '').strip() or stated or '', '')}"
    )


def _read_twilio(recording: Mapping[str, Any], context: Context) -> Iterator[Read]:
    started = recording.get("start_time") or recording.get("date_created")
    details = {
        "started_at": started and aware(parsedate_to_datetime(started), UTC),
        "call_sid": recording.get("call_sid"),
        "recording_sid": recording["sid"],
        "duration_s": recording.get("duration"),
    }
    yield platform_call(context, "twilio", recording["sid"], (), details, None)


def _iso(moment: datetime | None) -> str | None:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None


APIS = {
    "vapi": Api(
        base_url="https://api.vapi.ai",
        keys=("VAPI_API_KEY",),
        calls=_vapi_calls,
        links=_vapi_links,
        read=vapi.read_call,
    ),
    "retell": Api(
        base_url="https://api.retellai.com",
        keys=("RETELL_API_KEY",),
        calls=_retell_calls,
        links=lambda call: [call[key] for key in retell.LINKS if "://" in str(call.get(key))],
        read=retell.read_call,
    ),
    "twilio": Api(
        base_url="https://api.twilio.com",
        keys=("TWILIO_ACCOUNT_SID", "TWILIO_AUTH_TOKEN"),
        calls=_twilio_calls,
        links=_twilio_links,
        read=_read_twilio,
    ),
}
