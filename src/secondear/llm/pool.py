"""Several models at work together, under one cap on spending."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, Self

from secondear.llm.budget import Budget
from secondear.llm.connect import require_key
from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.prices import Prices
from secondear.llm.prompt import Prompt
from secondear.records.errors import InputError
from secondear.records.reply import Reply, Usage
from secondear.records.settings import Price
from secondear.records.spending import JudgePlan, Spending

if TYPE_CHECKING:
    from secondear.llm.client import Client
    from secondear.llm.dispatcher import Dispatcher

_MOST_DOUBLINGS = 2  # of the room for a reply that was cut short


def check_model(
    model: ModelName,
    stated: Mapping[str, Price],
    spending: Spending,
    hears: bool = False,
    speaks: bool = False,
) -> None:
    """Raises InputError for a missing key, or for a cap that cannot be held, before anything is spent."""
    if spending.files:
        return
    if spending.batch and model.provider == "google-cloud":
        raise InputError(
            f"--batch does not work with {model}, as Vertex takes batches only through Cloud Storage or "
            f"BigQuery. Use google:{model.name}, or leave out --batch."
        )
    prices = Prices(model, stated.get(str(model)))
    if spending.max_cost_usd is not None and (problem := prices.why_no_cap(hears, speaks)):
        raise InputError(problem)
    if not spending.dry_run:
        require_key(model)


class Ask(Protocol):
    """`Pool.ask`, or something that stands in front of it."""

    async def __call__(
        self, model: ModelName, prompt: Prompt, most_output_tokens: int | None = None
    ) -> Reply: ...


class Pool:
    def __init__(self, spending: Spending, stated: Mapping[str, Price]) -> None:
        self.spending = spending
        self.budget = Budget(spending.max_cost_usd)
        self.usage: dict[str, Usage] = defaultdict(Usage)
        self._stated = stated
        self._open: dict[ModelName, tuple[Client, Dispatcher]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for client, _dispatcher in self._open.values():
            await client.close()

    def model(self, name: str, option: str, others: str = "", by_voice: bool = False) -> ModelName:
        model = ModelName.parse(name, option, others)
        check_model(model, self._stated, self.spending, hears=by_voice, speaks=by_voice)
        return model

    def plan(
        self, role: str, model: ModelName, requests: int, usage: Usage, spoken_tokens: int = 0
    ) -> JudgePlan:
        priced = self.prices(model).priced(usage, spoken_tokens=spoken_tokens)
        return JudgePlan(judge=f"{model}, as {role}", host=model.host, requests=requests, usage=priced)

    async def ask(self, model: ModelName, prompt: Prompt, most_output_tokens: int | None = None) -> Reply:
        """Sends a prompt. Raises a Fault once the tries have run out, or InputError for a bad key or name.

        Thinking can use up the usual room, so a reply that is cut short is asked for again with more, up to
        `most_output_tokens`. The result has the tokens of the last try, and the cost of all.
        """
        usual = self.spending.settings.max_output_tokens
        rooms = [usual * 2**doublings for doublings in range(_MOST_DOUBLINGS + 1)]
        first, *larger = sorted({min(room, most_output_tokens or room) for room in rooms})
        reply = await self._ask_once(model, prompt, first)
        for room in larger:
            if reply.finish != "length":
                break
            try:
                longer = await self._ask_once(model, prompt, room)
            except Fault as fault:
                if fault.kind in ("rejected", "too_long"):  # the model has no more room to give
                    break
                raise
            cost_usd = Usage.total([reply.usage, longer.usage]).cost_usd
            reply = replace(longer, usage=replace(longer.usage, cost_usd=cost_usd))
        return reply

    async def _ask_once(self, model: ModelName, prompt: Prompt, most_tokens: int) -> Reply:
        try:
            reply = await self.dispatcher(model).send(prompt, most_tokens)
        except Fault as fault:
            if fault.kind == "misconfigured":
                raise InputError(f"{model}: {fault}") from None
            raise Fault(fault.kind, f"{model}: {fault}") from None
        self.tally(model, reply.usage)
        return reply

    def dispatcher(self, model: ModelName) -> "Dispatcher":
        """Connects on first use. All requests to one model share its limits and its retries."""
        if model not in self._open:
            from secondear.llm.client import Client  # slow to import, and many runs need no model
            from secondear.llm.dispatcher import Dispatcher

            client = Client(self.prices(model), self.spending.settings)
            self._open[model] = client, Dispatcher(client, self.budget, self.spending.settings.concurrency)
        return self._open[model][1]

    def tally(self, model: ModelName, used: Usage) -> None:
        self.usage[str(model)] = Usage.total([self.usage[str(model)], used])

    def prices(self, model: ModelName) -> Prices:
        return Prices(model, self._stated.get(str(model)))
