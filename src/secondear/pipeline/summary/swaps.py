"""Calls whose channels are probably the wrong way round."""

from secondear.records.scored import ScoredConversation

_FIX = "Check its channel map: use --agent-channel, or agent_channel in a sheet or sidecar."


class MirrorFinder:
    """Finds pairs of calls that are one recording with the speakers exchanged."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[str, str]] = {}
        self.warnings: dict[str, tuple[str, str]] = {}  # the id and the warning, by key

    def add(self, scored: ScoredConversation) -> None:
        caller, agent = (
            tuple(m.span_s for m in scored.moments if (m.kind, m.role) == ("speech", role))
            for role in ("caller", "agent")
        )
        if not (caller and agent):
            return
        # Coarse, so that a copy which was also encoded again usually still matches.
        sides = [(round(spans[0][0], 1), round(spans[-1][1], 1)) for spans in (caller, agent)]
        length = round(scored.duration_s or 0, 1)
        this = (scored.conversation.key, scored.id)
        if twin := self._seen.get(hash((length, sides[1], sides[0]))):
            for (key, id), (_, other_id) in ((this, twin), (twin, this)):
                self.warnings[key] = (
                    id,
                    f'This is "{other_id}" with the channels swapped, so one is wrong. {_FIX}',
                )
        self._seen[hash((length, *sides))] = this
