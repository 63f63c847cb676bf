import io
from pathlib import Path

import numpy as np
import pytest
import soundfile

import secondear
from secondear import InputError
from secondear.scorers.model_judge import presentation
from tests.calls import exchange, write
from tests.provider import Raw, reply_to

OWN = "openai-chat:own"


def test_stereo_has_the_caller_on_the_left_and_needs_two_sides(provider, calls):
    write(calls / "a.wav", exchange())
    secondear.run(calls, judge=OWN, presentation="stereo")
    heard, _ = soundfile.read(io.BytesIO(provider.requests[0].audio))
    np.testing.assert_allclose(heard, exchange(), rtol=0, atol=1e-4)
    with pytest.raises(InputError, match="--presentation mix"):
        secondear.run(write(Path("mono/b.wav"), exchange().sum(axis=1)), judge=OWN, presentation="stereo")


@pytest.mark.parametrize("rate_hz", [8000, 16000])
def test_a_long_call_keeps_its_sides_apart_as_mp3(provider, calls, monkeypatch, rate_hz):
    monkeypatch.setattr(presentation, "_LOSSLESS_S", 10)
    write(calls / "a.wav", exchange(), rate_hz)
    secondear.run(calls, judge=OWN, presentation="stereo")
    assert '"mp3"' in provider.requests[0].text
    greeting = soundfile.read(io.BytesIO(provider.requests[0].audio))[0][: 3 * rate_hz]
    assert greeting[:, 0].std() < greeting[:, 1].std() / 20


@pytest.mark.slow
def test_a_model_that_hears_only_30_s_is_noticed_and_shorter_parts_mend_it(provider, calls):
    def length_s(request):
        return soundfile.info(io.BytesIO(request.audio)).duration

    def answer(request):
        heard_s = min(length_s(request), 30 if request.body["model"] == "short" else np.inf)
        tokens = len(str(request.body["messages"][-1]["content"][0])) // 2 + 900 + round(6.25 * heard_s)
        usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
        return Raw(reply_to(request, request.scores()) | {"usage": usage})

    def health(model):
        summary = secondear.run(calls, judge=f"openai-chat:{model}").summary
        return summary.judge_health[f"openai-chat:{model}/voice"].warnings, summary.judges[0].fingerprint

    provider.answer = answer
    for copies in (3, 6):
        write(calls / f"{copies}.wav", np.tile(exchange(), (copies, 1)))
    assert health("whole")[0] == []
    [warning], before = health("short")
    assert "longest_part_s = 30" in warning
    provider.requests.clear()
    Path("secondear.toml").write_text("[judging]\nlongest_part_s = 30")
    warnings, after = health("short")
    assert (warnings, after != before) == ([], True)
    lengths_s = list(map(length_s, provider.requests))
    assert max(lengths_s) <= 30
    assert sum(lengths_s) == pytest.approx(9 * len(exchange()) / 16000, abs=0.1)
