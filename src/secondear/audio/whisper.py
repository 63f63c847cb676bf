"""Whisper on this machine: finding the model, and hearing one window with a single pass of its encoder."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from secondear.audio.clips import RATE_HZ, Passage
from secondear.audio.model_files import disable_hub_telemetry, fetch_model, is_downloaded
from secondear.audio.stream import Samples
from secondear.records.conversation import Word
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.uri import content_hash

_NEEDED_FILES = ("model.bin", "tokenizer.json")  # without the second, faster-whisper goes online
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_BEAMS = 3
_CAREFUL_BEAMS = 5
_UNHEARD_END_S = 3.0  # a window is all speech, so this much after the last word means Whisper stopped early
# These are Whisper's own thresholds and marks.
_LOOP_COMPRESSION = 2.4
_NO_SPEECH_PROBABILITY = 0.6
_UNSURE_LOG_PROBABILITY = -1.0
_OPENING_MARKS = "\"'“¿([{-"
_CLOSING_MARKS = "\"'.。,，!！?？:：”)]}、"  # noqa: RUF001


@dataclass(frozen=True)
class Whisper:
    folder: str

    @classmethod
    def load(cls, name: str) -> Self:
        """`name` is a folder in CTranslate2's format, a size such as "small", or a hub name."""
        folder = Path(name) if Path(name).is_dir() else _download(name)
        _require_converted(name, _files_in(folder))
        return cls(str(folder.resolve()))

    def fingerprint(self) -> str:
        return fingerprint(content_hash(str(Path(self.folder) / "model.bin")))

    def text_of(self, samples: Samples, language: str | None) -> str:
        model = _model(self.folder)
        is_known = language in model.supported_languages
        segments, _ = model.transcribe(
            samples,
            # With no language the sound would be encoded twice; `multilingual` detects it on the way.
            language=language if is_known else "en",
            multilingual=not is_known and len(model.supported_languages) > 1,
            condition_on_previous_text=False,
            temperature=0,
            beam_size=1,
            without_timestamps=True,
        )
        return "".join(segment.text for segment in segments).strip()

    def timed(self, samples: Samples, language: str | None) -> Passage:
        """Hears up to 30 s of speech. If Whisper stops early, it is given the rest again."""
        words, heard_language = _hear(_model(self.folder), samples, language)
        heard_s = words[-1].end_s if words else 0.0
        if heard_s >= 1 and len(samples) / RATE_HZ - heard_s > _UNHEARD_END_S:
            words += [
                Word(text=word.text, start_s=heard_s + word.start_s, end_s=heard_s + word.end_s)
                for word in self.timed(samples[round(heard_s * RATE_HZ) :], language).words
            ]
        return Passage("".join(word.text for word in words), words, heard_language)


def _hear(model: Any, samples: Samples, language: str | None) -> tuple[list[Word], str]:
    """The language, the words and their times all come from one encoding of the sound."""
    from faster_whisper.tokenizer import Tokenizer

    extractor = model.feature_extractor
    padded = np.pad(samples, (0, extractor.n_samples - len(samples)))
    encoded = model.encode(extractor(padded)[:, : extractor.nb_max_frames])
    if not model.model.is_multilingual:
        language = "en"
    elif language is None or language not in model.supported_languages:
        likeliest, _ = model.model.detect_language(encoded)[0][0]
        language = str(likeliest).strip("<|>")
    tokenizer = Tokenizer(model.hf_tokenizer, model.model.is_multilingual, "transcribe", language)
    tokens = _decode(model, tokenizer, encoded)
    if not tokens:
        return [], language
    segment: dict[str, Any] = {"seek": 0, "start": 0.0, "end": len(samples) / RATE_HZ, "tokens": tokens}
    frames = max(2, len(samples) // extractor.hop_length)
    model.add_word_timestamps([[segment]], tokenizer, encoded, frames, _OPENING_MARKS, _CLOSING_MARKS, 0.0)
    words = [Word(text=w["word"], start_s=float(w["start"]), end_s=float(w["end"])) for w in segment["words"]]
    return words, language


def _decode(model: Any, tokenizer: Any, encoded: Any) -> list[int]:
    """Returns the tokens of the text. A quick search that loops or finds nothing is redone with care."""
    from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens

    for is_quick in (True, False):
        [result] = model.model.generate(
            encoded,
            [model.get_prompt(tokenizer, [], without_timestamps=is_quick)],
            beam_size=_BEAMS if is_quick else _CAREFUL_BEAMS,
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
            return_scores=True,
            return_no_speech_prob=True,
        )
        if result.no_speech_prob > _NO_SPEECH_PROBABILITY and result.scores[0] < _UNSURE_LOG_PROBABILITY:
            return []
        tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
        if tokens and get_compression_ratio(tokenizer.decode(tokens)) <= _LOOP_COMPRESSION:
            break
    return tokens


def _faster_whisper() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    disable_hub_telemetry()
    import faster_whisper

    return faster_whisper


@cache
def _model(folder: str) -> Any:
    return _faster_whisper().WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=1)


def has_whisper_model(name: str) -> bool:
    """Whether the model is on this machine. Raises InputError if the name cannot be a model's."""
    if Path(name).is_dir():
        _require_converted(name, _files_in(Path(name)))
        return True
    repository = _faster_whisper().utils._MODELS.get(name, name)
    if not _HUB_NAME.fullmatch(repository):
        raise InputError(f'transcribe_model "{name}" is no folder, Whisper size or hub name')
    return is_downloaded(repository, _NEEDED_FILES)


def _download(name: str) -> Path:
    faster_whisper = _faster_whisper()
    if name not in faster_whisper.available_models() and not _HUB_NAME.fullmatch(name):
        raise InputError(
            f'--transcribe-model "{name}" is no folder, Whisper size or hub name, nor openai:MODEL'
        )

    def load(*, local_files_only: bool) -> Path:
        folder = Path(faster_whisper.download_model(name, local_files_only=local_files_only))
        if local_files_only and not all((folder / file).is_file() for file in _NEEDED_FILES):
            raise FileNotFoundError(folder)  # an earlier download was interrupted
        return folder

    return fetch_model(
        load,
        notice=f'Downloading the Whisper model "{name}" from huggingface.co, once. No audio is sent.',
        failure=f'The Whisper model "{name}" could not be downloaded',
        advice="check the name and the network, or give a folder with --transcribe-model",
        check=partial(_check_on_hub, name),
    )


def _check_on_hub(name: str) -> None:
    from huggingface_hub import model_info

    if _HUB_NAME.fullmatch(name):  # a size always stands for a converted model
        _require_converted(name, [file.rfilename for file in model_info(name).siblings or ()])


def _files_in(folder: Path) -> list[str]:
    return [file.name for file in folder.iterdir() if file.is_file()]


def _require_converted(name: str, files: Sequence[str]) -> None:
    missing = [file for file in _NEEDED_FILES if file not in files]
    if not missing:
        return
    size = name.removeprefix("openai/whisper-")
    if size == name or size not in _faster_whisper().available_models():
        size = "small"
    folder = shlex.quote(f"{Path(name).name or 'whisper'}-ct2")
    raise InputError(
        f'The model "{name}" has no {missing[0]}, so it is not a Whisper model in CTranslate2\'s format. Use '
        f"--transcribe-model {size}, or convert it and then use --transcribe-model {folder}:\n"
        "pip install transformers torch\n"
        f"ct2-transformers-converter --model {shlex.quote(name)} --output_dir {folder} "
        "--copy_files tokenizer.json preprocessor_config.json"
    )
