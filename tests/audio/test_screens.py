import numpy as np
import pytest
import soundfile
import soxr

from benchmarks import corpus, screens
from secondear.audio import dnsmos
from secondear.records.planted import DEFECTS
from tests.calls import RATE, call, exchange, greeting, measure, moments, monologue, question, seconds, write

RANDOM = np.random.default_rng(0)
DAMAGE = {
    "clipping": ("clipping", lambda x: np.clip(x * 30, -1, 1)),
    "clipping, turned down": ("clipping", lambda x: np.clip(x * 30, -1, 1) / 12),
    "noise": ("noise", lambda x: x + RANDOM.normal(0, 0.02, len(x))),
    "dropouts": ("dropout", lambda x: x * (np.arange(len(x)) % 5600 > 640)),
    "down and up": ("resampling", lambda x: soxr.resample(soxr.resample(x, RATE, 4000), 4000, RATE)),
    "down and up, unfiltered": ("resampling", lambda x: np.repeat(x[::4], 4)),
    "echo": ("echo", lambda x: x + 0.3 * np.pad(x, (2400, 0))[: len(x)]),
}


@pytest.mark.parametrize("saved_as", [{}, {"subtype": "ULAW"}])
@pytest.mark.parametrize("name", DAMAGE)
def test_a_defect_is_found_where_it_is(tmp_path, name, saved_as):
    kind, damage = DAMAGE[name]
    scored = measure(write(tmp_path / "x.wav", exchange(1.0, damage(monologue())), **saved_as))
    reply_s = 6 + seconds(question())
    assert scored.review_reasons == [kind]
    for found in moments(scored, kind):
        assert found.role == "agent"
        assert reply_s - 0.2 <= found.start_s < found.end_s <= reply_s + seconds(monologue()) + 0.2
    assert scored.scores[f"{kind}_s"] > seconds(monologue()) / 2


def loudest_s(samples, from_s):
    return (
        from_s
        + np.convolve(np.square(samples[from_s * RATE :][:RATE]), np.ones(1600), "same").argmax() / RATE
    )


def test_a_cut_off_is_a_defect_unless_the_caller_asked_for_it(tmp_path):
    cut_s = loudest_s(monologue(), 3)
    agent = [(0.5, monologue()[: round(cut_s * RATE)])]
    [found] = moments(measure(write(tmp_path / "x.wav", call([(8, question())], agent))), "truncation")
    assert found.start_s < 0.5 + cut_s < found.end_s < found.start_s + 1
    assert not measure(write(tmp_path / "y.wav", call([(cut_s, question())], agent))).needs_review


def test_a_pasted_sound_is_an_overdub_but_a_prompt_played_twice_is_not(tmp_path):
    reply = monologue().copy()
    target, source = (round(loudest_s(reply, from_s) * RATE) - 1000 for from_s in (1, 5))
    reply[target : target + 2000] = reply[source : source + 2000]
    scored = measure(write(tmp_path / "x.wav", call([(12, question())], [(0, reply)]), 8000, subtype="ULAW"))
    assert any(m.start_s < (target + 1000) / RATE < m.end_s for m in moments(scored, "overdub"))
    twice = call([(4, question())], [(0.5, greeting()), (9.0137, greeting())])
    assert not measure(write(tmp_path / "y.wav", twice)).needs_review


@pytest.mark.parametrize(
    ("delay_s", "gain_db", "reasons"), [(0.3, -12, ["echo"]), (0.3, -25, []), (0.005, -15, [])]
)
def test_the_agent_on_the_callers_channel_is_an_echo_if_late_and_loud(tmp_path, delay_s, gain_db, reasons):
    samples = exchange(1.0, monologue())
    samples[:, 0] += np.roll(samples[:, 1], round(delay_s * RATE)) * 10 ** (gain_db / 20)
    scored = measure(write(tmp_path / "x.wav", samples))
    assert scored.review_reasons == reasons
    for found in moments(scored, "echo"):
        assert (found.role, found.measurements["delay_s"]) == ("agent", pytest.approx(delay_s, abs=0.002))
        assert found.measurements["gain_db"] == pytest.approx(gain_db, abs=1.5)


@pytest.mark.parametrize("defect", DEFECTS)
@pytest.mark.slow
def test_real_calls_with_clear_defects_are_found_through_codecs(data, ffmpeg, sox, defect, monkeypatch):
    def is_clear(name):
        return "mild" not in name and (defect != "overdub" or "inject" in name)

    def clearly_damaged(*arguments, every=screens.damaged_calls):
        return (damaged for damaged in every(*arguments) if is_clear(damaged[0]))

    monkeypatch.setattr(screens, "damaged_calls", clearly_damaged)
    paths = screens.calls("harper-valley")[:1] + screens.calls("vapi")[:2]
    clear = [hit for path in paths for _, _, hit in screens.trials(path, defect, draw=5)]
    assert np.mean(clear) >= (0.7 if defect in ("truncation", "overdub") else 0.9)


def test_telephone_bandwidth_and_digital_silence_are_no_defects(tmp_path):
    samples = exchange(1.0, monologue())
    narrow = soxr.resample(soxr.resample(samples, RATE, 8000), 8000, RATE)
    assert not measure(write(tmp_path / "ulaw.wav", samples, 8000, subtype="ULAW")).needs_review
    assert not measure(write(tmp_path / "narrow.wav", narrow)).needs_review


def test_real_words_that_end_in_digital_silence_are_seldom_taken_for_cut_off(data, tmp_path):
    random, utterances = np.random.default_rng(0), corpus.telephone_utterances()
    samples = corpus.lay_out(utterances, 8000, random, pairs=20).samples
    soundfile.write(tmp_path / "x.wav", samples, 8000)
    assert len(moments(measure(tmp_path / "x.wav"), "truncation")) <= 1


@pytest.mark.slow
def test_untouched_real_calls_seldom_raise_an_alarm(data):
    paths = [path for name in ("harper-valley", "vapi", "ami") for path in (data / name / "calls").iterdir()]
    assert np.mean([measure(path).needs_review for path in paths]) <= 0.1


@pytest.mark.parametrize(
    ("name", "expected"), [("call-01", 3.9108), ("call-05", 2.2905), ("call-06", 3.1795)]
)
def test_dnsmos_agrees_with_microsofts_own_wrapper(name, expected):
    """The expected values are from speechmos.dnsmos.run, which needs librosa."""
    from secondear.features.run.run import SAMPLES

    samples, rate = soundfile.read(SAMPLES / f"{name}.opus", dtype="float32")
    assert dnsmos.rate(samples[8 * rate : 17 * rate, 1].copy(), rate) == pytest.approx(expected, abs=0.01)
