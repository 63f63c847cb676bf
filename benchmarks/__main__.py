"""Runs every benchmark, or those named: `python -m benchmarks [speed|accuracy|NAME]...`"""

import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from benchmarks import speed
from benchmarks.corpus import DATA
from benchmarks.processes import HEADER, PEERS

SPEED = [module.name for module in iter_modules(speed.__path__)]
ACCURACY = [
    "timing",
    "screens",
    "whole_calls",
    "clarity",
    "verdicts",
    "gate",
    "corrected_gate",
    "cohorts",
    "problems",
    "patterns",
    "small_judges",
    "sound_judge",
    "step_down",
    "alerts",
    "calls",
    "sip_calls",
    "misheard",
    "claims",
    "second_hearing",
]


def main() -> None:
    groups = {"speed": SPEED, "accuracy": ACCURACY}
    names = [name for word in sys.argv[1:] or groups for name in groups.get(word, [word])]
    if unknown := set(names) - {*SPEED, *ACCURACY}:
        sys.exit(f"{', '.join(unknown)}: use speed, accuracy, {', '.join(SPEED + ACCURACY)}")
    if not (DATA.is_dir() and PEERS.is_dir()):
        sys.exit(
            'Set SECONDEAR_DATA as docs/benchmarks.md says, and use "make bench", which installs the peers.'
        )
    for name in names:
        print(f"\n## {name}\n", flush=True)
        if name in ACCURACY:
            subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
            continue
        print(HEADER)
        for times in (1, 10):
            with TemporaryDirectory() as folder:
                import_module(f"benchmarks.speed.{name}").measure(times, Path(folder))


if __name__ == "__main__":
    main()
