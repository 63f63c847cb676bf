"""HTTP beneath the providers' SDKs, where the exact request and the raw reply can be seen."""

from contextvars import ContextVar
from dataclasses import dataclass
from urllib.request import getproxies, proxy_bypass

import httpx2

_LARGEST_REPLY_BYTES = 8 << 20


@dataclass
class Exchange:
    withhold: bool = False  # note the request, and do not send it
    answer: str | None = None  # a body that came in a batch, to be read in place of sending
    request: httpx2.Request | None = None
    status: int | None = None
    headers: httpx2.Headers | None = None
    body: str = ""


current_exchange: ContextVar[Exchange] = ContextVar("exchange")


class WatchedTransport(httpx2.AsyncBaseTransport):
    """Records each exchange.

    Each request borrows a separate connection pool, since a shared pool is scanned whole on every request.
    """

    def __init__(self, host: str) -> None:
        self._proxies = {} if proxy_bypass(host) else getproxies()
        self._tls = httpx2.create_ssl_context()
        self._idle: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = current_exchange.get()
        exchange.request = request
        if exchange.withhold:
            raise httpx2.ConnectError("withheld")
        if exchange.answer is not None:
            exchange.status = 200
            exchange.body = exchange.answer
            return httpx2.Response(200, headers={"content-type": "application/json"}, content=exchange.answer)
        proxy = self._proxies.get(request.url.scheme)
        pool = self._idle.pop() if self._idle else httpx2.AsyncHTTPTransport(verify=self._tls, proxy=proxy)
        try:
            response = await pool.handle_async_request(request)
            body = bytearray()
            try:
                async for block in response.aiter_bytes():
                    body += block
                    if len(body) > _LARGEST_REPLY_BYTES:
                        raise httpx2.ReadError(f"the reply is over {_LARGEST_REPLY_BYTES >> 20} MB")
            finally:
                await response.aclose()
        finally:
            self._idle.append(pool)
        exchange.status = response.status_code
        exchange.headers = response.headers
        exchange.body = body.decode(errors="replace").replace("\0", "\ufffd")
        headers = {"content-type": response.headers.get("content-type", "application/json")}
        return httpx2.Response(response.status_code, headers=headers, content=bytes(body))

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()
