"""Settings for the whole process that make a command start and end sooner. The Python API sets none."""

import atexit
import gc
import os

# Python's default is 700. Imports make about half a million objects, of which hardly any are garbage.
_OBJECTS_BEFORE_FIRST_COLLECTION = 700_000
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def tune_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, on cores the workers need
    gc.set_threshold(_OBJECTS_BEFORE_FIRST_COLLECTION)
    gc.callbacks.append(_collect_more_often)
    # Python would search every module for garbage as it exits, which takes a quarter of a short command.
    # So whatever must be closed needs a `with` block or `weakref.finalize`, and not just a destructor.
    atexit.register(gc.freeze)


def _collect_more_often(phase: str, _details: dict[str, int]) -> None:
    if phase == "stop":
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.callbacks.remove(_collect_more_often)
