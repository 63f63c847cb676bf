"""Long work that a page starts. To add a kind, write its function here and name it in `registry.py`."""

from secondear.features.background.jobs import cancel, find_job, recent_jobs, start
from secondear.records.background import Finished

__all__ = ["Finished", "cancel", "find_job", "recent_jobs", "start"]
