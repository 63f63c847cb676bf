"""Requests to a platform. Payloads name the addresses of recordings, so each is checked first."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import httpx2

from secondear.formats.drafts import drafted
from secondear.formats.json_text import LARGEST_BYTES, parse_json
from secondear.records.errors import InputError
from secondear.records.settings import Downloads

# Where the platforms keep recordings.
_STORAGE_HOSTS = (
    *("*.vapi.ai", "*.retellai.com", "*.twilio.com", "*.twiliocdn.com"),
    *("*.r2.cloudflarestorage.com", "*.cloudfront.net", "storage.googleapis.com"),
    *("s3.amazonaws.com", "*.s3.amazonaws.com", "*.s3.??-*-?.amazonaws.com", "s3.??-*-?.amazonaws.com"),
)
_MOST_REDIRECTS = 5
_MOST_TRIES = 5
_LONGEST_WAIT_S = 60
_SILENCE_S = 60


class Refused(InputError):
    """The platform does not accept the key, so nothing else will work either."""


@dataclass(frozen=True, kw_only=True)
class Platform:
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
        """The file appears whole or not at all."""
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
        hosts = (*_STORAGE_HOSTS, *self.limits.allowed_hosts)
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
        own = httpx2.URL(self.base_url)
        return (url.scheme, url.host, url.port, url.userinfo) == (own.scheme, own.host, own.port, b"")

    @contextmanager
    def _response(self, url: httpx2.URL, body: Any = None) -> Iterator[httpx2.Response]:
        """Messages name the host alone, since an address may hold a signature."""
        redirects = tries = 0
        while True:
            self.check(url)
            headers = {"accept-encoding": "identity"} | (
                {"authorization": self.authorization} if self.authorization and self._is_own(url) else {}
            )
            try:
                with self._client.stream(
                    "GET" if body is None else "POST", url, json=body, headers=headers
                ) as response:
                    status = response.status_code
                    if status == 200:
                        yield response
                        return
            except httpx2.HTTPError as error:
                raise InputError(
                    f"{url.host} did not answer in full ({type(error).__name__}); run again to go on"
                ) from None
            if response.has_redirect_location and (redirects := redirects + 1) <= _MOST_REDIRECTS:
                url, body = url.join(response.headers["location"]), None
            elif status in (429, 500, 502, 503, 504) and (tries := tries + 1) < _MOST_TRIES:
                asked = response.headers.get("retry-after", "")
                time.sleep(min(_LONGEST_WAIT_S, float(asked) if asked.isdecimal() else 2**tries / 2))
            else:
                raise (Refused if status == 401 and self._is_own(url) else InputError)(
                    f"{url.host} answered {status}"
                )

    def _limited(self, response: httpx2.Response, largest_bytes: int) -> Iterator[bytes]:
        stated, size, deadline = (
            response.headers.get("content-length", ""),
            0,
            time.monotonic() + self.limits.longest_s,
        )
        for block in response.iter_bytes():
            if max(size := size + len(block), float(stated) if stated.isdecimal() else 0) > largest_bytes:
                raise InputError(
                    f'it is over {largest_bytes / 1e6:g} MB; "largest_mb" under [downloads] sets that for '
                    "recordings"
                )
            if time.monotonic() > deadline:
                raise InputError(
                    f'it took over {self.limits.longest_s:g} s; "longest_s" under [downloads] sets that'
                )
            yield block
