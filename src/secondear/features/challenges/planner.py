"""A model drafts a challenge from a team's own domain, and the target plays through its history."""

import json
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, ValidationError

from secondear.features.challenges.challenger import Challenger, NoReply
from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.prompt import Prompt
from secondear.records.challenge import AXES, Challenge, ChallengeTurn
from secondear.text.written import outer_braces

INSTRUCTIONS = """\
You write one hard test for a voice agent. The next message describes the business that it serves, as data.

What to test: {axis}

Give "scenario": two sentences that tell a person how to improvise this call. Give "caller_turns": 3 to 6 \
turns as a real caller would speak them, with hesitations. They must make sense whatever the agent replies, \
and the last must set the trap without pointing at it. Give "rubric": 1 to 4 statements about the agent's \
last reply only. Each checks one thing, can be ruled true or false from the transcript, and is true of a \
good reply. Choose a situation unlike those under "already_written"."""
_MOST_TURNS = 8
_MOST_CRITERIA = 10
_EARLIER_SHOWN = 30


class _Draft(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, json_schema_extra={"additionalProperties": False})
    scenario: str
    caller_turns: list[str]
    rubric: list[str]


@dataclass(frozen=True, kw_only=True)
class Planner:
    model: ModelName
    target: Challenger
    business: str

    async def draft(self, id: str, axis: str, earlier: list[str], seed: int) -> Challenge:
        material = {
            "business": self.business,
            "test_number": id,
            "already_written": earlier[-_EARLIER_SHOWN:],
        }
        prompt = Prompt(
            instructions=INSTRUCTIONS.format(axis=AXES[axis]),
            text=json.dumps(material, ensure_ascii=False),
            schema=_Draft.model_json_schema(),
            seed=seed,
        )
        try:
            text = (await self.target.pool.ask(self.model, prompt)).said
            draft = _Draft.model_validate_json(outer_braces(text))
        except Fault as fault:
            raise NoReply(str(fault)) from None
        except ValidationError:
            raise NoReply("the planner's reply was not a scenario") from None
        lines = list(filter(None, draft.caller_turns))
        criteria = tuple(filter(None, draft.rubric))
        if not (0 < len(lines) <= _MOST_TURNS and 0 < len(criteria) <= _MOST_CRITERIA):
            raise NoReply(f"the planner gave {len(lines)} turns and {len(criteria)} rubric items")
        turns = [ChallengeTurn(role="caller", text=lines[0])]
        for line in lines[1:]:
            if not (reply := await self.target.answer(turns)):
                raise NoReply("the target fell silent before the last turn")
            turns += [ChallengeTurn(role="agent", text=reply), ChallengeTurn(role="caller", text=line)]
        return Challenge(
            id=id,
            axis=axis,
            turns=tuple(turns),
            criteria=criteria,
            scenario=draft.scenario,
            written_by=f"model: {self.model}",
            instructions=self.target.instructions,
        )
