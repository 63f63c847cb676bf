"""What the lines to realtime models share: an address, the sound, and the cost."""

import base64
import re

from secondear.audio.utterance import Utterance
from secondear.features.simulation.endings import OUTAGE, Ended
from secondear.features.simulation.voice.line import CallContext
from secondear.features.simulation.voice.websocket import WebSocketLine
from secondear.llm.budget import Hold
from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prices import NO_CACHE, CacheUse
from secondear.records.reply import Usage

OUTPUT_HZ = 24_000
_MOST_NEW_TOKENS_IN = 4000  # from one reply to the next


class ModelLine(WebSocketLine):
    """A line to a realtime model.

    The next reply can come at any time, so the most that it could cost is always set aside.
    """

    is_a_model = True

    def __init__(self, model: ModelName, pool: Pool, context: CallContext) -> None:
        super().__init__(model.name, context)
        self.model = model
        self.pool = pool
        self.most_tokens = pool.spending.settings.max_output_tokens
        self._hold: Hold | None = None
        self._used = Usage()

    def url(self, usual: str, path: str) -> str:
        return re.sub("^http", "ws", (self.model.base_url or usual).rstrip("/")) + path

    async def reserve(self, tokens_so_far: int, is_open: bool = False) -> None:
        tokens_in = tokens_so_far + _MOST_NEW_TOKENS_IN
        most = Usage(input_tokens=tokens_in, audio_tokens=tokens_in, output_tokens=self.most_tokens)
        most_usd = self.pool.prices(self.model).priced(most, spoken_tokens=self.most_tokens).cost_usd or 0
        try:
            self._hold = await self.pool.budget.hold(most_usd, "open call" if is_open else "new call")
        except Fault as fault:
            raise Ended(OUTAGE, str(fault)) from None

    async def charge(self, used: Usage, spoken_tokens: int, cache: CacheUse = NO_CACHE) -> None:
        used = self.pool.prices(self.model).priced(used, spoken_tokens=spoken_tokens, cache=cache)
        self.pool.tally(self.model, used)
        self._used = Usage.total([self._used, used])
        self.cost_usd = self._used.cost_usd
        self.settle(used.cost_usd)
        await self.reserve(used.input_tokens + used.output_tokens, is_open=True)

    def settle(self, cost_usd: float | None = 0.0) -> None:
        if self._hold:
            self.pool.budget.settle(self._hold, cost_usd)
        self._hold = None

    def play(self, encoded: str, rate_hz: int = OUTPUT_HZ) -> float:
        sound = Utterance.of_pcm(base64.b64decode(encoded, altchars=b"-_"), rate_hz)
        return self.context.playback.add(sound, self.context.now_s())
