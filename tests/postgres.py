"""A real PostgreSQL server on loopback, in a folder of its own."""

import os
import shutil
import subprocess
import tempfile
from functools import cached_property
from itertools import count
from pathlib import Path

import psycopg

from secondear.store.database import Database
from secondear.store.schema import metadata
from tests.server import free_port


def programs():
    found = [*filter(None, [shutil.which("initdb")]), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return Path(found[0]).resolve().parent if found else None


class Postgres:
    def __init__(self, durable=True):
        self.port, self._numbers, self._durable = free_port(), count(), durable
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = tempfile.mkdtemp()
        if self._user:
            shutil.chown(self._folder, self._user)
        # A language's order, as most servers have, so that any reliance on SQLite's shows.
        locale = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"]
        self._run("initdb", "--username=qa", "--auth=trust", "--no-sync", *locale)
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync={self._durable}"
        self._run("pg_ctl", "start", "--options", options, "--log", f"{self._folder}/log")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def url(self, name):
        return f"postgresql://qa:hunter2@127.0.0.1:{self.port}/{name}"

    def new_database(self, with_tables=False):
        name = f"workspace{next(self._numbers)}"
        template = self._migrated_template if with_tables else "template1"
        execute(self.url("postgres"), f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    @cached_property
    def _migrated_template(self):
        url = self.new_database()
        Database(url).close()
        return url.rpartition("/")[2]

    def drop(self, url):
        execute(self.url("postgres"), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _run(self, program, *words):
        command = [programs() / program, "--pgdata", self._folder, *words]
        subprocess.run(command, check=True, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL)


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def is_stored(text):
    """Whether it is in any file of the default workspace, or in any row of its database on a server."""
    found = [file.read_bytes() for file in Path(".secondear").rglob("*") if file.is_file()]
    if url := os.environ.get("SECONDEAR_DATABASE_URL"):
        with psycopg.connect(url) as connection:
            for table in (*metadata.tables, "words"):
                found += [repr(row).encode() for row in connection.execute(f"SELECT * FROM {table}")]
    return any(text.encode() in part for part in found)
