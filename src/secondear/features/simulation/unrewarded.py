"""Tasks that expect nothing. Any agent would pass them, so they have no reward."""

from dataclasses import replace

from secondear.features.simulation.grid import TrialGrid
from secondear.features.simulation.task_choice import some_ids
from secondear.store import conversations
from secondear.store.database import in_pages
from secondear.workspace import Workspace


def leave_unrewarded(space: Workspace, grid: TrialGrid) -> list[str]:
    """Removes any reward that an earlier release stored for these tasks, and returns a warning of them."""
    tasks = [task for task in grid.tasks if not task.has_expectations]
    if grid.setting.verify or not tasks:
        return []
    for keys in in_pages([trial.key for trial in replace(grid, tasks=tasks)]):
        with space.database.writing() as db:
            cleared = [
                replace(conversation, outcome=replace(conversation.outcome, reward=None))
                for conversation in conversations.with_keys(db, keys).values()
                if conversation.outcome and conversation.outcome.reward is not None
                if not conversation.outcome.from_events
            ]
            conversations.save(db, cleared)
    names = some_ids([task.id for task in tasks])
    return [
        f"There is no reward for {len(tasks):,} of the {len(grid.tasks):,} tasks, as they have no "
        f'expectations: {names}. Give each "expect" or "must_tell", or add --verify.'
    ]
