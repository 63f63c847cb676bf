"""Set latencies against measured ones, in real time. Run with `python -m benchmarks.calls [VOICE]`."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

import secondear
from tests.cluster import MODELS

LATENCIES_S = (0.3, 0.6, 1.0, 1.5, 2.0)


@contextmanager
def example_agent(*options: str) -> Iterator[str]:
    words = [sys.executable, "-m", "secondear", "example-agent", "--port", "0", *options]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(word for line in process.stdout for word in line.split() if "127.0.0.1" in word)
        finally:
            process.kill()


def report(url: str, voices: list[str], tasks: int, concurrency: int) -> None:
    option = ";" if url.startswith("sip:") else "/?"
    with tempfile.TemporaryDirectory() as folder:
        result = secondear.simulate(
            agent=[f"{latency}={url}{option}latency={latency}" for latency in LATENCIES_S],
            tasks=tasks,
            calls=secondear.CallOptions(voice=voices, event=["none"]),
            judge="none",
            concurrency=concurrency,
            workspace=folder,
        )
        calls = list(result.conversations)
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
        f"within 40 ms; median error {np.median(errors_ms):+.0f} ms, largest {abs(errors_ms).max():.0f} ms; "
        f"{sum('clock_lag_s' in one.conversation.attributes for one in calls)} calls fell behind"
    )


if __name__ == "__main__":
    voices = sys.argv[1:] or sorted(map(str, (MODELS / "piper").glob("**/*.onnx")))[:1]
    with example_agent(*(word for voice in voices for word in ("--voice", voice))) as url:
        report(url, voices, tasks=1, concurrency=2)
        report(url, voices, tasks=8, concurrency=20)
