"""Set latencies against measured ones, over SIP. Run with `python -m benchmarks.sip_calls [VOICE]`."""

import os
import sys

from benchmarks.calls import example_agent, report
from tests.cluster import MODELS

if __name__ == "__main__":
    voices = sys.argv[1:2] or sorted(map(str, (MODELS / "piper").glob("**/*.onnx")))[:1]
    with example_agent("--sip", *(word for voice in voices for word in ("--voice", voice))) as address:
        report(address, voices, tasks=2, concurrency=10)
    print(f"Load average: {os.getloadavg()[0]:.1f}")
