"""Loading small ONNX networks directly, without their packages' slow wrappers."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any


@cache
def network(package: str, path: str) -> Any:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is not installed")
    return network_in(Path(spec.origin).parent / path, threads=1)  # each worker has one core


def network_in(file: Path, threads: int) -> Any:
    """Loads an ONNX file. With 0 threads, it uses one for each core."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
