"""Chats posted one a request to a real server, with the client, the server and its worker on one machine."""

import asyncio
import json
import os
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle

import secondear
from benchmarks.corpus import DATA
from tests.server import Server

CONNECTIONS = 64


async def post_all(port: int, token: str, bodies: Iterator[bytes], acknowledged: list[bytes]) -> None:
    """A client that costs next to nothing. Each connection stops when the server does."""

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in bodies:
            head = f"POST /api/conversations HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer {token}\r\n"
            writer.write(f"{head}content-length: {len(body)}\r\n\r\n".encode() + body)
            answer = await reader.readuntil(b"\r\n\r\n")
            content = await reader.readexactly(int(answer.split(b"content-length: ")[1].split(b"\r")[0]))
            acknowledged.extend([content] * answer.startswith(b"HTTP/1.1 200"))
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)), return_exceptions=True)


def measure(count: int) -> None:
    chats = [json.loads(line) for line in (DATA / "star/dialogues.jsonl").read_text().splitlines()]
    for chat in chats:
        del chat["metadata"]["started_at"]
    bodies = [json.dumps(chat | {"id": f"c{n}"}).encode() for n, chat in zip(range(count), cycle(chats))]
    with tempfile.TemporaryDirectory() as folder:
        token = secondear.create_token("intake", "load", workspace=folder).secret
        server, acknowledged = Server("--workspace", folder), []
        try:
            started = time.perf_counter()
            asyncio.run(post_all(server.port, token, iter(bodies), acknowledged))
            taken_s = time.perf_counter() - started
            while server.admin.get("/api/monitor").json()["queue"]:
                time.sleep(0.5)
            scored_s = time.perf_counter() - started
        finally:
            server.kill()
        started = time.perf_counter()
        with open(f"{folder}/floor", "wb", buffering=0) as file:  # noqa: PTH123
            for body in bodies[:2000]:
                file.write(body)
                os.fsync(file.fileno())
        floor = 2000 / (time.perf_counter() - started)
    print(
        f"{len(acknowledged):,} of {count:,} stored at {count / taken_s:.0f} a second; stored and scored at "
        f"{count / scored_s:.0f}. A bare write and fsync for each: {floor:.0f} a second."
    )


def main() -> None:
    measure(10_000)
    measure(100_000)


if __name__ == "__main__":
    main()
