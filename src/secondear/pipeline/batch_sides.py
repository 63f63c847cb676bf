"""Finding the agent, in the calls that leave it in doubt, from the rest of their batch."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from secondear.pipeline.recurring_voices import RecurringVoices
from secondear.records.conversation import AgentSide, Conversation
from secondear.records.scored import ScoredConversation
from secondear.scorers.agent_side import swapped
from secondear.store import conversations
from secondear.store.database import PAGE_ROWS
from secondear.workspace import Workspace


def settle_sides(space: Workspace, batch: Iterable[ScoredConversation]) -> list[str]:
    """Returns the keys of the calls whose speakers were exchanged, and must be measured again."""
    voices = RecurringVoices()
    for scored in batch:
        voices.add(scored)
    exchanged = []
    decisions = filter(None, (_decide(scored, voices) for scored in batch))
    while page := list(islice(decisions, PAGE_ROWS)):
        with space.database.writing() as db:
            conversations.save(db, [conversation for conversation, _ in page])
        exchanged += [conversation.key for conversation, is_exchanged in page if is_exchanged]
    return exchanged


def _decide(scored: ScoredConversation, voices: RecurringVoices) -> tuple[Conversation, bool] | None:
    side = scored.conversation.agent_side
    if side is None or side.basis != "assumed" or not (decision := voices.agent_of(scored)):
        return None
    role, reason = decision
    conversation = replace(scored.conversation, agent_side=AgentSide(basis="batch", reasons=(reason,)))
    if role == "agent":
        return conversation, False
    return swapped(conversation, is_mixed=scored.layout == "mixed"), True
