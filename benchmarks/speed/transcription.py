"""`run --transcribe` on real calls with the default model, beside faster-whisper alone.

`python -m benchmarks.speed.transcription [SIZE]` compares the two call by call in one process, on one
thread, with their word errors. Both decode the file and find its speech. Loading the model is left out.
"""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from time import process_time

import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks import corpus
from benchmarks.processes import SECONDEAR, baseline, cost_of
from benchmarks.speed.recordings import write_batch
from secondear.audio import whisper
from secondear.audio.hearing import HearingOptions, hear
from secondear.audio.recording import Recording
from secondear.audio.transcribe import Transcriber
from secondear.records.conversation import Conversation, Track, Word
from tests.cluster import MODELS


def converted(size: str) -> Path:
    if not (folder := MODELS / f"whisper-{size}").is_dir():
        options = ["--quantization=int8", "--copy_files=tokenizer.json", f"--output_dir={folder}"]
        converter = MODELS / "torch/bin/ct2-transformers-converter"
        subprocess.run(
            [converter, f"--model=openai/whisper-{size}", *options], check=True, capture_output=True
        )
    return folder


def measure(times: int, folder: Path) -> None:
    audio_s, model = write_batch(folder / "calls", times / 60), converted("small")
    job = f"{audio_s / 60:.0f} min transcribed"
    for by, cost in {
        "`run --transcribe`": cost_of(
            SECONDEAR, "run", "calls", "--judge=none", "--transcribe", "--transcribe-model", model, cwd=folder
        ),
        "faster-whisper alone": baseline("whisper.py", model, "calls", cwd=folder),
    }.items():
        cost.show(job, by, f"{audio_s / cost.cpu_s:.1f} s of audio a CPU second")


def our_words(transcriber: Transcriber, path: Path) -> dict[str, list[Word]]:
    tracks = tuple(Track(uri=str(path), channel=n, role=role) for role, n in corpus.CHANNELS.items())
    recording = Recording(tracks)
    speech = hear(recording, HearingOptions()).speech
    call = Conversation(id=path.stem, source=str(path), tracks=tracks)
    turns = transcriber.transcribe(call, recording, speech).turns
    return {role: [w for turn in turns if turn.role == role for w in turn.words] for role in corpus.CHANNELS}


def peer_words(transcriber: Transcriber, path: Path) -> dict[str, list[Word]]:
    model = whisper._model(transcriber.recogniser.folder)
    from faster_whisper import decode_audio

    channels = decode_audio(str(path), split_stereo=True)
    return {
        role: [
            Word(text=word.word, start_s=word.start, end_s=word.end)
            for segment in model.transcribe(channels[number], vad_filter=True, word_timestamps=True)[0]
            for word in segment.words
        ]
        for role, number in corpus.CHANNELS.items()
    }


def counts(heard: dict[str, list[Word]], segments: Sequence[dict[str, str]]) -> np.ndarray:
    """Errors, words said, words timed within 0.3 s of their speaker's speech, and words heard."""
    total = np.zeros(4)
    for role, words in heard.items():
        rows = sorted((row for row in segments if row["role"] == role), key=lambda row: float(row["start_s"]))
        said = _plain(" ".join(row["text"] for row in rows))
        spans = [(float(row["start_s"]) - 0.3, float(row["end_s"]) + 0.3) for row in rows]
        placed = sum(any(a <= (word.start_s + word.end_s) / 2 <= b for a, b in spans) for word in words)
        errors = Levenshtein.distance(said, _plain(" ".join(word.text for word in words)))
        total += (errors, len(said), placed, len(words))
    return total


def _plain(text: str) -> list[str]:
    return re.findall(r"[a-z0-9']+", re.sub(r"\[.*?\]|<.*?>", "", text.lower()))


def main() -> None:
    transcriber = Transcriber.load(str(converted(sys.argv[1] if len(sys.argv) > 1 else "tiny")))
    whisper._model(transcriber.recogniser.folder)
    segments = list(corpus.rows(corpus.DATA / "harper-valley/segments.csv"))
    print("| Call | By | CPU s | Word errors | Words in place |\n|---|---|---|---|---|")
    for path in sorted(corpus.DATA.glob("harper-valley/calls/*.wav")):
        for by, words_of in {"secondear": our_words, "faster-whisper": peer_words}.items():
            began_s = process_time()
            heard = words_of(transcriber, path)
            cpu_s = process_time() - began_s
            errors, said, placed, words = counts(heard, [row for row in segments if row["call"] == path.stem])
            print(f"| {path.stem} | {by} | {cpu_s:.2f} | {errors:g} of {said:g} | {placed:g} of {words:g} |")


if __name__ == "__main__":
    main()
