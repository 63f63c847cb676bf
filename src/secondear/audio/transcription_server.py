"""A server that speaks OpenAI's transcription API. Its key is read where it is used, and is never stored."""

import logging
import os
import re
import time
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, FiniteFloat, ValidationError

from secondear.audio.clips import RATE_HZ, Passage
from secondear.audio.stream import Samples
from secondear.audio.utterance import Utterance
from secondear.records.conversation import Word
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.verdict import base_language

if TYPE_CHECKING:
    import httpx2

PREFIX = "openai:"
_OPENAI_URL = "https://api.openai.com/v1"
_TIMEOUT_S = 120
_RETRY_DELAYS_S = (1.0, 4.0)
_LONGEST_DELAY_S = 30
_TIMES_REFUSED = re.compile(r"response_format|verbose_json|timestamp", re.IGNORECASE)
# CLD2 has an outdated code for the first, and the second would pass for a code itself.
_CODES_BY_NAME = {"hebrew": "he", "lao": "lo"}

log = logging.getLogger(__name__)


class _TimedWord(BaseModel):
    word: str
    start: FiniteFloat
    end: FiniteFloat


class _Segment(BaseModel):
    words: list[_TimedWord] | None = None


class _Reply(BaseModel):
    text: str
    language: str | None = None
    words: list[_TimedWord] | None = None
    segments: list[_Segment] | None = None  # where whisper.cpp and some others put the words


@dataclass
class TranscriptionServer:
    model: str
    base_url: str
    env_prefix: str  # of its environment variables: TRANSCRIBE or OPENAI
    gives_times: bool = field(default=True, compare=False)  # until a reply shows otherwise

    @classmethod
    def named(cls, name: str) -> Self:
        """Checks `openai:MODEL` and the environment."""
        model = name.removeprefix(PREFIX).strip()
        if not model:
            raise InputError(f'--transcribe-model "{name}" names no model; write, say, openai:whisper-1')
        # A server with an address of its own is never sent the key that is meant for OpenAI.
        env_prefix = "TRANSCRIBE" if _variable("TRANSCRIBE_BASE_URL") else "OPENAI"
        base_url = (_variable(f"{env_prefix}_BASE_URL") or _OPENAI_URL).rstrip("/")
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?", base_url):
            raise InputError(
                f"{env_prefix}_BASE_URL must be an address such as http://localhost:8000/v1, with no "
                f"password or query in it. A key goes in {env_prefix}_API_KEY."
            )
        server = cls(model, base_url, env_prefix)
        if not server._key() and base_url == _OPENAI_URL:
            raise InputError(
                f"--transcribe-model {name} needs a key: set {env_prefix}_API_KEY in the environment, or "
                "set TRANSCRIBE_BASE_URL to the address of your own server"
            )
        return server

    @classmethod
    def load(cls, name: str) -> Self:
        """Returns the named server, and announces where the audio will go."""
        server = cls.named(name)
        log.warning(
            'Speech will be sent, unmasked, to %s to be transcribed by "%s". '
            "Any charge for it is not counted in --max-cost.",
            urlsplit(server.base_url).netloc,
            server.model,
        )
        return server

    def fingerprint(self) -> str:
        return fingerprint(PREFIX, self.base_url, self.model)

    def text_of(self, samples: Samples, language: str | None) -> str:
        return self._read(self._post(samples, language, {"response_format": "json"})).text.strip()

    def timed(self, samples: Samples, language: str | None) -> Passage | None:
        """Returns None if this server or model gives no word times."""
        if not self.gives_times:
            return None
        wanted = {"response_format": "verbose_json", "timestamp_granularities[]": "word"}
        response = self._post(samples, language, wanted)
        is_refused = response.status_code in (400, 422) and _TIMES_REFUSED.search(response.text)
        if not is_refused:
            reply = self._read(response)
            words = reply.words or [word for segment in reply.segments or () for word in segment.words or ()]
            if words or not reply.text.strip():
                heard_language = _language_code(reply.language) or language
                return Passage(reply.text, _as_written(words, reply.text), heard_language)
        self.gives_times = False
        return None

    def _key(self) -> str:
        key = _variable(f"{self.env_prefix}_API_KEY")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.env_prefix}_API_KEY holds a character that no key has; set it again")
        return key

    def _post(self, samples: Samples, language: str | None, wanted: dict[str, str]) -> "httpx2.Response":
        import httpx2

        form = {"model": self.model, **wanted}
        if language:
            form["language"] = language
        files = {"file": ("speech.wav", Utterance(samples, RATE_HZ).wav(), "audio/wav")}
        headers = {"Authorization": f"Bearer {key}"} if (key := self._key()) else {}
        url = f"{self.base_url}/audio/transcriptions"
        delays_s = list(_RETRY_DELAYS_S)
        while True:
            asked_s = 0
            try:
                response = _client().post(url, data=form, files=files, headers=headers)
            except httpx2.HTTPError as error:
                if not delays_s or isinstance(error, httpx2.TimeoutException):
                    advice = f"Check that it is running, and {self.env_prefix}_BASE_URL."
                    raise self._error(
                        f"did not answer ({str(error) or type(error).__name__}). {advice}"
                    ) from None
            else:
                if not delays_s or not _is_temporary(response):
                    return response
                asked_s = _retry_after_s(response)
            time.sleep(max(delays_s.pop(0), asked_s))

    def _read(self, response: "httpx2.Response") -> _Reply:
        status = response.status_code
        check_address = f"Check {self.env_prefix}_BASE_URL, which usually ends in /v1"
        if response.is_success:
            try:
                return _Reply.model_validate_json(response.content)
            except ValidationError:
                raise self._error(f"sent a reply that is not a transcription. {check_address}.") from None
        if status in (401, 403):  # the body is left out, since it may quote a part of the key
            raise self._error(f"refused the key (HTTP {status}). Check {self.env_prefix}_API_KEY.")
        said = response.text.replace(key, "[key]") if (key := self._key()) else response.text
        if _is_temporary(response):
            advice = "Run the command again later"
        else:
            advice = f'{check_address}, and the model\'s name, "{self.model}"'
        raise self._error(
            f"answered HTTP {status} ({' '.join(said.split())[:200] or 'no reason'}). {advice}."
        )

    def _error(self, what: str) -> InputError:
        return InputError(f"The transcription server at {self.base_url} {what}")


def _is_temporary(response: "httpx2.Response") -> bool:
    return response.status_code == 429 or response.is_server_error


def _retry_after_s(response: "httpx2.Response") -> int:
    stated = response.headers.get("retry-after", "")
    return min(int(stated), _LONGEST_DELAY_S) if stated.isdecimal() else 0


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


@cache
def _client() -> "httpx2.Client":
    import httpx2

    return httpx2.Client(timeout=_TIMEOUT_S, follow_redirects=False)  # audio goes only where was announced


def _as_written(timed: list[_TimedWord], text: str) -> list[Word]:
    """Takes each word's spacing and punctuation from the text, since OpenAI's timed words have neither."""
    words = []
    position = 0
    for word in timed:
        if not (bare := word.word.strip()):
            continue
        # The marks before it, itself, and the marks after it.
        pattern = re.compile(rf"\W*{re.escape(bare)}[^\w\s]*", re.IGNORECASE)
        match = pattern.match(text, position) or pattern.search(text, position, position + len(bare) + 30)
        written = f" {bare}"
        if match:
            follows_on = 0 < position == match.start()
            written = match[0] if follows_on else f" {match[0].strip()}"
            position = match.end()
        words.append(Word(text=written, start_s=word.start, end_s=max(word.start, word.end)))
    return words


def _language_code(language: str | None) -> str | None:
    """OpenAI names the language ("english"), and other servers give its code."""
    import pycld2

    given = base_language(language or "").replace(" ", "_")
    if given in _CODES_BY_NAME:
        return _CODES_BY_NAME[given]
    if re.fullmatch(r"[a-z]{2,3}", given):
        return given
    codes: dict[str, str] = {name.lower(): code for name, code in pycld2.LANGUAGES}
    return codes.get(given)
