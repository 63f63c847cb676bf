"""Each line of a file, written and flushed to the disk before the next."""

import os
import sys
from pathlib import Path

with Path(sys.argv[1]).open("rb") as lines, Path("flushed").open("wb", buffering=0) as file:
    for line in lines:
        file.write(line)
        os.fsync(file.fileno())
