import numpy as np
import pytest
import soxr

from secondear.audio import dnsmos
from tests.calls import RATE, exchange, measure, moments, monologue, question, seconds, write

RANDOM = np.random.default_rng(0)
DAMAGE = {
    "clipping": ("clipping", lambda x: np.clip(x * 30, -1, 1)),
    "clipping, turned down": ("clipping", lambda x: np.clip(x * 30, -1, 1) / 12),
    "noise": ("noise", lambda x: x + RANDOM.normal(0, 0.02, len(x))),
    "dropouts": ("dropout", lambda x: x * (np.arange(len(x)) % 5600 > 640)),
    "down and up": ("resampling", lambda x: soxr.resample(soxr.resample(x, RATE, 4000), 4000, RATE)),
    "down and up, unfiltered": ("resampling", lambda x: np.repeat(x[::4], 4)),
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


def test_telephone_bandwidth_and_digital_silence_are_no_defects(tmp_path):
    samples = exchange(1.0, monologue())
    narrow = soxr.resample(soxr.resample(samples, RATE, 8000), 8000, RATE)
    assert not measure(write(tmp_path / "ulaw.wav", samples, 8000, subtype="ULAW")).needs_review
    assert not measure(write(tmp_path / "narrow.wav", narrow)).needs_review


def test_untouched_real_calls_seldom_raise_an_alarm(data):
    paths = [path for name in ("harper-valley", "vapi", "ami") for path in (data / name / "calls").iterdir()]
    assert np.mean([measure(path).needs_review for path in paths]) <= 0.1


@pytest.mark.parametrize(
    ("name", "expected"), [("call-01", 3.9108), ("call-05", 2.2905), ("call-06", 3.1795)]
)
def test_dnsmos_agrees_with_microsofts_own_wrapper(name, expected):
    """The expected values are from speechmos.dnsmos.run, which needs librosa."""
    import soundfile

    from secondear.workflows.run import SAMPLES

    samples, rate = soundfile.read(SAMPLES / f"{name}.opus", dtype="float32")
    assert dnsmos.rate(samples[8 * rate : 17 * rate, 1].copy(), rate) == pytest.approx(expected, abs=0.01)
