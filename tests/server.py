"""The real server, in a process of its own."""

import re
import socket
import time
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx2

from secondear.web.places import PLACES
from tests.forks import fork

PAGES = [path for pages in PLACES.values() for path in pages]


class Server:
    def __init__(self, *arguments, port=0, log=None, **environment):
        with NamedTemporaryFile("r") as said:
            self.process = fork(["serve", "--port", port, *arguments], said.name, log, **environment)
            eventually(lambda: Path(said.name).read_text() or not self.process.is_alive())
            self.link = said.readline().split()[1]
        self.url, self.token = re.fullmatch(r"(.*)/\?token=(.*)", self.link).groups()
        self.port = port or int(self.url.rpartition(":")[2])
        self.admin = self.client(environment.get("SECONDEAR_TOKEN", self.token))

    def client(self, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx2.Client(
            base_url=f"http://127.0.0.1:{self.port}",
            headers=headers,
            timeout=120,
            trust_env=False,
            verify=False,
        )

    def kill(self):
        self.process.kill()
        self.process.join()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(is_so, within_s=120):
    deadline = time.monotonic() + within_s
    while not (found := is_so()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found
