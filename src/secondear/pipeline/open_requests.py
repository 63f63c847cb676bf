"""Writing the requests that have no answer yet to a file, for a model that is elsewhere."""

from collections.abc import Iterable
from pathlib import Path

from secondear.formats.drafts import drafted
from secondear.llm.models import ModelName
from secondear.llm.prompt import Prompt
from secondear.llm.request_files import request_line
from secondear.records.settings import JudgingSettings


def write_requests(
    path: Path, requests: Iterable[tuple[str, ModelName, Prompt]], settings: JudgingSettings
) -> int:
    """Writes each prompt under its custom_id, and returns how many. The file appears only when whole."""
    count = 0
    with drafted(path) as draft, draft.open("w", encoding="utf-8") as file:
        for custom_id, model, prompt in requests:
            file.write(request_line(custom_id, model, prompt, settings))
            count += 1
    return count
