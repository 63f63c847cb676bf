"""Scripted callers against the reference agent. The baseline is the main job on the finished chats."""

from pathlib import Path

from benchmarks.processes import SECONDEAR, cost_of


def measure(times: int, folder: Path) -> None:
    job, words = f"{180 * times:,} simulated chats", ("--domain=retail", "--agent=reference")
    cost_of(SECONDEAR, "simulate", *words, f"--trials={5 * times}", cwd=folder).show(job, "`simulate`")
    cost_of(SECONDEAR, "run", cwd=folder).show(job, "`run` on them afterwards")
