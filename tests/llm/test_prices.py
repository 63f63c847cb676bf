from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.llm.models import ModelName
from secondear.llm.prices import CacheUse, Prices
from secondear.llm.prompt import Prompt
from secondear.records.reply import Usage
from secondear.records.settings import Price
from tests.calls import exchange, write
from tests.provider import Raw, reply_to, write_chats

HEARD = Usage(input_tokens=1000, audio_tokens=800, output_tokens=100)


@pytest.mark.parametrize(
    ("model", "counts", "micro_usd"),
    [
        (
            "anthropic:claude-sonnet-4-6",
            {"cache_read_input_tokens": 2000, "cache_creation_input_tokens": 4000},
            1000 * 3 + 2000 * 0.3 + 4000 * 3.75 + 100 * 15,
        ),
        (
            "openai-chat:gpt-5.6-cyber",
            {"prompt_tokens_details": {"cached_tokens": 200, "cache_write_tokens": 700}},
            100 * 12.5 + 200 * 1.25 + 700 * 15.625 + 100 * 75,
        ),
        ("google:gemini-3-flash-preview", {"cachedContentTokenCount": 600}, 400 * 0.5 + 600 * 0.05 + 100 * 3),
        (
            "openai-chat:own",
            {"prompt_tokens_details": {"cached_tokens": 200, "cache_write_tokens": 700}},
            100 * 2 + 200 * 0.5 + 700 * 2.5 + 100 * 10,
        ),
    ],
)
def test_cached_and_cache_write_tokens_have_their_own_rates(provider, model, counts, micro_usd):
    def answer(request):
        body = reply_to(request, request.scores())
        body["usage" if "usage" in body else "usageMetadata"] |= counts
        return Raw(body)

    provider.answer = answer
    Path("secondear.toml").write_text('[prices."openai-chat:own"]\ninput = 2\noutput = 10\ncache_read = 0.5')
    [bill] = secondear.run(write_chats(Path("chats.jsonl"), 1), judge=model).bills.values()
    assert bill.this_run.cost_usd == bill.all_runs.cost_usd == pytest.approx(micro_usd / 1e6)


def test_a_request_sets_aside_enough_to_write_its_prompt_to_the_cache():
    prices = Prices(ModelName.parse("openai-chat:gpt-5.6-cyber"))
    assert prices.most_usd(Prompt(instructions="x" * 1000), 10) == pytest.approx((15_625 + 750) / 1e6)


@pytest.mark.parametrize(
    ("model", "stated", "spoken_tokens", "micro_usd"),
    [
        ("openai-chat:gpt-4o-audio-preview", None, 0, None),
        ("openai-chat:own", Price(input=1, output=2), 0, None),
        ("openai-chat:own", Price(input=1, output=2, audio=4), 50, None),
        ("openai-chat:own", Price(input=1, output=2, audio=4, audio_output=8), 50, 200 + 3200 + 100 + 400),
        ("google:gemini-3.5-flash-lite", None, 0, 1000 * 0.3 + 100 * 2.5),
        ("google:gemini-3.5-flash-lite", None, 50, None),
    ],
)
def test_audio_with_no_rate_has_an_unknown_cost(model, stated, spoken_tokens, micro_usd):
    cost_usd = Prices(ModelName.parse(model), stated).priced(HEARD, spoken_tokens=spoken_tokens).cost_usd
    assert cost_usd == (micro_usd and pytest.approx(micro_usd / 1e6))


@pytest.mark.parametrize(
    ("cache", "micro_usd"),
    [
        (CacheUse(read=600, audio_read=600), 200 * 0.5 + 200 * 1 + 600 * 0.1 + 300),
        (CacheUse(read=600), 200 * 0.05 + 400 * 0.1 + 400 * 1 + 300),
        (CacheUse(read=5000, written=5000), 200 * 0.05 + 800 * 0.1 + 300),
    ],
)
def test_cached_audio_is_priced_even_from_counts_that_do_not_add_up(cache, micro_usd):
    prices = Prices(ModelName.parse("google:gemini-3-flash-preview"))
    assert prices.priced(HEARD, cache=cache).cost_usd == pytest.approx(micro_usd / 1e6)


def test_audio_with_no_rate_cannot_be_capped(provider, calls):
    model = "openai-chat:gpt-4o-audio-preview"
    write(calls / "one.wav", exchange())
    with pytest.raises(InputError, match=r'audio price .* is unknown.* "audio"'):
        secondear.run(calls, judge=model, max_cost=5)
    with pytest.raises(InputError, match=r'audio price .* is unknown.* "audio_output"'):
        secondear.simulate(agent=f"realtime:{model}", max_cost=5)
    with pytest.raises(InputError, match=r"audio price .* is unknown"):
        secondear.run_challenge("sample", agent=model, judge=model, limit=1, max_cost=5)
    assert not provider.requests
