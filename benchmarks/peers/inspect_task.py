"""The judging benchmark's job, for Inspect AI: the same prompts and schema, one request a transcript."""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, ResponseSchema
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import generate


@scorer(metrics=[mean()])
def resolution():
    async def score(state, _target):
        return Score(value=json.loads(state.output.completion)["resolution"]["score"])

    return score


@task
def judge(requests: str) -> Task:
    bodies = json.loads(Path(requests).read_text())
    samples = [
        Sample(input=[ChatMessageSystem(content=system["content"]), ChatMessageUser(content=user["content"])])
        for system, user in (body["messages"] for body in bodies)
    ]
    schema = ResponseSchema(name="scores", json_schema=bodies[0]["response_format"]["json_schema"]["schema"])
    return Task(
        dataset=samples, solver=generate(), scorer=resolution(), config=GenerateConfig(response_schema=schema)
    )
