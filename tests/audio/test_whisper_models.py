from types import SimpleNamespace

import pytest

from secondear import InputError
from secondear.audio.transcribe import Transcriber


class NotCached(FileNotFoundError, ValueError):
    """As huggingface-hub 0.x raises it."""


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    """A hub where only Systran's models are converted. Returns the list of what was downloaded."""
    downloaded = []

    def model_info(name):
        weights = "model.bin" if name.startswith("Systran/") else "model.safetensors"
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=f) for f in (weights, "tokenizer.json")])

    def snapshot_download(name, local_files_only, **_):
        if local_files_only:
            raise NotCached
        downloaded.append(name)
        for file in ("model.bin", "tokenizer.json"):
            (tmp_path / file).write_text(name)
        return str(tmp_path)

    monkeypatch.setattr("huggingface_hub.model_info", model_info)
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    return downloaded


def test_an_unconverted_model_is_refused_before_any_download(downloads, caplog):
    with pytest.raises(InputError, match="ct2-transformers-converter --model openai/whisper-tiny") as refusal:
        Transcriber.load("openai/whisper-tiny")
    assert "--transcribe-model tiny" in str(refusal.value)
    with pytest.raises(InputError, match="no folder, Whisper size or hub name"):
        Transcriber.load("./models/missing")
    assert (downloads, caplog.text) == ([], "")


@pytest.mark.parametrize("name", ["tiny", "Systran/faster-whisper-tiny"])
def test_a_converted_model_is_announced_and_downloaded(downloads, caplog, name):
    Transcriber.load(name)
    assert (downloads, "Downloading" in caplog.text) == (["Systran/faster-whisper-tiny"], True)
