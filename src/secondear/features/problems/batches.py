"""What other commands do about problems. The grouping is slow to import, so it is loaded only if needed."""

from collections.abc import Callable, Iterable, Iterator

from secondear.features.problems.analysis.cases import case_of
from secondear.records.problem import ProblemFinding
from secondear.records.scored import ScoredConversation
from secondear.store import problems as stored
from secondear.workspace import Workspace


def has_problems(space: Workspace) -> bool:
    if not space.has_database:
        return False
    with space.database.reading() as db:
        return bool(stored.by_id(db))


def problems_in(
    space: Workspace,
    read: Callable[[], Iterable[ScoredConversation]],
    discovers: bool = False,
    store: bool = True,
) -> list[ProblemFinding]:
    """Assigns a batch to the known problems, and returns those that it has.

    `read` streams the batch with all of its assessments. New problems are sought by words alone, which
    keeps a run quick.
    """

    def real() -> Iterator[ScoredConversation]:
        return (scored for scored in read() if scored.conversation.origin != "planted")

    if not (has_problems(space) or (discovers and any(case_of(scored).went_wrong for scored in real()))):
        return []
    from secondear.features.problems.survey import Survey

    survey = Survey.of(space, real())
    if discovers:
        survey.discover(by_meaning=False)
    if store:
        survey.save()
    return [finding for finding in survey.findings() if finding.status != "dismissed"]
