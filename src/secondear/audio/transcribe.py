"""Each speaker's words, with their times, from Whisper."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import soxr

from secondear.audio.model_files import fetch_model
from secondear.audio.recording import Recording, Window
from secondear.audio.spans import Span, joined
from secondear.audio.stream import Samples
from secondear.audio.utterance import Utterance
from secondear.records.conversation import Conversation, Role, Transcription, Turn, Word
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Moment
from secondear.records.uri import content_hash
from secondear.records.verdict import base_language

RATE_HZ = 16000
_BATCH_S = 28  # Whisper hears 30 s at a time, and costs the same for less
_MARGIN_S = 0.2
_TURN_PAUSE_S = 0.8
_NEEDED_FILES = ("model.bin", "tokenizer.json")  # without the second, faster-whisper goes online
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True, kw_only=True)
class Transcriber:
    folder: str
    fingerprint: str

    @classmethod
    def load(cls, name: str) -> Self:
        """`name` is a folder in CTranslate2's format, a size such as "small", or a hub name."""
        folder = Path(name) if Path(name).is_dir() else _download(name)
        _require_converted(name, [file.name for file in folder.iterdir() if file.is_file()])
        return cls(
            folder=str(folder.resolve()), fingerprint=fingerprint(content_hash(str(folder / "model.bin")))
        )

    def words_in(self, sound: Utterance, language: str | None = None) -> str:
        model = _model(self.folder)
        segments, _ = model.transcribe(
            sound.at(RATE_HZ).samples,
            language=language,
            condition_on_previous_text=False,
            temperature=0,
            beam_size=1,
            without_timestamps=True,
        )
        return "".join(segment.text for segment in segments).strip()

    def words_in_window(self, samples: Samples, language: str | None) -> list[Word]:
        """Hears up to 30 s in a single pass. Each word keeps the space before it."""
        model = _model(self.folder)
        stated = base_language(language or "")
        is_known = stated in model.supported_languages
        segments, _ = model.transcribe(
            samples,
            # With no language the sound would be encoded twice; `multilingual` detects it on the way.
            language=stated if is_known else "en",
            multilingual=not is_known and len(model.supported_languages) > 1,
            condition_on_previous_text=False,
            temperature=0,
            beam_size=1,
            without_timestamps=True,
            word_timestamps=True,
        )
        segment = next(iter(segments), None)  # asking for another would encode the silent end again
        return [Word(text=w.word, start_s=w.start, end_s=w.end) for w in segment.words] if segment else []

    def transcribe(self, call: Conversation, recording: Recording, speech: Sequence[Moment]) -> Transcription:
        model = _model(self.folder)
        stated = base_language(call.language or "")
        language = stated if stated in model.supported_languages else None
        turns: list[Turn] = []
        words_by_language: Counter[str] = Counter()
        for window in recording.windows():
            for role in dict.fromkeys(moment.role for moment in speech):
                spans = joined([m.span_s for m in speech if m.role == role], _TURN_PAUSE_S)
                for batch in _batches(spans, window):
                    batch_turns, batch_language = _transcribe(model, window, role, batch, language)
                    turns += batch_turns
                    words_by_language[batch_language] += sum(len(turn.words) for turn in batch_turns)
        return Transcription(
            turns=tuple(sorted(turns, key=lambda turn: turn.start_s or 0)),
            language=words_by_language.most_common(1)[0][0] if turns else None,
            model=self.fingerprint,
            recording_hash=call.recording_hash,
        )


def _batches(spans: Sequence[Span], window: Window) -> Iterator[list[Span]]:
    batch: list[Span] = []
    for start_s, end_s in spans:
        start_s, end_s = max(start_s - _MARGIN_S, window.start_s), min(end_s + _MARGIN_S, window.end_s)
        if end_s - start_s <= _MARGIN_S:
            continue
        if batch and sum(b - a for a, b in batch) + end_s - start_s > _BATCH_S:
            yield batch
            batch = []
        batch.append((start_s, end_s))
    if batch:
        yield batch


def _transcribe(
    model: Any, window: Window, role: Role | None, spans: list[Span], language: str | None
) -> tuple[list[Turn], str]:
    """Only speech is passed on, since Whisper invents words for silence. Times are mapped back."""
    lane = window.lane(role if role in window.lanes else None)
    parts = [window.cut(lane, *span) for span in spans]
    segments, info = model.transcribe(
        soxr.resample(np.concatenate(parts), window.rate_hz, RATE_HZ),
        language=language,
        word_timestamps=True,
        condition_on_previous_text=False,
        temperature=0,
    )
    starts_s = np.cumsum([0] + [len(part) / window.rate_hz for part in parts[:-1]])
    words: list[list[Any]] = [[] for _ in spans]
    for word in (word for segment in segments for word in segment.words):
        # Whisper stretches a word back over the pause before it, so its end is the surer time.
        words[int(np.searchsorted(starts_s, max(word.start, word.end - 0.1), "right")) - 1].append(word)
    turns = []
    for span, offset_s, span_words in zip(spans, starts_s, words, strict=True):
        times = (
            np.clip(np.array([(w.start, w.end) for w in span_words]) + span[0] - offset_s, *span)
            .round(2)
            .tolist()
        )
        timed = tuple(
            Word(text=w.word.strip(), start_s=a, end_s=b) for w, (a, b) in zip(span_words, times, strict=True)
        )
        if timed:
            text = "".join(word.word for word in span_words).strip()
            turns.append(Turn(role=role, text=text, start_s=times[0][0], end_s=times[-1][1], words=timed))
    return turns, info.language


def _faster_whisper() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import faster_whisper

    return faster_whisper


@cache
def _model(folder: str) -> Any:
    return _faster_whisper().WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=1)


def _download(name: str) -> Path:
    faster_whisper = _faster_whisper()
    if name not in faster_whisper.available_models() and not _HUB_NAME.fullmatch(name):
        raise InputError(f'--transcribe-model "{name}" is no folder, Whisper size or hub name')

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
