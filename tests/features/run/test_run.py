import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import fsspec
import numpy as np
import pytest

import secondear
from secondear import InputError
from secondear.features.run.run import SAMPLES
from tests.calls import exchange, moments, question, seconds, write

TRUTH = Path(__file__).parents[2] / "data/sample_truth.csv"


def by_id(*sources, **options):
    result = secondear.run(*sources, **{"judge": "none"} | options)
    assert not result.failed
    return {scored.id: scored for scored in result.conversations}


def sidecar(path, **values):
    path.with_suffix(".json").write_text(json.dumps(values))


@pytest.mark.slow
def test_the_samples_show_exactly_their_planted_faults():
    found = {scored.id: scored for scored in secondear.run(SAMPLES).conversations}
    with TRUTH.open() as file:
        planted = list(csv.DictReader(file))
    planted.append({"call": "call-06", "kind": "truncation", "start_s": 22.74})  # the synthesiser's own slip
    for id, scored in found.items():
        expected = sorted((r["kind"], float(r["start_s"])) for r in planted if r["call"] == id)
        actual = sorted((m.kind, m.start_s) for m in scored.moments if m.kind != "speech")
        assert actual == [(kind, pytest.approx(start_s, abs=0.25)) for kind, start_s in expected], id
    clean = found["call-01"].judged
    assert set(clean) == {"audio_clarity", "responsiveness"}  # nobody interrupted
    assert found["call-05"].judged["audio_clarity"] < clean["audio_clarity"] - 0.5
    assert found["call-07"].judged["responsiveness"] < clean["responsiveness"] - 2
    assert found["call-08"].judged["interruption_handling"] == 1
    assert found["call-02"].judged["interruption_handling"] == 5


def test_a_file_per_speaker_is_one_call_whatever_their_rates(calls):
    samples = exchange(0.8)
    for caller, agent in (("a.caller.wav", "a.agent.flac"), ("caller/b.wav", "agent/b.wav")):
        write(calls / caller, samples[: 10 * 16000, 0], 8000)
        write(calls / agent, samples[:, 1], 24000)
    found = by_id(calls)
    assert sorted(found) == ["a", "b"]
    for scored in found.values():
        assert (scored.layout, scored.scores["response_gap_p50_s"]) == ("split", pytest.approx(0.8, abs=0.05))


def test_namesakes_get_their_folder_or_extension(calls):
    for gap_s, name in enumerate(
        ("mon/call1.wav", "tue/call1.wav", "x.wav", "x.flac", "007.wav", "no-suffix"), 1
    ):
        write(calls / name, exchange(gap_s), format="FLAC" if "flac" in name else "WAV")
    assert sorted(by_id(calls)) == ["007", "mon/call1", "no-suffix", "tue/call1", "x.flac", "x.wav"]


def test_a_bad_file_is_listed_and_the_batch_goes_on(calls):
    write(calls / "good.wav", exchange())
    write(calls / "tiny.wav", np.zeros(10))
    sidecar(write(calls / "bad-map.wav", exchange()), agent_channel="middle")
    (calls / "empty.wav").touch()
    (calls / "text.mp3").write_text("not a call")
    (calls / "._good.wav").write_text("left by macOS")
    result = secondear.run(calls, judge="none")
    assert [scored.id for scored in result.conversations] == ["good"]
    errors = {Path(failure.source).name: failure.error for failure in result.failed}
    causes = {
        "bad-map.wav": '"middle"',
        "empty.wav": "empty",
        "text.mp3": "not audio",
        "tiny.wav": "too short",
    }
    assert errors.keys() == causes.keys()
    assert all(cause in errors[name] for name, cause in causes.items())


def test_a_sheet_gives_attributes_versions_and_each_calls_channel_map(calls):
    write(calls / "007.wav", exchange(0.8))
    write(calls / "b.wav", exchange(1.5)[:, ::-1])
    header = "Calls;;;;\nFile;Agent Version;Agent channel;Date;Spend\n"
    sheet = header + "007.wav;1.10;right;31/01/2026;1,5\nb;2;left;;N/A\n"
    (calls / "calls.csv").write_text(sheet, "utf-16")
    found = by_id(calls)
    first = found["007"].conversation
    assert (first.agent, first.attributes, first.started_at) == (
        "1.10",
        {"spend": 1.5},
        datetime(2026, 1, 31, tzinfo=UTC),
    )
    assert found["b"].scores["response_gap_p50_s"] == pytest.approx(1.5, abs=0.05)
    assert not found["b"].warnings


def test_two_different_rows_for_one_call_are_refused(calls):
    for gap_s, name in enumerate("ab", 1):
        write(calls / f"{name}.wav", exchange(gap_s))
    (calls / "calls.csv").write_text("file,agent\na,v1\nb,v1\na,v2\n")
    with pytest.raises(InputError, match=r"line 4.*line 2"):
        secondear.run(calls, calls / "calls.csv")
    result = secondear.run(calls)  # merely found in the folder, it does not stop the batch
    assert (len(result.conversations), len(result.failed)) == (2, 1)


def test_a_swapped_copy_draws_a_warning_and_the_option_mends_it(calls):
    write(calls / "a.wav", exchange(0.8))
    write(calls / "b.wav", exchange(0.8)[:, ::-1])
    found = by_id(calls)
    assert '"b" with the channels swapped' in found["a"].warnings[0]
    mended = by_id(calls / "b.wav", agent_channel="left")["b"]
    assert (mended.scores, mended.warnings) == (found["a"].scores, [])
    assert by_id()["b"].scores == mended.scores


def test_the_platforms_figures_stay_apart_and_its_bad_times_are_named(calls):
    end_s = 5 + seconds(question())
    turns = [
        {"role": "user", "text": "a", "start": 5, "end": end_s},
        {"role": "bot", "text": "b", "start": end_s + 1.5, "end": end_s + 4},
        {"role": "user", "text": "c", "start": 9, "end": 8},
        {"role": "bot", "text": "d", "start": 1767225600, "end": 1767225603},
        {"role": "user", "text": "e", "start": 10, "end": 11},
        {"role": "bot", "text": "f", "start": 211, "end": 212},
    ]
    samples = exchange(3.3)
    sidecar(write(calls / "x.wav", samples), turns=turns, duration_s=seconds(samples) / 1.1)
    scored = by_id(calls)["x"]
    assert scored.scores["response_gap_p50_s"] == pytest.approx(3.3, abs=0.05)
    assert scored.scores["reported_response_gap_p50_s"] == 1.5
    assert [warning[:7] for warning in scored.warnings] == ["Turn 3 ", "Turn 4 ", "Turn 6 ", "Suspect"]
    assert scored.review_reasons == ["suspect_duration"]


def test_a_rerun_does_only_what_changed_by_content(calls):
    for gap_s, name in ((1, "a"), (2, "b"), (3, "c")):
        write(calls / f"{name}.wav", exchange(gap_s))
    first = secondear.run(calls)
    before = list(first.conversations)
    again = secondear.run(calls)
    assert (first.reused, again.reused) == (0, 3)
    assert list(again.conversations) == before

    (calls / "a.wav").rename(calls / "renamed.wav")
    write(calls / "b.wav", exchange(0.5))
    sidecar(calls / "c.wav", agent_version="v2")
    changed = secondear.run(calls)
    assert changed.reused == 2
    assert changed.conversations[0].scores["response_gap_p50_s"] == pytest.approx(0.5, abs=0.05)
    assert changed.conversations[1].conversation.agent == "v2"
    assert [scored.id for scored in secondear.run().conversations] == ["b", "b", "c", "renamed"]


def test_a_corrected_sidecar_replaces_the_old_one(calls):
    sidecar(write(calls / "a.wav", exchange()), regoin="EU", turns=[{"role": "agent", "text": "secret"}])
    by_id(calls)
    sidecar(calls / "a.wav", region="EU", customer={"tier": 2}, channels="stereo", duration_s="n/a")
    by_id(calls)
    conversation = by_id()["a"].conversation
    assert (conversation.attributes, conversation.turns) == ({"region": "EU", "customer_tier": 2}, ())


def test_whole_calls_with_a_speaker_in_their_name_are_not_paired(calls):
    for gap_s, name in enumerate(("to_agent", "to_customer"), 1):
        write(calls / f"{name}.wav", exchange(gap_s))
    assert sorted(by_id(calls)) == ["to_agent", "to_customer"]


def test_a_replaced_file_is_not_judged_in_place_of_the_stored_call(calls):
    by_id(write(calls / "a.wav", exchange(1)))
    write(calls / "a.wav", exchange(2))
    assert "has changed" in secondear.run(judge="builtin").failed[0].error


def test_a_changed_setting_measures_again(calls):
    write(calls / "a.wav", exchange(2.5))
    assert by_id(calls)["a"].scores["dead_air_s"] == 0
    Path("secondear.toml").write_text("[timing]\ndead_air_s = 2\n")
    assert by_id(calls)["a"].scores["dead_air_s"] == pytest.approx(2.5, abs=0.05)
    Path("secondear.toml").write_text("[timing]\ndead_air = 2\n")
    with pytest.raises(InputError, match=r"secondear\.toml, timing\.dead_air: is not a known key"):
        secondear.run(calls)


def test_selection_by_attribute_measurement_and_local_date(calls):
    Path("secondear.toml").write_text('time_zone = "America/New_York"')
    sidecar(write(calls / "a.wav", exchange(1)), agent="v1", tries=9, started_at="2026-03-02T03:00:00Z")
    sidecar(write(calls / "b.wav", exchange(4)), agent="v2", tries=10, started_at="2026-03-02 09:00")
    assert list(by_id(calls, where="dead_air_s>0")) == ["b"]
    assert list(by_id(where=["agent_version!=v2"])) == ["a"]
    assert list(by_id(where=["tries>9"])) == ["b"]
    assert list(by_id(until="2026-03-01")) == ["a"]
    assert list(by_id(since="2026-03-02")) == ["b"]
    with pytest.raises(InputError, match='no conversation has "agnet"'):
        secondear.run(where="agnet=v1")


def test_a_folder_can_be_an_fsspec_url(calls):
    sidecar(write(calls / "a.wav", exchange(0.8)), agent="v3")
    with fsspec.open(f"file://{calls}/notes.txt", "w") as file:
        file.write("not a call")
    [scored] = by_id(f"file://{calls}").values()
    assert (scored.id, scored.conversation.agent, len(moments(scored, "response_gap"))) == ("a", "v3", 1)


def test_transcripts_have_speakers_word_times_and_a_language(calls, whisper):
    write(calls / "a.wav", exchange(2.0))
    conversation = by_id(calls, transcribe=True, transcribe_model=str(whisper))["a"].conversation
    assert [turn.role for turn in conversation.transcript] == ["agent", "caller", "agent"]
    assert "calling" in conversation.transcript[0].text
    assert all(
        4.7 < w.start_s <= w.end_s < 5.3 + seconds(question()) for w in conversation.transcript[1].words
    )
    assert conversation.fields()["language"] == "en"
    assert secondear.run(calls, judge="none", transcribe=True, transcribe_model=str(whisper)).reused == 1
    assert by_id(calls)["a"].conversation.transcript == conversation.transcript
