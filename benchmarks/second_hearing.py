"""The CPU of listening again to the turns that hold a value, beside that of a full transcript.

`python -m benchmarks.second_hearing [MODEL [LANGUAGE]]`. The calls are Harper Valley's, and people's timed
transcripts stand in for a platform's. Decoding, finding the speech and loading the model are left out.
"""

import sys
from dataclasses import replace
from time import process_time

from benchmarks import corpus
from secondear.audio.recording import Recording
from secondear.audio.transcribe import Transcriber
from secondear.audio.turn_speech import speech_by_turn
from secondear.audio.utterance import Utterance
from secondear.pipeline.second_hearing import listen_again
from secondear.records.conversation import Conversation, Track, Turn
from secondear.records.score import Moment


def main() -> None:
    transcriber = Transcriber.load(sys.argv[1] if len(sys.argv) > 1 else "small")
    segments = list(corpus.rows(corpus.DATA / "harper-valley/segments.csv"))
    paths = sorted(corpus.DATA.glob("harper-valley/calls/*.wav"))
    transcriber.words_in(Utterance.decoded(paths[0].read_bytes()), "en")  # loads the model
    print("| Call | Turns | Heard again | Full, CPU s | Again, CPU s | Share |\n|---|---|---|---|---|---|")
    totals = [0.0, 0.0]
    for path in paths:
        call = _call(str(path), [row for row in segments if row["call"] == path.stem])
        call = replace(call, language=sys.argv[2] if len(sys.argv) > 2 else None)
        recording = Recording(call.tracks)
        list(recording.windows())
        speech = [Moment(kind="speech", role=t.role, start_s=t.start_s, end_s=t.end_s) for t in call.turns]
        began_s = process_time()
        transcriber.transcribe(call, recording, speech)
        full_s = process_time() - began_s
        heard = listen_again(transcriber, call, recording, speech_by_turn(call.turns, speech) or {})
        again_s = process_time() - began_s - full_s
        totals = [totals[0] + full_s, totals[1] + again_s]
        print(f"| {path.stem} | {len(call.turns)} | {len(heard.turns)} | {_costs(full_s, again_s)}")
    print(f"| All | | | {_costs(*totals)}")


def _costs(full_s: float, again_s: float) -> str:
    return f"{full_s:.1f} | {again_s:.1f} | {again_s / full_s:.0%} |"


def _call(path: str, segments: list[dict[str, str]]) -> Conversation:
    turns = tuple(
        Turn(role=row["role"], text=row["text"], start_s=float(row["start_s"]), end_s=float(row["end_s"]))
        for row in sorted(segments, key=lambda row: float(row["start_s"]))
        if row["has_words"] == "1"
    )
    tracks = tuple(Track(uri=path, channel=channel, role=role) for role, channel in corpus.CHANNELS.items())
    return Conversation(id=path, source=path, turns=turns, tracks=tracks)


if __name__ == "__main__":
    main()
