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
    "openai": "openai-chat",  # only Chat Completions takes audio
    "anthropic": "anthropic",
}
_ADDRESSES = {
    "google": ("GOOGLE_GEMINI_BASE_URL", "generativelanguage.googleapis.com"),
    "google-cloud": ("GOOGLE_VERTEX_BASE_URL", "aiplatform.googleapis.com"),
    "openai-chat": ("OPENAI_BASE_URL", "api.openai.com"),
    "anthropic": ("ANTHROPIC_BASE_URL", "api.anthropic.com"),
}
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
        return urlsplit(self.base_url or "").hostname or _ADDRESSES[self.provider][1]

    @property
    def is_text_only(self) -> bool:
        """Whether the model is known not to take audio.

        An unfamiliar self-hosted model is assumed to take it.
        """
        if self.provider == "anthropic":
            return True
        at_openai = self.provider == "openai-chat" and not self.base_url
        return "audio" not in self.name and bool(at_openai or _TEXT_ONLY.match(self.name))
