"""What tokens cost, from the settings or from the price list inside genai-prices."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache

import genai_prices
from genai_prices.types import PriceCalculation

from secondear.llm.models import ModelName
from secondear.llm.prompt import BYTES_PER_TOKEN, Prompt
from secondear.records.reply import Reply, Usage
from secondear.records.settings import Price

_SELLERS = {
    "google": "google",
    "google-cloud": "google",
    "openai-chat": "openai",
    "openai-responses": "openai",
    "anthropic": "anthropic",
}
_AUDIO_TOKENS_PER_S = 32  # Gemini's rate, the highest that is published
_BATCH_FACTOR = 0.5  # times the usual price, at OpenAI, Anthropic and Google
_CACHE_WRITE_FACTOR = 1.25  # times the input price, at both OpenAI and Anthropic


@dataclass(frozen=True, kw_only=True)
class CacheUse:
    """The input tokens that were read from the provider's prompt cache, or written to it."""

    read: int = 0
    audio_read: int = 0  # among those read
    written: int = 0
    written_for_an_hour: int = 0  # among those written

    def within(self, usage: Usage) -> "CacheUse":
        """Returns counts that fit the usage. Where the provider does not say, text is read before audio."""
        text_tokens = usage.input_tokens - usage.audio_tokens
        read = min(self.read, usage.input_tokens)
        audio_read = min(max(self.audio_read, read - text_tokens), read, usage.audio_tokens)
        written = min(self.written, text_tokens - (read - audio_read))
        return CacheUse(
            read=read,
            audio_read=audio_read,
            written=written,
            written_for_an_hour=min(self.written_for_an_hour, written),
        )


NO_CACHE = CacheUse()


@dataclass(frozen=True, kw_only=True)
class UnpricedReply:
    """A reply as it was read, with the other counts that its cost depends on. Its `raw` is still empty."""

    reply: Reply
    cache: CacheUse
    spoken_tokens: int = 0


@dataclass(frozen=True)
class Prices:
    model: ModelName
    stated: Price | None = None
    in_batch: bool = False

    def priced(
        self,
        usage: Usage,
        served_model: str | None = None,
        spoken_tokens: int = 0,
        cache: CacheUse = NO_CACHE,
    ) -> Usage:
        """Returns the usage with its cost, which is None if any of its tokens has no known rate."""
        if self.in_batch:
            usual = replace(self, in_batch=False).priced(usage, served_model, spoken_tokens, cache)
            return replace(usual, cost_usd=usual.cost_usd and usual.cost_usd * _BATCH_FACTOR)
        usage = replace(usage, audio_tokens=min(usage.audio_tokens, usage.input_tokens))
        spoken_tokens = min(spoken_tokens, usage.output_tokens)
        cache = cache.within(usage)
        if self.stated:
            return replace(usage, cost_usd=_stated_cost(self.stated, usage, spoken_tokens, cache))
        for name in filter(None, (served_model, self.model.name)):
            if listed := _listed(_SELLERS[self.model.provider], name):
                return replace(usage, cost_usd=_listed_cost(listed, usage, spoken_tokens, cache))
        return replace(usage, cost_usd=None)

    def likely(self, prompt: Prompt, output_tokens: int) -> Usage:
        usage = _usage_of(prompt, BYTES_PER_TOKEN, output_tokens)
        return self.priced(usage, spoken_tokens=output_tokens if prompt.speaks else 0)

    def most_usd(self, prompt: Prompt, most_output_tokens: int) -> float | None:
        """Returns the most that a request could cost. Some models write every prompt to their cache."""
        usage = _usage_of(prompt, 1, most_output_tokens)  # no token is shorter than a byte
        spoken_tokens = most_output_tokens if prompt.speaks else 0
        plain = self.priced(usage, None, spoken_tokens).cost_usd
        written = self.priced(usage, None, spoken_tokens, CacheUse(written=usage.input_tokens)).cost_usd
        return None if plain is None or written is None else max(plain, written)

    def why_no_cap(self, hears: bool, speaks: bool) -> str | None:
        """Says why spending on this model cannot be capped, and the fix. Returns None if it can be."""
        usage = Usage(input_tokens=1, audio_tokens=1 if hears else 0, output_tokens=1)
        if self.priced(usage, spoken_tokens=1 if speaks else 0).cost_usd is not None:
            return None
        is_text_priced = self.priced(Usage(input_tokens=1)).cost_usd is not None
        rates = ['"input"']
        if hears:
            rates.append('"audio"')
        if speaks:
            rates.append('"audio_output"')
        return (
            f"--max-cost cannot be held, as the {'audio price' if is_text_priced else 'price'} of "
            f'{self.model} is unknown. In secondear.toml, give its {", ".join(rates)} and "output" in USD '
            f'per million tokens under [prices."{self.model}"].'
        )


def _usage_of(prompt: Prompt, bytes_per_token: int, output_tokens: int) -> Usage:
    text_tokens = prompt.size_bytes // bytes_per_token
    audio_tokens = round(prompt.audio_s * _AUDIO_TOKENS_PER_S)
    return Usage(
        input_tokens=text_tokens + audio_tokens, audio_tokens=audio_tokens, output_tokens=output_tokens
    )


def _stated_cost(price: Price, usage: Usage, spoken_tokens: int, cache: CacheUse) -> float | None:
    text_read = cache.read - cache.audio_read
    write_rate = _CACHE_WRITE_FACTOR * price.input if price.cache_write is None else price.cache_write
    tokens_and_rates = [
        (usage.input_tokens - usage.audio_tokens - text_read - cache.written, price.input),
        (text_read, price.input if price.cache_read is None else price.cache_read),
        (cache.written, write_rate),
        (usage.audio_tokens, price.audio),
        (usage.output_tokens - spoken_tokens, price.output),
        (spoken_tokens, price.audio_output),
    ]
    cost = 0.0
    for tokens, rate in tokens_and_rates:
        if rate is not None:
            cost += tokens * rate
        elif tokens:
            return None
    return cost / 1e6


def _listed_cost(listed: PriceCalculation, usage: Usage, spoken_tokens: int, cache: CacheUse) -> float | None:
    rates = listed.model.get_prices(datetime.now(UTC))
    # Where Google lists one input rate, it is for audio and text alike. OpenAI's is for text alone.
    has_audio_rate = rates.input_audio_mtok is not None or listed.provider.id == "google"
    if (usage.audio_tokens and not has_audio_rate) or (spoken_tokens and rates.output_audio_mtok is None):
        return None
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        input_audio_tokens=usage.audio_tokens,
        cache_read_tokens=cache.read,
        cache_audio_read_tokens=cache.audio_read,
        cache_write_tokens=cache.written,
        cache_write_1h_tokens=cache.written_for_an_hour,
        output_tokens=usage.output_tokens,
        output_audio_tokens=spoken_tokens,
    )
    try:
        return float(rates.calc_price(tokens)["total_price"])
    except ValueError:  # the counts make no sense, but the reply is paid for and must not be lost
        return None


def context_tokens(model: ModelName) -> int | None:
    """The size of the model's context, if the price list gives it."""
    listed = _listed(_SELLERS[model.provider], model.name)
    return listed.model.context_window if listed else None


@lru_cache(maxsize=256)
def _listed(seller: str, name: str) -> PriceCalculation | None:
    """Looks a model up in the price list. It is cached, since the search takes far longer than pricing."""
    try:
        return genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name, provider_id=seller)
    except LookupError:
        return None
