"""From real calls to planted clips, a judge's ear, and the review queue."""

import csv
import io
import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile

import secondear
from benchmarks.corpus import rows
from secondear import InputError
from secondear.records.planted import DEFECTS
from secondear.workspace import Workspace
from tests.calls import RATE, command, exchange, monologue, write

MODEL = "google:gemini-3.5-flash"


def write_calls(folder, count):
    for number in range(count):
        write(
            folder / f"real-{number}.wav",
            exchange(0.6 + number / 20, monologue()[: 4 * RATE] * np.hanning(4 * RATE) ** 0.2),
        )
    return folder


def cells(result):
    return {(cell.defect, cell.source, cell.dimension): cell for cell in result.results}


@pytest.mark.slow
def test_clips_are_blind_equally_loud_and_found_where_they_were_planted(calls):
    result = secondear.inject(write_calls(calls, 1), out="planted", severity="moderate,severe")
    manifest = rows(result.manifest)
    assert (result.originals, result.damaged) == (1, 16)
    assert {row["defect"] for row in manifest} == {*DEFECTS, "none"}
    files = [Path("planted", f"{row['item']}.wav") for row in manifest]
    assert len({(len(f.name), f.stat().st_mtime, f.read_bytes().index(b"data")) for f in files}) == 1
    measured = {
        one.id: one for one in secondear.run("planted", judge="none", workspace="other").conversations
    }
    original = soundfile.read(calls / "real-0.wav")[0]
    [loudness] = [
        measured[row["item"]].scores["agent_loudness_lufs"] for row in manifest if row["defect"] == "none"
    ]
    for row, file in zip(manifest, files, strict=True):
        found, samples = measured[row["item"]], soundfile.read(file)[0]
        assert found.conversation.origin == "planted"
        assert found.scores["agent_loudness_lufs"] == pytest.approx(loudness, abs=1.5)
        if row["defect"] != "dead_air":
            assert np.array_equal(samples[:, 0], original[:, 0])
        if row["defect"] != "none":
            spans = [m.span_s for m in found.moments if m.kind == row["defect"]]
            assert any(a < float(row["end_s"]) and b > float(row["start_s"]) for a, b in spans), row


def test_a_seed_or_a_manifest_gives_the_same_bytes(calls):
    def sounds(folder, **options):
        secondear.inject(calls, out=folder, severity="severe", workspace=f"{folder}-space", **options)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    write_calls(calls, 1)
    first = sounds("one", seed=7)
    assert sounds("two", seed=7) == first == sounds("three", replay="one/manifest.csv")
    assert sounds("four", seed=8) != first


def test_planted_clips_stay_out_of_production_figures(calls):
    secondear.inject(write_calls(calls, 2), out="planted", defect="clipping", severity="severe")
    clip = next(Path("planted").glob("*.wav"))
    assert secondear.run(clip).conversations[0].conversation.origin == "planted"
    for result in (secondear.run(), secondear.run(calls, "planted")):
        assert (result.summary.conversations, result.summary.needs_review) == (2, 0)
    assert secondear.export("real.csv").rows == 2
    assert secondear.export("planted.csv", where="origin=planted").rows == 4
    assert not secondear.review().waiting


@pytest.mark.slow
def test_bad_requests_and_silent_calls_are_named(calls):
    write(calls / "silent.wav", np.zeros((RATE, 2)))
    with pytest.raises(InputError, match='"hiss" is not known'):
        secondear.inject(calls, out="planted", defect="hiss")
    done = command("inject", write_calls(calls, 1), "--out", "planted", "--defect", "echo", "--json")
    assert done.returncode == 4
    assert (json.loads(done.stdout)["damaged"], "no utterance" in done.stderr) == (3, True)
    with pytest.raises(InputError, match="secondear inject"):
        secondear.sensitivity(calls)


def hearing_noise(request):
    """Gives a 2 where a second of sound has no dip, and so is deaf to all but noise."""
    samples, rate = soundfile.read(io.BytesIO(request.audio))
    power = np.square(samples[: len(samples) // 800 * 800]).reshape(-1, 800).mean(axis=1)
    floor = np.lib.stride_tricks.sliding_window_view(power, rate // 800).min(axis=1).max()
    return request.scores(2 if floor > power.max() / 25 else 5, ())


def test_a_flagged_call_goes_to_people_until_its_judge_is_shown_to_hear_the_defect(
    calls, provider, open_page
):
    provider.answer = hearing_noise
    secondear.inject(write_calls(calls, 6), out="planted", defect=["noise", "echo"], severity="severe")
    reply = monologue()
    write(Path("today/noisy.wav"), exchange(1, reply + np.random.default_rng(0).normal(0, 0.05, len(reply))))
    write(Path("today/echoing.wav"), exchange(1, reply + np.roll(reply, 3000) / 2))

    def to_people(judge=MODEL):
        return {one.id: one.review_reasons for one in secondear.run("today", judge=judge).conversations}

    assert to_people() == {"noisy": ["noise"], "echoing": ["echo"]}
    assert MODEL in secondear.sensitivity().warnings[0]
    asked = len(provider.requests)
    result = secondear.sensitivity(judge=MODEL)
    assert len(provider.requests) - asked == 12 + 2 * 6
    assert not any(word in r.text for r in provider.requests for word in ("take-", "planted", 'severe"'))
    noise, echo = (cells(result)[defect, f"{MODEL}/voice", "audio_clarity"] for defect in ("noise", "echo"))
    assert (noise.recall.value, noise.false_alarms.value, noise.hears, noise.verdict) == (1, 0, True, None)
    assert (echo.recall.value, echo.hears) == (0, False)
    assert to_people() == {"noisy": [], "echoing": ["echo"]}
    assert [item.id for item in secondear.review().items] == ["echoing"]
    assert to_people("google:gemini-3.8-flash")["noisy"] == ["noise"]

    page = open_page(secondear.write_report(result, "ear.html"))
    page.evaluate("player.playbackRate = player.defaultPlaybackRate = 8")
    # A clip is over too soon to be watched for, so each one leaves its name on the page.
    page.evaluate(
        """player.addEventListener("play", () => {
            document.body.dataset.played += document.querySelector(".sounding").textContent;
        })"""
    )
    page.click("[data-cell] >> nth=0")
    page.wait_for_selector("body[data-played$='▶ Original▶ Damaged']")
    assert page.evaluate("player.error") is None


def write_study(both, judge_only, people_only, neither):
    outcomes = [(1, 1)] * both + [(1, 0)] * judge_only + [(0, 1)] * people_only + [(0, 0)] * neither
    with Path("manifest.csv").open("w") as manifest, Path("ratings.csv").open("w") as ratings:
        clips, scores = csv.writer(manifest), csv.writer(ratings)
        clips.writerow(["item", "original", "defect", "severity"])
        scores.writerow(["item", "rater", "kind", "dimension", "score"])
        for number, (judge, people) in enumerate(outcomes):
            clips.writerow([f"bad{number}", f"good{number}", "noise", "severe"])
            for rater, kind, fall in (("j", "judge", judge), ("a", "human", 2 * people), ("b", "human", 0)):
                scores.writerows(
                    [
                        [f"good{number}", rater, kind, "clarity", 5],
                        [f"bad{number}", rater, kind, "clarity", 5 - fall],
                    ]
                )
    return cells(secondear.sensitivity("manifest.csv", "ratings.csv"))["noise", "j", "clarity"]


def test_the_paired_interval_is_newcombes():
    cell = write_study(36, 12, 2, 0)
    assert (cell.against_people.low, cell.against_people.high) == pytest.approx((0.0569, 0.3404), abs=1e-4)
    assert (cell.verdict, cell.hears) == ("non_inferior", None)
    assert not Path(".secondear").exists()


def test_too_few_clips_are_no_pass_and_the_advice_settles_it():
    assert write_study(20, 0, 25, 5).verdict == "worse"
    cell = write_study(4, 1, 4, 1)
    assert cell.verdict == "inconclusive"
    times = -(-cell.more_clips // 10) + 1
    assert write_study(*(times * count for count in (4, 1, 4, 1))).verdict == "worse"


def study_of(scores_of, count=40):
    """`scores_of` gives a call's rows: the clip's defect, the rater, the dimension and the score."""
    with Path("ratings.csv").open("w") as file:
        sheet = csv.writer(file)
        sheet.writerow(["item", "original", "defect", "rater", "kind", "dimension", "score"])
        for call in range(count):
            for defect, rater, dimension, score in scores_of(call):
                kind = "judge" if rater == "j" else "human"
                sheet.writerow([f"{defect}{call}", f"none{call}", defect, rater, kind, dimension, score])
    return secondear.sensitivity("ratings.csv")


@pytest.mark.parametrize("other", ["pace", "unrated"])
@pytest.mark.parametrize(("missed", "heard"), [(10, False), (0, True)])
def test_a_judge_is_held_to_the_dimension_on_which_people_notice_most(other, missed, heard):
    def scores_of(call):
        for dimension in ("clarity", "pace"):
            yield "none", "ann", dimension, 5
            yield "noise", "ann", dimension, 2 if dimension == "clarity" else 5
        for dimension in ("clarity", other):
            yield from [("none", "j", dimension, 5)] * 2
            yield "noise", "j", dimension, 5 if call < missed else 2

    result = study_of(scores_of)
    cell = cells(result)["noise", "j", other]
    assert (cell.keenest_dimension, cell.keenest_verdict) == ("clarity", "non_inferior" if heard else "worse")
    assert [route.heard for route in result.routing] == [heard]


def test_a_steady_judge_whose_scores_rise_as_often_as_they_fall_hears_nothing():
    scores = np.random.default_rng(0).integers(1, 6, (40, 2))
    result = study_of(
        lambda call: [
            *[("none", "j", "clarity", scores[call, 0])] * 2,
            ("noise", "j", "clarity", scores[call, 1]),
        ]
    )
    [cell] = result.results
    assert (cell.recall.low > 0.2, cell.false_alarms.value, cell.hears) == (True, 0, False)


@pytest.mark.parametrize(("after_harmless", "hears"), [(2, False), (5, True)])
def test_a_sheets_harmless_clips_are_the_control(after_harmless, hears):
    scores = (("none", 5), ("none", 5), ("noise", 2), ("harmless", after_harmless))
    [cell] = study_of(lambda _: [(defect, "j", "clarity", score) for defect, score in scores]).results
    assert (cell.defect, cell.control, cell.hears) == ("noise", "harmless_change", hears)


def test_every_score_is_used_or_left_out_with_its_reason():
    def scores_of(call):
        yield "none", "j", "clarity", {0: "", 1: 44}.get(call, 5)
        yield from [("noise", "j", "clarity", 1)] * (2 if call == 2 else 1)

    result = study_of(scores_of)
    assert (result.rows.read, result.rows.used) == (81, 76)
    assert result.rows.left_out == {
        "no score was given": 1,
        "off the scale": 1,
        "a repeated answer": 1,
        "the original and its damaged clip were not both scored": 2,
    }
    assert "81 read, 76 used" in secondear.write_report(result, "page.html").read_text()


def test_a_deaf_judge_that_marks_down_any_change_is_not_left_the_defect(calls, provider):
    secondear.inject(write_calls(calls, 5), out="planted", defect="noise", severity="severe")
    secondear.run(judge=MODEL)
    familiar = {zlib.crc32(request.audio) for request in provider.requests}
    provider.answer = lambda request: request.scores(5 if zlib.crc32(request.audio) in familiar else 1, ())
    with pytest.raises(InputError, match="secondear sensitivity"):
        secondear.sensitivity(store=False)
    assert not Workspace().routing.ears
    result = secondear.sensitivity(judge=MODEL)
    cell = cells(result)["noise", f"{MODEL}/voice", "audio_clarity"]
    assert (cell.recall.value, cell.false_alarms.value, cell.hears) == (1, 1, False)
    assert not any(route.heard for route in result.routing if route.judge == cell.source)
    looked_at = secondear.sensitivity(store=False)
    assert looked_at.stored and (looked_at.routing, looked_at.rows) == (result.routing, result.rows)


def test_the_queue_is_capped_ranked_and_leaves_no_cause_unheard(calls):
    reply = monologue()
    for name, gain in (("bad", 9), ("worst", 60), ("worse", 14)):
        write(calls / f"{name}.wav", exchange(1, np.clip(reply * gain, -1, 1) / 4))
    write(calls / "echoing.wav", exchange(1, reply + np.roll(reply, 3000) / 6))
    secondear.run(calls, judge="none")
    queue = secondear.review(hours=0.15)
    assert [(g.cause, g.waiting, [item.id for item in g.items]) for g in queue.groups] == [
        ("clipping", 3, ["worst", "worse"]),
        ("echo", 1, ["echoing"]),
    ]


def test_planting_keeps_a_channel_map_and_forgetting_finds_clips_by_their_sound(calls):
    write(calls / "one.wav", exchange()[:, ::-1])
    [before] = secondear.run(calls, agent_channel="left", judge="none").conversations
    secondear.inject(calls, out="planted", defect="echo", severity="mild")
    assert secondear.run(judge="none").conversations[0].conversation.tracks == before.conversation.tracks
    secondear.import_data(calls, "planted", agent_channel="left", workspace="other")
    assert secondear.forget("one", workspace="other").conversations == 3
