"""A job as its page shows it."""

import re
from typing import Any

from secondear.records.background import BackgroundJob
from secondear.render.app_wording import in_app
from secondear.workspace import Workspace

STATES = {
    "waiting": "Waiting",
    "running": "Running",
    "cancelling": "Stopping",
    "done": "Done",
    "failed": "Failed",
    "cancelled": "Cancelled",
}
_FREE_KINDS = ("upload", "pull")  # any other may cost money, and so must show its estimate again


def job_document(space: Workspace, job: BackgroundJob) -> dict[str, Any]:
    def shown(text: str) -> str:
        return in_app(re.sub(rf"{re.escape(str(space.folder))}/(uploads/\w+/files/)?", "", text))

    result = job.result
    return {
        "number": job.number,
        "title": job.title,
        "state": job.state,
        "status": _status(job),
        "is_active": job.is_active,
        "may_repeat": job.kind in _FREE_KINDS and job.state in ("failed", "cancelled"),
        "done": job.progress.done if job.progress else 0,
        "total": job.progress.total if job.progress else None,
        "notes": [text for note in job.notes if (text := shown(note))],
        "error": (shown(job.error) or job.error) if job.error else None,
        "lines": [text for line in result.lines if (text := shown(line))] if result else [],
        "link": _link(job),
        "links": result.links if result else {},
    }


def _link(job: BackgroundJob) -> str | None:
    if job.result and job.kind in _FREE_KINDS and job.result.data.get("run"):
        return f"/jobs/{job.number}/conversations"
    return job.result.link if job.result else None


def _status(job: BackgroundJob) -> str:
    if job.state != "running" or not job.progress:
        return STATES[job.state]
    total = f" of {job.progress.total:,}" if job.progress.total else ""
    return f"{job.progress.stage}: {job.progress.done:,}{total}"
