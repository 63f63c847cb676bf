"""Requests to a platform. Payloads name the addresses of recordings, so each is checked first."""

import base64
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar

import httpx2

from secondear.formats.conversations.messages import content_text, decoded
from secondear.formats.drafts import drafted
from secondear.formats.json_text import LARGEST_BYTES, parse_json
from secondear.formats.secrets import without_secrets
from secondear.formats.vendors.registry import APIS, STORAGE_HOSTS
from secondear.records.errors import InputError
from secondear.records.settings import Downloads

# The cloud storage that any platform may keep recordings in.
_CLOUD_HOSTS = (
    *("*.r2.cloudflarestorage.com", "*.cloudfront.net", "storage.googleapis.com"),
    *("s3.amazonaws.com", "*.s3.amazonaws.com", "*.s3.??-*-?.amazonaws.com", "s3.??-*-?.amazonaws.com"),
)
_MOST_REDIRECTS = 5
_MOST_RETRIES = 4
_LONGEST_WAIT_S = 60
_SILENCE_S = 60
_REFUSAL_BYTES = 4096
_LONGEST_REASON = 300
_SHORTEST_KEY = 8  # anything shorter would blank ordinary words


class Refused(InputError):
    """The platform does not accept the key, so nothing else will work either."""


@dataclass(frozen=True, kw_only=True)
class Platform:
    """A connection to one vendor's API, and to the hosts that recordings may come from."""

    page_size: ClassVar[int] = 100  # how many calls to ask for at once

    base_url: str
    authorization: str | None  # only ever sent to the base URL's own origin
    limits: Downloads
    _client: httpx2.Client = field(default_factory=lambda: httpx2.Client(timeout=_SILENCE_S))

    def json(self, path: str, query: Mapping[str, Any] | None = None, body: Any = None) -> Any:
        url = httpx2.URL(self.base_url + path)
        with self._response(url.copy_merge_params(query) if query else url, body) as response:
            data = b"".join(self._limited(response, LARGEST_BYTES))
        return parse_json(data.decode(errors="replace"), f"The answer of {url.host}")

    def download(self, address: str, path: Path) -> None:
        """Saves a recording. The file appears whole or not at all."""
        address = self.base_url + address if address.startswith("/") else address
        try:
            with (
                drafted(path) as draft,
                self._response(httpx2.URL(address)) as response,
                draft.open("wb") as file,
            ):
                file.writelines(self._limited(response, round(self.limits.largest_mb * 1e6)))
        except httpx2.InvalidURL:
            raise InputError("the address of its recording is not valid") from None

    def check(self, url: httpx2.URL) -> None:
        if self._is_own(url):
            return
        hosts = (*STORAGE_HOSTS, *_CLOUD_HOSTS, *self.limits.allowed_hosts)
        if (
            url.scheme != "https"
            or url.userinfo
            or url.port
            or not any(fnmatchcase(url.host, host.lower()) for host in hosts)
        ):
            raise InputError(
                f"{url.scheme}://{url.netloc.decode()[:100]} is not allowed. Downloads need HTTPS on its "
                "usual port, and "
                'a host of the platform\'s, or one in "allowed_hosts" under [downloads] in secondear.toml'
            )

    def close(self) -> None:
        self._client.close()

    def _is_own(self, url: httpx2.URL) -> bool:
        base = httpx2.URL(self.base_url)
        return (url.scheme, url.host, url.port, url.userinfo) == (base.scheme, base.host, base.port, b"")

    @contextmanager
    def _response(self, url: httpx2.URL, body: Any = None) -> Iterator[httpx2.Response]:
        """Follows redirects and retries. Errors name only the host, since an address may hold a signature."""
        redirects = 0
        retries = 0
        while True:
            self.check(url)
            headers = {"accept-encoding": "identity"}
            if self.authorization and self._is_own(url):
                headers["authorization"] = self.authorization
            try:
                with self._client.stream(
                    "GET" if body is None else "POST", url, json=body, headers=headers
                ) as response:
                    status = response.status_code
                    if status == 200:
                        yield response
                        return
                    # Storage may repeat a signed address in its refusal, so only the API is quoted.
                    reason = self._reason(response) if self._is_own(url) and status >= 400 else ""
            except httpx2.HTTPError as error:
                raise InputError(
                    f"{url.host} did not answer in full ({type(error).__name__}); run again to go on"
                ) from None
            if response.has_redirect_location and redirects < _MOST_REDIRECTS:
                redirects += 1
                url = url.join(response.headers["location"])
                body = None
            elif status in (429, 500, 502, 503, 504) and retries < _MOST_RETRIES:
                retries += 1
                asked = response.headers.get("retry-after", "")
                time.sleep(min(_LONGEST_WAIT_S, float(asked) if asked.isdecimal() else 2**retries / 2))
            elif status == 401 and self._is_own(url):
                raise Refused(f"{url.host} answered {status}{reason}")
            else:
                raise InputError(f"{url.host} answered {status}{reason}")

    def _reason(self, response: httpx2.Response) -> str:
        """Returns the words of a refusal in brackets, on one line and without the key."""
        try:
            opening = next(response.iter_bytes(_REFUSAL_BYTES), b"")
        except httpx2.HTTPError:
            return ""
        body = decoded(opening.decode(errors="replace"))
        if isinstance(body, dict):
            body = body.get("message") or body.get("error_message") or body.get("detail") or body
        text = without_secrets(content_text(body))
        scheme, _, key = (self.authorization or "").partition(" ")
        keys = [key, base64.b64decode(key).decode().partition(":")[2]] if scheme == "Basic" else [key]
        for secret in keys:
            if len(secret) >= _SHORTEST_KEY:
                text = text.replace(secret, "[secret]")
        words = "".join(character if character.isprintable() else " " for character in text).split()
        return f' ("{" ".join(words)[:_LONGEST_REASON]}")' if words else ""

    def _limited(self, response: httpx2.Response, largest_bytes: int) -> Iterator[bytes]:
        stated = response.headers.get("content-length", "")
        stated_size = float(stated) if stated.isdecimal() else 0
        deadline = time.monotonic() + self.limits.longest_s
        size = 0
        for block in response.iter_bytes():
            size += len(block)
            if max(size, stated_size) > largest_bytes:
                raise InputError(
                    f'it is over {largest_bytes / 1e6:g} MB; "largest_mb" under [downloads] sets that for '
                    "recordings"
                )
            if time.monotonic() > deadline:
                raise InputError(
                    f'it took over {self.limits.longest_s:g} s; "longest_s" under [downloads] sets that'
                )
            yield block


def connect(vendor: str, limits: Downloads, account: str | None = None, needs_key: bool = True) -> Platform:
    """Connects with the keys in the environment. A webhook may name the account, or need no key."""
    api = APIS.get(vendor)
    if api is None:  # a vendor with only a webhook gives whole addresses
        return Platform(base_url="", authorization=None, limits=limits)
    secrets = [os.environ.get(key, "").strip() for key in api.keys]
    if account and not secrets[0]:
        secrets[0] = account
    if not all(secret and secret.isascii() and secret.isprintable() for secret in secrets):
        if needs_key:
            raise InputError(f'Set {" and ".join(api.keys)} in the environment to import from "{vendor}:"')
        authorization = None
    elif len(secrets) > 1:
        authorization = f"Basic {base64.b64encode(':'.join(secrets).encode()).decode()}"
    else:
        authorization = f"Bearer {secrets[0]}"
    base_url = os.environ.get(f"{vendor.upper()}_BASE_URL") or api.base_url
    return Platform(base_url=base_url.rstrip("/"), authorization=authorization, limits=limits)
