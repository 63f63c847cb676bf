"""Set latencies against measured ones, in real time. Run with `python -m benchmarks.calls [VOICE]`."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import secondear
from tests.cluster import MODELS
from tests.other_python import simulated_by

LATENCIES_S = (0.3, 0.6, 1.0, 1.5, 2.0)
_TASK = """
[[tasks]]
id = "cancel-{}"
goal = "Cancel order 4102."
script = ["Please cancel my order.", "It is the one from Monday.", "I have no use for it."]
expect.orders.4102.status = "cancelled"
"""


@contextmanager
def example_agent(*options: str) -> Iterator[str]:
    words = [sys.executable, "-m", "secondear", "example-agent", "--port", "0", *options]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(word for line in process.stdout for word in line.split() if "127.0.0.1" in word)
        finally:
            process.kill()


def report(url: str, voices: list[str], tasks: int, concurrency: int, query: str = "") -> None:
    option = ";" if url.startswith("sip:") else f"/?{query}"
    with tempfile.TemporaryDirectory() as folder:
        result = secondear.simulate(
            agent=[f"{latency}={url}{option}latency={latency}" for latency in LATENCIES_S],
            tasks=tasks,
            calls=secondear.CallOptions(voice=voices, event=["none"]),
            judge="none",
            concurrency=concurrency,
            workspace=folder,
        )
        summarise(list(result.conversations), concurrency)


def report_livekit(voices: list[str]) -> None:
    """Ten sessions of the real library at once, whose stand-in voices keep the set latencies."""
    with tempfile.TemporaryDirectory() as folder:
        bots, suite = Path(folder, "bots.py"), Path(folder, "suite.toml")
        makers = [f"def bot{n}(): return timed({latency})" for n, latency in enumerate(LATENCIES_S)]
        bots.write_text("\n".join(["from tests.features.simulation.livekit_bot import timed", *makers]))
        suite.write_text(_TASK.format(1) + _TASK.format(2))
        calls = simulated_by(
            MODELS / "livekit/bin/python",
            agent=[f"{latency}=livekit:{bots}:bot{n}" for n, latency in enumerate(LATENCIES_S)],
            suite=suite,
            calls=secondear.CallOptions(voice=voices, event=["none"]),
            judge="none",
            concurrency=10,
            workspace=folder,
        )
    summarise(calls, concurrency=10)


def summarise(calls: list, concurrency: int) -> None:
    errors_ms = np.array(
        [
            round(1000 * (moment.duration_s - float(one.conversation.agent)))
            for one in calls
            for moment in one.moments
            if moment.kind == "response_gap"
        ]
    )
    print(
        f"{len(calls)} calls, {concurrency} at once: {(abs(errors_ms) <= 40).sum()} of {len(errors_ms)} gaps "
        f"within 40 ms, {(abs(errors_ms) <= 60).sum()} within 60 ms; "
        f"median error {np.median(errors_ms):+.0f} ms, largest {abs(errors_ms).max():.0f} ms; "
        f"{sum('clock_lag_s' in one.conversation.attributes for one in calls)} calls fell behind"
    )


if __name__ == "__main__":
    voices = sys.argv[1:] or sorted(map(str, (MODELS / "piper").glob("**/*.onnx")))[:1]
    with example_agent(*(word for voice in voices for word in ("--voice", voice))) as url:
        report(url, voices, tasks=1, concurrency=2)
        report(url, voices, tasks=8, concurrency=20)
        for rate_hz in (8000, 16000):
            report(url.replace("twilio+", "pcm+"), voices, tasks=2, concurrency=10, query=f"rate={rate_hz}&")
    report_livekit(voices)
