"""What tokens cost, from the settings or from the price list inside genai-prices."""

from dataclasses import dataclass, replace
from functools import lru_cache

import genai_prices
from genai_prices.types import PriceCalculation

from secondear.llm.models import ModelName
from secondear.llm.prompt import BYTES_PER_TOKEN, Prompt
from secondear.records.reply import Usage
from secondear.records.settings import Price

_SELLERS = {"google": "google", "google-cloud": "google", "openai-chat": "openai", "anthropic": "anthropic"}
_AUDIO_TOKENS_PER_S = 32  # Gemini's rate, the highest that is published


@dataclass(frozen=True)
class Prices:
    model: ModelName
    stated: Price | None = None

    def priced(self, usage: Usage, served_model: str | None = None, spoken_tokens: int = 0) -> Usage:
        if self.stated:
            text_tokens = usage.input_tokens - usage.audio_tokens
            audio_price = self.stated.input if self.stated.audio is None else self.stated.audio
            cost = text_tokens * self.stated.input + usage.audio_tokens * audio_price
            return replace(usage, cost_usd=(cost + usage.output_tokens * self.stated.output) / 1e6)
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            input_audio_tokens=usage.audio_tokens,
            output_tokens=usage.output_tokens,
            output_audio_tokens=spoken_tokens,
        )
        for name in filter(None, (served_model, self.model.name)):
            if listed := _listed(_SELLERS[self.model.provider], name):
                return replace(
                    usage, cost_usd=float(listed.model.calc_price(tokens, listed.provider).total_price)
                )
        return replace(usage, cost_usd=None)

    def likely(self, prompt: Prompt, output_tokens: int) -> Usage:
        return self._for(prompt, BYTES_PER_TOKEN, output_tokens)

    def at_most(self, prompt: Prompt, most_output_tokens: int) -> Usage:
        return self._for(prompt, 1, most_output_tokens)  # no token is shorter than a byte

    def _for(self, prompt: Prompt, bytes_per_token: int, output_tokens: int) -> Usage:
        text_tokens = prompt.size_bytes // bytes_per_token
        audio_tokens = round(prompt.audio_s * _AUDIO_TOKENS_PER_S)
        return self.priced(
            Usage(
                input_tokens=text_tokens + audio_tokens,
                audio_tokens=audio_tokens,
                output_tokens=output_tokens,
            ),
            spoken_tokens=output_tokens if prompt.speaks else 0,
        )


@lru_cache(maxsize=256)
def _listed(seller: str, name: str) -> PriceCalculation | None:
    """Looks a model up in the price list. It is cached, since the search takes far longer than pricing."""
    try:
        return genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name, provider_id=seller)
    except LookupError:
        return None
