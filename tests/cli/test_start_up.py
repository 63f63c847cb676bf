"""Everyday commands load only what they need, and leave their database whole."""

import os
import re
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scipy.stats import rankdata

from secondear.stats.ranks import midranks
from tests.calls import fresh_command
from tests.small_workspace import EVERYDAY_COMMANDS, SET_UP_COMMANDS, write_inputs

HEAVY = {
    "alembic",
    "av",
    "fastapi",
    "faster_whisper",
    "fsspec",
    "genai_prices",
    "httpx2",
    "onnxruntime",
    "pydantic_ai",
    "scipy.fft",
    "scipy.ndimage",
    "scipy.optimize",
    "scipy.stats",
    "sklearn",
    "sqlalchemy.dialects.postgresql",
}


@pytest.mark.slow
def test_everyday_commands_import_nothing_heavy(tmp_path):
    write_inputs(tmp_path, 40)
    environment = os.environ | {"SECONDEAR_WORKSPACE": str(tmp_path / "space")}
    for words in SET_UP_COMMANDS:
        assert fresh_command(*words, cwd=tmp_path, env=environment).returncode == 0

    # People copy this one file, so nothing may be left behind in SQLite's log.
    copy = shutil.copy(tmp_path / "space/secondear.db", tmp_path / "copy.db")
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("SELECT count(*) FROM conversations").fetchone() == (40,)
    assert not (tmp_path / "space/secondear.db-wal").exists()

    for words in EVERYDAY_COMMANDS:
        done = fresh_command(*words, cwd=tmp_path, env=environment | {"PYTHONPROFILEIMPORTTIME": "1"})
        assert done.returncode == 0, done.stdout
        imported = set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))
        assert "sqlalchemy" in imported
        loaded = {heavy for heavy in HEAVY for name in imported if f"{name}.".startswith(f"{heavy}.")}
        if words[0] == "run":  # which reads no table
            loaded |= imported & {"polars", "loky"}
        assert not loaded, f"`{words[0]}` imports {loaded}. Import them inside the functions that need them."


@pytest.mark.parametrize("count", [0, 1, 200])
def test_midranks_agree_with_scipy(count):
    values = np.random.default_rng(0).integers(0, 20, count) / 3
    assert np.array_equal(midranks(values), rankdata(values))
