"""The command line in a process of its own, forked from one that has done the imports.

Starting Python afresh for each would add minutes to the tests. `test_run_command.py` does that.
"""

import gc
import multiprocessing
import os
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_PARTS = (
    "cli",
    "web.server",
    "features.demo.demo",
    "pipeline.panel",
    "features.monitor.worker",
    "features.run.views.terminal",
)
_LIBRARIES = (
    "alembic.command",
    "av",
    "psycopg",
    "rich.progress",
    "scipy.signal",
    "uvicorn.protocols.http.auto",
)
_CONTEXT.set_forkserver_preload([*_LIBRARIES, *(f"secondear.{part}" for part in _PARTS)])


def fork(words, stdout, stderr=None, fresh=False, **environment):
    """`stdout` and `stderr` are paths. A `fresh` process shares no memory, as a benchmark needs."""
    words, given = ["secondear", *map(str, words)], os.environ | environment
    context = multiprocessing.get_context("spawn") if fresh else _CONTEXT
    (process := context.Process(target=_main, args=(words, stdout, stderr, given))).start()
    return process


def _main(words, stdout, stderr, environment):
    from secondear.cli import main

    gc.freeze()  # a scan of the inherited objects would copy all their pages
    os.environ.clear()
    os.environ.update(environment)
    for number, path in ((1, stdout), (2, stderr)):
        if path:
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    sys.stdout.reconfigure(line_buffering=True)
    sys.argv = words
    main()
