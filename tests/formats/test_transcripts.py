import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given

import secondear
from secondear.formats.tables import TableOptions
from secondear.pipeline.sources import Sources
from secondear.records.selection import Selection
from secondear.records.settings import Settings
from tests.calls import exchange, write
from tests.properties.damage import assert_sound, damaged_json, or_a_clear_error, saved, seeded, spliced

SAID = [("agent", "Hello.", 1, 2), ("user", "Hi.", 3, 4)]
WORDS = [{"word": t, "speaker": n, "start": s, "end": e} for n, t, s, e in SAID]
TURNS = [{"text": t, "speaker": n, "start": s, "end": e} for n, t, s, e in SAID]
ITEMS = [
    {"alternatives": [{"content": t}], "speaker_label": n, "start_time": s, "end_time": e}
    for n, t, s, e in SAID
]
FORMS = {
    "a.txt": "Agent: Sarah\n=====\n[0:01] REP: Hello.\n[0:03] Patient: Hi.\n",
    "b.txt": "\x1b[32m**Agent:** Hello.\x1b[0m\n\nCustomer 1:\nHi.\n",
    "a.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Agent>Hello.\n\n00:03.000 --> 00:04.000\n<v User>Hi.\n",
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\nAgent: Hello.\n\n"
    "2\n00:00:03,000 --> 00:00:04,000\nUser: Hi.\n",
    "bare.json": TURNS,
    "keyed.json": {"data": {"log": TURNS}},
    "whisper.json": {"text": "Hello. Hi.", "segments": TURNS},
    "assembly.json": {"status": "completed", "text": "", "audio_duration": 4, "utterances": TURNS},
    "deepgram.json": {"results": {"channels": [{"alternatives": [{"words": WORDS}]}]}},
    "amazon.json": {"results": {"transcripts": [], "items": ITEMS}},
    "lens.json": {
        "Participants": [],
        "Transcript": [{"ParticipantId": n, "Content": t} for n, t, _, _ in SAID],
    },
    "livekit.json": {"items": [{"type": "message", "role": n, "content": [t]} for n, t, _, _ in SAID]},
}


def read(source, settings=None):
    incoming = Sources([source], settings or Settings(), TableOptions()).incoming(None, Selection())
    return [item for page in incoming.pages for item in page]


def said(call):
    return [(turn.role, turn.text) for turn in call.turns]


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_read_and_damage_gives_clear_errors(name):
    form = FORMS[name]
    is_text = isinstance(form, str)
    [call] = read(saved(name, (form if is_text else json.dumps(form)).encode()))
    assert said(call) == [("agent", "Hello."), ("caller", "Hi.")]

    @seeded(25)
    @given(spliced(form.encode()) if is_text else damaged_json(form))
    def check(data):
        with or_a_clear_error():
            for item in read(saved(name, data)):
                assert_sound(item)

    check()


def test_unknown_names_get_one_message_and_can_be_mapped(caplog):
    for name in "ab":
        saved(f"{name}.txt", b"Ann: Hello.\nBo: Hi.\nAnn: Yes?\n")
    read(".")
    assert caplog.text.count('"Ann", "Bo"') == 1
    call, _ = read(".", Settings().with_roles("ann=caller"))
    assert [turn.role for turn in call.turns] == ["caller", "agent", "caller"]


def test_the_settings_lay_out_any_json():
    layout = {"turns": "d.l", "speaker": "by", "text": "said", "start": "t", "time_unit": "ms"}
    data = json.dumps({"d": {"l": [{"by": "rep", "said": "Hi", "t": 1500}]}}).encode()
    [call] = read(saved("x.json", data), Settings(transcripts=layout))
    assert (said(call), call.turns[0].start_s) == ([("agent", "Hi")], 1.5)


def test_a_zip_joins_sister_folders_and_each_sheet_speaks_for_its_own(caplog):
    with zipfile.ZipFile("calls.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for gap_s, version in enumerate(("v1", "v2"), 1):
            archive.write(write(Path("c.wav"), exchange(gap_s)), f"{version}/recordings/c.wav")
            archive.writestr(f"{version}/transcripts/c.txt", f"Agent: {version}.\nUser: Hi.")
            archive.writestr(f"{version}/calls.csv", f"file,agent_version\nc.wav,{version}\n")
        archive.writestr("../out.wav", "x")
    calls = [(call.agent, call.turns[0].text, len(call.tracks)) for call in read("calls.zip")]
    assert calls == [("v1", "v1.", 2), ("v2", "v2.", 2)]
    assert "lead out of the zip" in caplog.text


def test_backwards_roles_draw_a_warning_that_the_option_ends():
    write(Path("c.wav"), exchange())
    saved("c.txt", b"User: Thanks for calling. How can I help?\nAI: My parcel?\nUser: Today.")
    for role, is_warned in (((), True), ("AI=caller", False)):
        [scored] = secondear.run("c.wav", judge="none", role=role).conversations
        assert any("backwards" in warning for warning in scored.warnings) == is_warned


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("Agent: Maria Lopez\nCustomer: John Smith\nDate: 2026-03-02\n\nAgent: Hello.\nCustomer: Hi.", "Hi."),
        ("Agent  0:00\nHello.\n\nCustomer  0:04\nCome at\n10:30\nplease.", "Come at 10:30 please."),
    ],
)
def test_a_header_is_no_speech_and_a_spoken_time_is(text, reply):
    [call] = read(saved("a.txt", text.encode()))
    assert said(call) == [("agent", "Hello."), ("caller", reply)]


def test_a_name_keeps_the_role_that_it_came_with_and_a_time_of_day_is_not_used():
    [call] = read(
        saved("a.txt", b"[14:05] Maria (Agent): Hello.\n[14:06] John (Customer): Hi.\n[14:06] Maria: Yes?")
    )
    assert [(turn.role, turn.start_s) for turn in call.turns] == [
        ("agent", None),
        ("caller", None),
        ("agent", None),
    ]
