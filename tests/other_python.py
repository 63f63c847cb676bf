"""Runs `simulate` under another environment's Python, for agents whose library has pins of its own."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import secondear

ROOT = Path(__file__).parents[1]


def simulated_by(python, **options):
    """Returns the scored conversations."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "exchange.pickle")
        file.write_bytes(pickle.dumps(options))
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        subprocess.run([python, "-m", "tests.other_python", file], check=True, env=environment)
        return pickle.loads(file.read_bytes())


if __name__ == "__main__":
    file = Path(sys.argv[1])
    result = secondear.simulate(**pickle.loads(file.read_bytes()))
    file.write_bytes(pickle.dumps(list(result.conversations)))
