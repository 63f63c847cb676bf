"""The server's own workers. They are processes, so that a crash or a long recording holds up no request."""

import logging
import os
import subprocess
import sys
import time

from secondear.features.monitor.status import queue_depth
from secondear.records.errors import StoreUnavailable
from secondear.web.batch_writer import BatchWriter

_EVERY_S = 0.3
_RESTART_S = 5

log = logging.getLogger(__name__)


def supervise(batch_writer: BatchWriter, count: int) -> None:
    """Keeps `count` workers running.

    They start with the first live conversation, and end with this process.
    """
    space = batch_writer.intake.space
    running: dict[subprocess.Popen[bytes], float] = {}  # each with the time of its start
    command = [sys.executable, "-m", "secondear", "worker", "--workspace", str(space.folder)]
    command += ["--public-url", space.settings.server.public_url, "--parent", str(os.getpid())]
    while True:
        started_s = time.monotonic()
        try:
            depth = queue_depth(space)
        except StoreUnavailable:
            depth = None
        batch_writer.is_backed_up = (depth or 0) >= space.settings.monitor.most_queued
        for process, since_s in list(running.items()):
            if process.poll() is not None and time.monotonic() > since_s + _RESTART_S:
                log.warning("A worker ended with %d, and is started again.", process.returncode)
                del running[process]
        while depth is not None and len(running) < count:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            running[process] = started_s
        # Counting a long queue is slow, so it gets at most a twentieth of the time.
        time.sleep(max(_EVERY_S, 20 * (time.monotonic() - started_s)))
