"""Fetching models from the Hugging Face hub. Every download is announced, and is made only once."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from secondear.records.errors import InputError

Model = TypeVar("Model", covariant=True)

log = logging.getLogger(__name__)


class Loader(Protocol[Model]):
    def __call__(self, *, local_files_only: bool) -> Model:
        """Raises OSError or ValueError if it may not download, and the model is not on this machine."""


def fetch_model(
    load: Loader[Model],
    *,
    notice: str,
    failure: str,
    advice: str,
    errors: tuple[type[Exception], ...] = (Exception,),  # the hub's client raises many kinds
    check: Callable[[], None] = lambda: None,
) -> Model:
    """Loads a model from this machine, or else logs `notice` and downloads it.

    A download that raises one of `errors` becomes an InputError that reads "failure (cause); advice".
    `check` runs first, and may raise InputError to refuse the download.
    """
    if (model := _load_cached(load)) is not None:
        return model
    try:
        check()
        log.warning("%s", notice)
        return load(local_files_only=False)
    except InputError:
        raise
    except errors as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{failure} ({cause}); {advice}") from error


def fetch_files(repository: str, files: Sequence[str], what: str, option: str) -> list[Path]:
    """Returns the local paths of some of a repository's files, and downloads them if need be."""
    return fetch_model(
        partial(_hub_files, repository, files),
        notice=f"Downloading the {what} from huggingface.co, once. None of your data is sent.",
        failure=f"The {what} could not be downloaded",
        advice=f"check the name and the network, or give its place on this machine with {option}",
    )


def cached_files(repository: str, files: Sequence[str]) -> list[Path] | None:
    """Returns the local paths of the files, or None if they have not been downloaded."""
    return _load_cached(partial(_hub_files, repository, files))


def is_downloaded(repository: str, files: Sequence[str]) -> bool:
    """Looks only at the disk. The hub's other functions may go online even for a local file."""
    disable_hub_telemetry()
    from huggingface_hub import try_to_load_from_cache

    return all(isinstance(try_to_load_from_cache(repository, file), str) for file in files)


def disable_hub_telemetry() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, when the hub's client is imported


def _load_cached(load: Loader[Model]) -> Model | None:
    disable_hub_telemetry()
    try:
        return load(local_files_only=True)
    except (OSError, ValueError):
        return None


def _hub_files(repository: str, files: Sequence[str], *, local_files_only: bool) -> list[Path]:
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(repository, file, local_files_only=local_files_only)) for file in files]
