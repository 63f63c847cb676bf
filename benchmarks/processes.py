"""The time and memory of a command and all its children, as a row of a table."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

SECONDEAR = str(Path(sys.executable).with_name("secondear"))
PEER_SCRIPTS = Path(__file__).with_name("peers")
PEERS = Path(os.environ.get("SECONDEAR_PEERS", Path.home() / ".cache/secondear-peers"))
PEER_LIMIT_S = 300
HEADER = "| Job | By | Wall | CPU | Peak, all processes | Peak, the first | |\n|---|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float  # of all its processes together
    own_peak_mb: float
    was_stopped: bool = False

    def show(self, job: str, by: str, note: str = "") -> None:
        wall, cpu = (f"{s:.1f} s" if s < 20 else f"{s:.0f} s" for s in (self.wall_s, self.cpu_s))
        if self.was_stopped:
            wall, cpu, note = f"over {wall}", "", "Stopped"
        memory = f"{self.peak_mb:,.0f} MB | {self.own_peak_mb:,.0f} MB"
        print(f"| {job} | {by} | {wall} | {cpu} | {memory} | {note} |", flush=True)


class Meter:
    """Samples a running process. The kernel's own peak is no use: a child inherits its parent's."""

    def __init__(self, pid: int) -> None:
        self.process, self.started_s = psutil.Process(pid), time.perf_counter()
        self._cpu_s: dict[int, float] = {}
        self._peak = self._own_peak = 0
        self._done = threading.Event()
        threading.Thread(target=self._sample, daemon=True).start()

    def stop(self, cpu_s: float | None = None, was_stopped: bool = False) -> Cost:
        self._done.set()
        cpu_s = sum(self._cpu_s.values()) if cpu_s is None else cpu_s
        wall_s = time.perf_counter() - self.started_s
        return Cost(wall_s, cpu_s, self._peak / 1e6, self._own_peak / 1e6, was_stopped)

    def _sample(self) -> None:
        while not self._done.wait(0.05 if time.perf_counter() < self.started_s + 3 else 0.25):
            with suppress(psutil.Error):
                family = [self.process, *self.process.children(recursive=True)]
                sizes = [one.memory_info().rss for one in family]
                self._peak, self._own_peak = max(self._peak, sum(sizes)), max(self._own_peak, sizes[0])
                self._cpu_s |= {one.pid: sum(one.cpu_times()[:2]) for one in family}


def cost_of(*command: object, cwd: Path, env: dict[str, str] | None = None, limit_s: float = 3600) -> Cost:
    with TemporaryFile() as errors:
        options = {"cwd": cwd, "env": os.environ | (env or {}), "stdout": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(str, command)), stderr=errors, **options)
        meter, limit = Meter(process.pid), threading.Timer(limit_s, process.kill)
        limit.start()
        _, status, usage = os.wait4(process.pid, 0)
        limit.cancel()
        cost = meter.stop(usage.ru_utime + usage.ru_stime, time.perf_counter() >= meter.started_s + limit_s)
        if status and not cost.was_stopped:
            errors.seek(0)
            raise RuntimeError(f"{command} failed:\n{errors.read().decode()}")
    return cost


def peer(program: str, *words: object, **options: object) -> Cost:
    """One of the programs in the peers' own environment."""
    return cost_of(PEERS / "bin" / program, *words, limit_s=PEER_LIMIT_S, **options)


def baseline(script: str, *words: object, **options: object) -> Cost:
    """A script that needs only what secondear does."""
    return cost_of(sys.executable, PEER_SCRIPTS / script, *words, limit_s=PEER_LIMIT_S, **options)
