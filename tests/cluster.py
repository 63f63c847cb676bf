"""A real Dask scheduler and workers, and a real S3 server, all on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.server import eventually, free_port

MODELS = Path(os.environ.get("SECONDEAR_TEST_MODELS", Path.home() / ".cache/secondear-test-models"))
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@contextmanager
def s3_server(folder):
    """Each folder in it is a bucket. Gives the environment that reaches it, and nothing else."""
    port = free_port()
    words = ["serve", "s3", folder, f"--addr=127.0.0.1:{port}", "--auth-key=key,secret", "--config="]
    with subprocess.Popen([MODELS / "rclone/bin/rclone", *words, "--dir-cache-time=1h"], **_QUIET) as server:
        try:
            eventually(lambda: is_listening(port))
            yield {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ACCESS_KEY_ID": "key",
                "AWS_SECRET_ACCESS_KEY": "secret",
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
        finally:
            server.kill()


class Cluster:
    def __init__(self, environment=None, workers=2):
        self._environment = os.environ | (environment or {}) | {"OMP_NUM_THREADS": "1"}
        self.address = f"tcp://127.0.0.1:{(port := free_port())}"
        self.scheduler = self._start("scheduler", f"--port={port}")
        self.workers = [self.add_worker() for _ in range(workers)]
        eventually(lambda: is_listening(port))
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)

    def add_worker(self, threads=1, **environment):
        return self._start("worker", self.address, f"--nthreads={threads}", "--no-nanny", **environment)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()

    def _start(self, *words, **environment):
        local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *local]
        return subprocess.Popen(command, env=self._environment | environment, **_QUIET)
