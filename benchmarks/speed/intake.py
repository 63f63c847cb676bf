"""Chats posted one a request to a real server, with the client, the server and its worker on one machine.

`python -m benchmarks.speed.intake` sets the code of release 0.1.0 beside today's.
"""

import asyncio
import json
import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, product
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryDirectory

import httpx2

from benchmarks.corpus import DATA
from benchmarks.processes import HEADER, Meter, baseline
from benchmarks.speed.commands import REPOSITORY, unpack_release
from tests.postgres import Postgres

CONNECTIONS = 64
REPEATS = 3
TOKEN = "for-the-benchmark-only"
AUTHORIZATION = {"authorization": f"Bearer {TOKEN}"}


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


def chat_bodies(count: int) -> list[bytes]:
    chats = [json.loads(line) for line in (DATA / "star/dialogues.jsonl").read_text().splitlines()]
    for chat in chats:
        del chat["metadata"]["started_at"]
    return [json.dumps(chat | {"id": f"c{n}"}).encode() for n, chat in zip(range(count), cycle(chats))]


def take_in(bodies: list[bytes], by: str, folder: Path, **env: str) -> None:
    command = [sys.executable, "-m", "secondear", "serve", "--port=0", f"--workspace={folder}"]
    environment = os.environ | {"SECONDEAR_TOKEN": TOKEN} | env
    acknowledged: list[bytes] = []
    with Popen(command, env=environment, stdout=PIPE, stderr=DEVNULL, text=True) as server:
        try:
            link = httpx2.URL(server.stdout.readline().split()[1])
            status = partial(httpx2.get, link.join("/api/monitor"), headers=AUTHORIZATION, timeout=120)
            status()  # so that it is ready
            meter = Meter(server.pid)
            asyncio.run(post_all(link.port, TOKEN, iter(bodies), acknowledged))
            taken_s = time.perf_counter() - meter.started_s
            while status().json()["queue"]:
                time.sleep(0.5)
            cost = meter.stop()
        finally:
            server.kill()
    count = len(bodies)
    assert len(acknowledged) == count
    rates = f"{count / taken_s:,.0f} stored a second, {count / cost.wall_s:,.0f} scored"
    cost.show(f"{count:,} posted", by, rates)


def measure(times: int, folder: Path) -> None:
    bodies = chat_bodies(count := 5000 * times)
    with Postgres() as postgres:
        for name, url in (("SQLite", ""), ("PostgreSQL", postgres.new_database())):
            take_in(bodies, f"`serve` on {name}", folder, SECONDEAR_DATABASE_URL=url)
    (folder / "bodies").write_bytes(b"\n".join(bodies))
    cost = baseline("bare_fsync.py", "bodies", cwd=folder)
    cost.show(f"{count:,} posted", "A bare write and fsync for each", f"{count / cost.wall_s:,.0f} a second")


def measure_beside_release(folder: Path) -> None:
    bodies = chat_bodies(5000)
    sources = {"0.1.0": unpack_release(folder / "release"), "Now": REPOSITORY / "src"}
    with Postgres() as postgres:
        for repeat, name, version in product(range(REPEATS), ("SQLite", "PostgreSQL"), sources):
            url = postgres.new_database() if name == "PostgreSQL" else ""
            env = {"SECONDEAR_DATABASE_URL": url, "PYTHONPATH": str(sources[version])}
            take_in(bodies, f"{version} on {name}", folder / f"{version}-{name}-{repeat}", **env)


if __name__ == "__main__":
    print(HEADER)
    with TemporaryDirectory() as scratch:
        measure_beside_release(Path(scratch))
