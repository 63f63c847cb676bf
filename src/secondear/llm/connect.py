"""Building each provider's client. Keys come from the environment only; retries are left to us."""

import os
from typing import TYPE_CHECKING

import httpx2

from secondear.llm.models import ModelName
from secondear.records.errors import InputError

if TYPE_CHECKING:
    from pydantic_ai.models import Model

KEYS = {
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "google-cloud": ("GOOGLE_CLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_API_KEY"),
    "openai-chat": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),  # a self-hosted server may need no key
    "openai-responses": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": ("ANTHROPIC_API_KEY",),
}
_NO_KEY = "none"


def require_key(model: ModelName) -> None:
    if not any(os.environ.get(name) for name in KEYS[model.provider]):
        raise InputError(f"{model} needs a key: set {' or '.join(KEYS[model.provider])} in the environment")


def key_for(model: ModelName) -> str:
    keys = (os.environ.get(name, "").strip() for name in KEYS[model.provider] if name.endswith("_KEY"))
    return next(filter(None, keys), _NO_KEY)


def without_keys(text: str) -> str:
    for names in KEYS.values():
        for name in names:
            if name.endswith("_KEY") and len(key := os.environ.get(name, "").strip()) >= 8:
                text = text.replace(key, "[key]")
    return text


def connect(model: ModelName, http: httpx2.AsyncClient, dry_run: bool, by_max_tokens: bool) -> "Model":
    """Builds the model's client. Only its provider's SDK is imported, since each takes a second or more.

    `by_max_tokens` gives Chat Completions its limit under that older name.
    """
    key = key_for(model)
    if model.provider.startswith("openai"):
        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
        from pydantic_ai.profiles.openai import OpenAIModelProfile
        from pydantic_ai.providers.openai import OpenAIProvider

        openai = AsyncOpenAI(api_key=key, base_url=model.base_url, http_client=http, max_retries=0)
        provider = OpenAIProvider(openai_client=openai)
        if model.uses_responses:
            return OpenAIResponsesModel(model.name, provider=provider)
        profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=not by_max_tokens)
        return OpenAIChatModel(model.name, provider=provider, profile=profile)
    if model.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(api_key=key, base_url=model.base_url, http_client=http, max_retries=0)
        return AnthropicModel(model.name, provider=AnthropicProvider(anthropic_client=anthropic))
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    if model.provider == "google":
        return GoogleModel(
            model.name, provider=GoogleProvider(api_key=key, http_client=http, base_url=model.base_url)
        )
    from secondear.llm.vertex import vertex_provider

    return GoogleModel(model.name, provider=vertex_provider(model, http, dry_run))
