"""Small networks, from inside installed packages or from the hub, run without their slow wrappers."""

import logging
import os
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from secondear.records.errors import InputError

log = logging.getLogger(__name__)


@cache
def network(package: str, path: str) -> Any:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is not installed")
    return network_in(Path(spec.origin).parent / path, threads=1)  # each worker has one core


def network_in(file: Path, threads: int) -> Any:
    """With 0 threads it takes one for each core."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])


def already_fetched(repository: str, files: Sequence[str]) -> list[Path] | None:
    try:
        return _from_the_hub(repository, files, here_only=True)
    except (OSError, ValueError):
        return None


def fetched(repository: str, files: Sequence[str], what: str, option: str) -> list[Path]:
    """A download is announced, and made once."""
    if found := already_fetched(repository, files):
        return found
    log.warning("Downloading the %s from huggingface.co, once. None of your data is sent.", what)
    try:
        return _from_the_hub(repository, files, here_only=False)
    except Exception as error:  # the hub's client raises many kinds
        raise InputError(
            f"The {what} could not be downloaded ({str(error).splitlines()[0]}); check the name and the "
            f"network, or give its place on this machine with {option}"
        ) from error


def _from_the_hub(repository: str, files: Sequence[str], here_only: bool) -> list[Path]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(repository, file, local_files_only=here_only)) for file in files]
