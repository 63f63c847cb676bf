"""A judge that has learned the rated conversations by heart. The chats are synthetic."""

import json
import re
from pathlib import Path

import pytest

import secondear
from secondear.features.rounds.rater_tasks import respond, task_for, worklist
from secondear.workspace import Workspace
from tests.features.improve.test_improve import JUDGE, write_rubric
from tests.provider import write_chats


@pytest.mark.slow
@pytest.mark.parametrize("is_tuned", [True, False])
def test_a_judge_cannot_narrow_the_interval_with_ratings_that_it_was_tuned_on(provider, is_tuned):
    secondear.import_data(write_chats(Path("chats.jsonl"), 100, lambda n: {"agent": f"v{n % 2 + 1}"}))
    write_rubric()
    space = Workspace(None)
    for agent in ("v1", "v2"):
        secondear.create_round(rubric="care.toml", rater="ana", size=20, where=f"agent={agent}")
    failed, keys = set(), []
    for task in worklist(space, "ana"):
        conversation = task_for(space, "ana", task["id"]).conversation
        fails = conversation.fields()["agent"] == "v2" and len(failed) < 10
        if fails:
            failed.add(re.search(r"order \d+", conversation.transcript[0].text)[0] + "?")
        keys.append(conversation.key)
        respond(space, "ana", task["id"], answers={"handled": "fail" if fails else "pass"})
    if is_tuned:
        Path("care.toml").write_text(f"tuned_on = {json.dumps(keys)}\n{Path('care.toml').read_text()}")
    provider.answer = lambda asked: asked.scores(
        "fail" if any(f in asked.text for f in failed) else "pass", ()
    )
    secondear.run(judge=JUDGE, rubric="care.toml")
    rule = secondear.gate(baseline="v1", candidate="v2", metric="handled", corrected_by="people").rules[0]
    assert rule.correction.ratings == (20, 20)
    assert (rule.candidate == pytest.approx(0.5)) == is_tuned
    assert ("20 of the candidate's rated conversations" in rule.reason) == is_tuned
