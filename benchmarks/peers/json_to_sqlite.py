"""The least that an import can do: parse each line, and store it with a search index."""

import json
import sqlite3
import sys
from pathlib import Path

with sqlite3.connect("bare.db") as db, Path(sys.argv[1]).open() as file:
    db.execute("CREATE VIRTUAL TABLE chats USING fts5(id, line)")
    db.executemany("INSERT INTO chats VALUES (?, ?)", ((json.loads(line)["id"], line) for line in file))
