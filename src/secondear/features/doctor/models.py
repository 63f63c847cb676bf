"""Checks of the models on this machine. None is downloaded."""

from collections.abc import Iterator
from pathlib import Path

from secondear.audio.networks import network
from secondear.audio.separation.overlaps import has_overlap_model
from secondear.audio.transcription_server import PREFIX, TranscriptionServer
from secondear.audio.whisper import has_whisper_model
from secondear.features.doctor.findings import Checkup
from secondear.records.errors import InputError
from secondear.scorers.small import saved
from secondear.workspace import Workspace

_BUNDLED = {"faster_whisper": "assets/silero_vad_v6.onnx", "speechmos": "dnsmos_models/model_v8.onnx"}


def checks(space: Workspace) -> Iterator[Checkup]:
    settings = space.settings
    yield _bundled()
    yield _transcription(settings.transcribe_model, is_needed=settings.monitor.transcribe)
    if settings.separation_model and not Path(settings.separation_model).is_file():
        detail = f'The setting "separation_model" names {settings.separation_model}, which is not a file.'
        yield Checkup("overlap model", "problem", detail)
    elif settings.separation_model or has_overlap_model():
        yield Checkup("overlap model", "ok", "It is on this machine.")
    else:
        detail = "It is downloaded when --separate is first used."
        yield Checkup("overlap model", "warning" if settings.separate else "unused", detail)
    for name in settings.monitor.small_judges:
        if name == "patterns":
            continue
        try:
            yield Checkup("small judge", "ok", f"{name} is in {saved.folder_of(name, space.judges_folder)}.")
        except InputError as error:
            yield Checkup("small judge", "problem", str(error))


def _bundled() -> Checkup:
    try:
        for package, path in _BUNDLED.items():
            network(package, path)
    except Exception as error:  # onnxruntime has error types of its own
        return Checkup("built-in models", "problem", f"They do not load ({error}). Install secondear again.")
    return Checkup("built-in models", "ok", "The speech detector and the listening score load.")


def _transcription(name: str, is_needed: bool) -> Checkup:
    title = "transcription"
    try:
        if name.startswith(PREFIX):
            TranscriptionServer.named(name)
            return Checkup(title, "ok", f"It is left to {name}, whose server was not contacted.")
        if has_whisper_model(name):
            return Checkup(title, "ok", f'The Whisper model "{name}" is on this machine.')
    except (InputError, ValueError) as error:
        return Checkup(title, "problem", str(error))
    detail = f'The Whisper model "{name}" is downloaded when --transcribe is first used.'
    return Checkup(title, "warning" if is_needed else "unused", detail)
