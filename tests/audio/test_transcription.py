import io
import json
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import secondear
from secondear import InputError
from secondear.audio import whisper as local
from secondear.audio.clips import RATE_HZ, WINDOW_S, Clip, Passage, cut_to_fit, packed
from secondear.audio.recording import Recording
from secondear.audio.spans import runs
from secondear.audio.transcribe import Transcriber
from secondear.audio.utterance import Utterance
from secondear.records.conversation import Conversation, Track
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Moment
from secondear.records.uri import content_hash

SPEECH = [("agent", 1, 2), ("caller", 4, 5), ("agent", 7, 8)]
SOUND = Utterance(np.full(RATE_HZ, 0.5, np.float32), RATE_HZ)


def recognise(form):
    """Hears positive samples as "Up" and negative ones as "Down", and answers in OpenAI's shape."""
    samples, rate_hz = soundfile.read(io.BytesIO(form["file"]))
    words = [
        {"word": "Up" if samples[a:b].mean() > 0 else "Down", "start": a / rate_hz, "end": b / rate_hz}
        for a, b in runs(np.abs(samples) > 0.02)
    ]
    reply = {"text": " ".join(f"{word['word']}." for word in words)}
    if form["response_format"] == b"verbose_json" and form["timestamp_granularities[]"] == b"word":
        reply |= {"language": "spanish", "words": words}
    return 200, reply


@pytest.fixture
def server(monkeypatch):
    state = SimpleNamespace(answer=recognise, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            head = f"Content-Type: {self.headers['content-type']}\r\n\r\n".encode()
            parts = message_from_bytes(head + self.rfile.read(int(self.headers["content-length"])))
            form = {
                part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
                for part in parts.get_payload()
            }
            state.requests.append(form | {"path": self.path, "key": self.headers["authorization"]})
            status, reply = state.answer(form)
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        state.host = f"127.0.0.1:{http.server_port}"
        monkeypatch.setenv("TRANSCRIBE_BASE_URL", f"http://{state.host}/v1/")
        monkeypatch.setenv("TRANSCRIBE_API_KEY", "secret-key")
        monkeypatch.setattr("secondear.audio.transcription_server._RETRY_DELAYS_S", (0, 0))
        yield state
        http.shutdown()


def transcribed(folder):
    samples = np.zeros((9 * RATE_HZ, 2))
    for role, start_s, end_s in SPEECH:  # the caller is too quiet to be heard unless levelled
        samples[start_s * RATE_HZ : end_s * RATE_HZ] = (0, 0.5) if role == "agent" else (-0.005, 0)
    soundfile.write(path := str(folder / "a.wav"), samples, RATE_HZ)
    tracks = (Track(uri=path, channel=0, role="caller"), Track(uri=path, channel=1, role="agent"))
    speech = [Moment(kind="speech", role=role, start_s=a, end_s=b) for role, a, b in SPEECH]
    call = Conversation(id="a", source=path, tracks=tracks)
    return Transcriber.load("openai:large").transcribe(call, Recording(tracks), speech)


def test_both_speakers_share_a_request_and_keep_their_words_and_times(server, tmp_path):
    heard = transcribed(tmp_path)
    assert [(turn.role, turn.start_s, turn.end_s) for turn in heard.turns] == SPEECH
    assert [turn.words[0].text for turn in heard.turns] == ["Up.", "Down.", "Up."]
    assert heard.language == "es"
    [sent] = server.requests
    assert (sent["path"], sent["model"]) == ("/v1/audio/transcriptions", b"large")
    assert sent["key"] == "Bearer secret-key"


@pytest.mark.parametrize("refusal", [(400, "response_format is not supported"), (200, {"text": "Up."})])
def test_a_model_with_no_word_times_is_sent_each_turn_alone(server, tmp_path, refusal):
    server.answer = lambda form: recognise(form) if form["response_format"] == b"json" else refusal
    turns = transcribed(tmp_path).turns
    assert [(turn.role, turn.start_s, turn.end_s) for turn in turns] == SPEECH
    assert [(turn.text, turn.words) for turn in turns] == [("Up.", ()), ("Down.", ()), ("Up.", ())]


def test_a_clip_that_was_skipped_is_heard_again(server):
    def first_word_only(form):
        _, reply = recognise(form)
        return 200, reply | {"words": reply["words"][:1]}

    server.answer = first_word_only
    clips = [Clip(n, np.pad(SOUND.samples * level, RATE_HZ)) for n, level in enumerate((1, -1))]
    heard = Transcriber.load("openai:large").hear(clips, None)
    assert [heard[n][0].text.strip() for n in (0, 1)] == ["Up.", "Down."]


def test_every_passage_of_a_long_turn_counts_towards_the_language(server, monkeypatch, tmp_path):
    heard = {
        ("agent", (0, 35)): [
            Passage(" Buenos días, gracias por llamar.", (), "es"),
            Passage(" Sí.", (), "es"),
        ],
        ("caller", (36, 37)): [Passage(" Okay, thanks.", (), "en")],
    }
    monkeypatch.setattr(Transcriber, "hear", lambda *_: heard)
    assert transcribed(tmp_path).language == "es"


@pytest.mark.parametrize(("named", "code"), [("en_US", "en"), ("Haitian Creole", "ht"), ("lao", "lo")])
def test_a_servers_name_for_the_language_becomes_its_code(server, tmp_path, named, code):
    server.answer = lambda form: (200, recognise(form)[1] | {"language": named})
    assert transcribed(tmp_path).language == code


def test_the_host_is_announced_first_and_never_gets_another_hosts_key(server, monkeypatch, caplog):
    monkeypatch.delenv("TRANSCRIBE_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    transcriber = Transcriber.load("openai:large")
    assert server.host in caplog.text
    assert not server.requests
    assert transcriber.words_in(SOUND, "en-GB") == "Up."
    assert (server.requests[0]["key"], server.requests[0]["language"]) == (None, b"en")
    assert transcriber.fingerprint != Transcriber.load("openai:other").fingerprint


@pytest.mark.parametrize(
    ("status", "message", "tries"),
    [
        (401, "refused the key .* Check TRANSCRIBE_API_KEY", 1),
        (404, 'the model\'s name, "large"', 1),
        (307, "HTTP 307", 1),
        (503, "again later", 3),
        (200, "not a transcription", 1),
    ],
)
def test_a_servers_errors_name_the_fix_and_not_the_key(server, status, message, tries):
    server.answer = lambda form: (status, {"error": "No, secret-key"})
    with pytest.raises(InputError, match=message) as error:
        Transcriber.load("openai:large").words_in(SOUND)
    assert "secret-key" not in str(error.value)
    assert len(server.requests) == tries


@pytest.mark.slow
def test_a_run_stores_a_servers_words_and_sends_a_call_once(server, calls, data):
    (calls / "a.wav").write_bytes(min(data.glob("harper-valley/calls/*.wav")).read_bytes())
    options = {"judge": "none", "transcribe_model": "openai:large"}
    server.answer = lambda form: (200, {"text": "Hello."})
    [scored] = secondear.run(calls, **options).conversations
    assert {turn.role for turn in scored.conversation.transcript} == {"agent", "caller"}
    server.requests.clear()
    assert (secondear.run(calls, **options).reused, server.requests) == (1, [])


def test_a_wrong_setup_is_explained(server, closed_address, monkeypatch):
    with pytest.raises(InputError, match="names no model"):
        Transcriber.load("openai:")
    monkeypatch.setenv("TRANSCRIBE_BASE_URL", f"http://{closed_address}/v1")
    with pytest.raises(InputError, match="did not answer"):
        Transcriber.load("openai:large").words_in(SOUND)
    monkeypatch.setenv("TRANSCRIBE_BASE_URL", closed_address)
    with pytest.raises(InputError, match="must be an address"):
        Transcriber.load("openai:large")
    for name in ("TRANSCRIBE_BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="set OPENAI_API_KEY"):
        Transcriber.load("openai:large")


def test_long_speech_is_cut_at_a_pause_and_short_clips_fill_the_room():
    samples = np.ones(40 * RATE_HZ, np.float32)
    samples[25 * RATE_HZ : 26 * RATE_HZ] = 0
    first, second = cut_to_fit(Clip("long", samples, 100))
    assert 125 < second.start_s < 126
    assert first.duration_s + second.duration_s == pytest.approx(40)
    windows = list(packed([first, second, Clip("short", samples[: 4 * RATE_HZ])]))
    assert [[clip.key for clip in window] for window in windows] == [["long", "short"], ["long"]]
    assert sum(clip.duration_s for clip in windows[0]) <= WINDOW_S


def test_whisper_encodes_once_and_keeps_its_released_fingerprint(whisper, data, monkeypatch):
    transcriber = Transcriber.load(str(whisper))
    assert transcriber.fingerprint == fingerprint(content_hash(str(whisper / "model.bin")))
    model = local._model(transcriber.recogniser.folder)
    encode, encoded = model.encode, []
    monkeypatch.setattr(model, "encode", lambda features: encoded.append(1) or encode(features))
    call = Utterance.decoded(min(data.glob("harper-valley/calls/*.wav")).read_bytes()).at(RATE_HZ)
    [passage] = transcriber.hear([Clip(0, call.samples[: 7 * RATE_HZ])], None)[0]
    assert ("National Bank" in passage.text, passage.language, len(encoded)) == (True, "en", 1)
