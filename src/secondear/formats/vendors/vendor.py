"""The `Vendor` that each vendor's file exports, and its parts."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from secondear.formats.conversations.reading import Context, Format, Read
from secondear.formats.vendors.signatures import Signed
from secondear.records.selection import Selection

if TYPE_CHECKING:  # reading files must not load the HTTP client
    from secondear.formats.vendors.downloads import Platform


@dataclass(frozen=True, kw_only=True)
class Api:
    """How to page through a vendor's calls, and find their recordings."""

    base_url: str  # NAME_BASE_URL in the environment overrides it
    keys: tuple[str, ...]  # environment variables: a bearer token, or a user and a password
    calls: Callable[["Platform", Selection], Iterator[Mapping[str, Any]]]
    links: Callable[[Mapping[str, Any]], list[str]]  # to a recording, best first; a bare path is on the API
    read: Callable[[Mapping[str, Any], Context], Iterator[Read]]
    # Asks who is on which channel of a call's recording. It is given the account, if a webhook named one.
    with_channels: Callable[["Platform", Read, str | None], Read] | None = None


@dataclass(frozen=True, kw_only=True)
class WebhookCall:
    """The call that a webhook brings, with its recording or the links to it."""

    read: Read
    links: list[str] = field(default_factory=list)  # best first
    account: str | None = None  # stands in for the API's first key, if that is not set
    audio: bytes | None = None


@dataclass(frozen=True, kw_only=True)
class Webhook:
    """How to check and read what a vendor posts to /hooks/NAME."""

    secret_name: str  # an environment variable
    headers: tuple[str, ...]  # a signed request has at least one of these
    check: Callable[[str, Signed], bool]  # whether the request was signed with the secret
    read: Callable[[Mapping[str, Any], Context], WebhookCall | None]  # None unless a call has ended
    largest_body: int = 16 << 20  # in bytes

    def has_signed(self, request: Signed) -> bool:
        secret = os.environ.get(self.secret_name, "").strip()
        return bool(secret) and self.check(secret, request)


@dataclass(frozen=True, kw_only=True)
class Vendor:
    """A voice platform. It leaves out the parts that it does not have."""

    name: str  # as in the source "NAME:" and the route /hooks/NAME
    format: Format | None = None  # of its exported files
    webhook: Webhook | None = None
    api: Api | None = None
    storage_hosts: tuple[str, ...] = ()  # patterns for the hosts on which it keeps recordings
