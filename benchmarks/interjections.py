"""Barge-ins and backchannels told apart, by their words and by their sound alone.

Run with `python -m benchmarks.interjections`. The synthetic clips were not used for tuning.
"""

import json
import shutil
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from benchmarks import corpus
from benchmarks.agent_calls import RATE_HZ, synthesised
from benchmarks.timing import MATCH_WITHIN_S, measure, share_text

_AGENT_VOICE = "en_US-kristin-medium"
_CALLER_VOICES = ("en_US-john-medium", "en_GB-cori-high")
_AGENT_SAYS = (
    "Your parcel left our depot on Monday morning and is now with the local courier who will bring it to "
    "your door some time before six in the evening unless you would rather collect it from the shop yourself"
)
_SAID = {
    "backchannel": (
        *("Okay.", "Yeah.", "Right.", "I see.", "Sure.", "Got it.", "Yes, of course.", "Oh, that's great."),
        *("Alright, thanks.", "Sounds good to me."),
    ),
    "barge_in": (
        *(
            "Stop.",
            "Wait.",
            "No, no.",
            "Hang on a second.",
            "That is the wrong address.",
            "Sorry, which day?",
        ),
        *(
            "Can I speak to a person?",
            "I never ordered that.",
            "Actually, I have moved.",
            "Cancel it, please.",
        ),
    ),
}
_ONSET_S = 3.0
# An agent that does the right thing three times in four.
_STOPS = {"backchannel": (False, False, False, True), "barge_in": (True, True, True, False)}


def write_synthetic(folder: Path, with_words: bool) -> list[dict[str, str]]:
    events = []
    for kind, texts in _SAID.items():
        for text, voice, stops in product(texts, _CALLER_VOICES, _STOPS[kind]):
            name = f"{len(events):03}"
            agent = synthesised(_AGENT_VOICE, _AGENT_SAYS).copy()
            caller = synthesised(voice, text)
            if stops:
                agent[round((_ONSET_S + 0.5 + 0.1 * (len(events) % 4)) * RATE_HZ) :] = 0
            samples = np.zeros((len(agent), 2))
            samples[:, 1] = agent
            samples[round(_ONSET_S * RATE_HZ) :][: len(caller), 0] = caller
            soundfile.write(folder / f"{name}.wav", samples / 2, RATE_HZ)
            if with_words:
                write_words(folder / f"{name}.json", text, _ONSET_S, len(caller) / RATE_HZ)
            events.append({"call": name, "onset_s": str(_ONSET_S), "kind": kind})
    return events


def write_ami(folder: Path, with_words: bool) -> list[dict[str, str]]:
    events = corpus.rows(corpus.DATA / "ami/events.csv")
    for event in events:
        shutil.copy(corpus.DATA / f"ami/calls/{event['call']}.wav", folder)
        if with_words:
            length_s = 0.3 * len(event["words"].split())
            write_words(folder / f"{event['call']}.json", event["words"], float(event["onset_s"]), length_s)
    return events


def write_words(path: Path, text: str, start_s: float, length_s: float) -> None:
    turn = {"role": "caller", "text": text, "start_s": start_s, "end_s": start_s + length_s}
    path.write_text(json.dumps({"agent_channel": "right", "language": "en", "turns": [turn]}))


def main() -> None:
    for (name, write), with_words in product(
        {"Synthetic": write_synthetic, "ami": write_ami}.items(), (True, False)
    ):
        with TemporaryDirectory() as folder:
            events = write(Path(folder), with_words)
            moments = measure(Path(folder))
        hits = []
        for event in events:
            near = [
                m
                for m in moments[event["call"]]
                if abs(m.start_s - float(event["onset_s"])) <= MATCH_WITHIN_S
            ]
            hits.append([m.kind for m in near if m.kind in _SAID] == [event["kind"]])
        print(f"{name}, {'with words' if with_words else 'by sound alone'}: {share_text(hits)}")


if __name__ == "__main__":
    main()
