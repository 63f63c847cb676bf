"""Model names, and what can be told from them without asking the provider."""

import os
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from secondear.records.errors import InputError

_PROVIDERS = {
    "google": "google",
    "google-gla": "google",
    "google-cloud": "google-cloud",
    "google-vertex": "google-cloud",
    "openai-chat": "openai-chat",
    "openai": "openai-chat",  # stored fingerprints hold this name, whichever API is used
    "openai-responses": "openai-responses",
    "anthropic": "anthropic",
}
_ADDRESSES = {
    "google": ("GOOGLE_GEMINI_BASE_URL", "generativelanguage.googleapis.com"),
    "google-cloud": ("GOOGLE_VERTEX_BASE_URL", "aiplatform.googleapis.com"),
    "openai-chat": ("OPENAI_BASE_URL", "api.openai.com"),
    "openai-responses": ("OPENAI_BASE_URL", "api.openai.com"),
    "anthropic": ("ANTHROPIC_BASE_URL", "api.anthropic.com"),
}
_OPENAI_HOST = re.compile(r"(\w+\.)?api\.openai\.com")
_OPENAI_MODEL = re.compile(r"gpt-(?!oss)|o\d")
_CHAT_ONLY = re.compile(r"audio|-search")  # OpenAI's models that the Responses API does not serve
_TEXT_ONLY = re.compile(r"gpt-|chatgpt|o\d|claude|gemma-[123]-")


@dataclass(frozen=True)
class ModelName:
    provider: str
    name: str

    @classmethod
    def parse(
        cls,
        text: str,
        option: str = "--judge",
        others: str = "builtin, none, patterns, small:NAME, cascade:NAME, ",
    ) -> Self:
        prefix, _, name = text.strip().partition(":")
        if prefix not in _PROVIDERS or not name:
            raise InputError(
                f'{option} "{text}" is not known; use {others}google:MODEL, google-cloud:MODEL, '
                "openai-chat:MODEL or anthropic:MODEL"
            )
        return cls(_PROVIDERS[prefix], name)

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def base_url(self) -> str | None:
        return os.environ.get(_ADDRESSES[self.provider][0]) or None

    @property
    def host(self) -> str:
        if given := urlsplit(self.base_url or "").hostname:
            return given
        usual = _ADDRESSES[self.provider][1]
        location = vertex_location() if self.provider == "google-cloud" else None
        if location in (None, "global"):
            return usual
        return (
            f"aiplatform.{location}.rep.googleapis.com" if location in ("us", "eu") else f"{location}-{usual}"
        )

    @property
    def is_at_openai(self) -> bool:
        return self.provider.startswith("openai") and bool(_OPENAI_HOST.fullmatch(self.host))

    @property
    def is_openai_compatible(self) -> bool:
        """Whether it is another maker's model, on a server that speaks OpenAI's Chat Completions."""
        return self.provider == "openai-chat" and not (self.is_at_openai or _OPENAI_MODEL.match(self.name))

    @property
    def refuses_schemas(self) -> bool:
        """OpenAI's audio models refuse a response format, though their family takes one."""
        return self.provider == "openai-chat" and self.name.startswith("gpt-") and "audio" in self.name

    @property
    def uses_responses(self) -> bool:
        """Whether it is asked through the Responses API, the only one where OpenAI's reasoners take tools."""
        return self.provider == "openai-responses" or (self.is_at_openai and not _CHAT_ONLY.search(self.name))

    @property
    def is_text_only(self) -> bool:
        """Whether the model is known not to take audio.

        An unfamiliar self-hosted model is assumed to take it.
        """
        if self.provider == "anthropic" or self.uses_responses:
            return True
        return "audio" not in self.name and bool(self.is_at_openai or _TEXT_ONLY.match(self.name))


def vertex_location() -> str | None:
    """Returns the region that Vertex is asked in, or None if an API key alone is used, which has none."""
    if location := os.environ.get("GOOGLE_CLOUD_LOCATION", "").strip():
        return location
    has_project = os.environ.get("GOOGLE_CLOUD_PROJECT") or os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
    return "us-central1" if has_project else None
