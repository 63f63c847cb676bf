"""A suite of scripted text tasks, against an agent that takes no time. So all the time is ours."""

from pathlib import Path

from benchmarks.processes import SECONDEAR, cost_of

AGENT = """
def agent(messages):
    if messages[-1]["role"] == "tool":
        return "Your visit is booked, for forty-five dollars."
    call = {"name": "book", "arguments": {"day": "Monday"}}
    return {"role": "assistant", "tool_calls": [{"type": "function", "function": call}]}
"""
TASK = """
[[tasks]]
id = "visit-{0}"
goal = "I would like visit {0} on Monday."
must_call = [{{ tool = "book", arguments = {{ day = "Monday" }} }}]
must_tell = ["booked", "$45"]
must_not_tell = ["closed"]
"""


def measure(times: int, folder: Path) -> None:
    count = 200 * times
    (folder / "clinic.py").write_text(AGENT)
    (folder / "suite.toml").write_text("".join(map(TASK.format, range(count))))
    words = ("test", "suite.toml", "--agent=python:clinic.py:agent", "--junit=junit.xml")
    cost_of(SECONDEAR, *words, cwd=folder).show(f"{count:,} scripted tasks", "`test`")
