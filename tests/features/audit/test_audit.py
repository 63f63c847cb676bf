import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import secondear
from secondear import InputError
from tests.calls import command
from tests.features.validation.test_verdicts import MODEL, answering, write_rubric
from tests.provider import write_chats
from tests.ratings import random


def conversations(agents=20, tasks=60):
    draw = random()
    agent = np.repeat(np.arange(agents), tasks)
    reward = draw.random(len(agent)) < np.linspace(0.15, 0.85, agents)[agent]
    return pl.DataFrame(
        {
            "agent": [f"agent-{number}" for number in agent],
            "task": np.tile(np.arange(tasks), agents),
            "reward": reward.astype(int),
            "informed": np.where(reward, 6, 2) + draw.integers(-1, 2, len(agent)),
            "charmed": np.clip(np.rint(3 + agent / 6 + draw.normal(0, 1, len(agent))), 1, 7),
        }
    )


def audited(frame, **options):
    frame.write_csv("runs.csv")
    return {one.signal: one for one in secondear.audit("runs.csv", **options).signals}


def test_the_gauge_figures(data):
    found = {one.signal: one for one in secondear.audit(data / "gauge/agents.csv").signals}
    for name, rho, close, wide in (("opus_gate", 0.94, 23, 3), ("gpt_gate", 0.84, 31, 17)):
        one = found[name]
        assert one.rank_correlation.value == pytest.approx(rho, abs=0.005)
        assert (vars(one.close_pairs), vars(one.wide_pairs)) == (
            {"wrong": close, "total": 80},
            {"wrong": wide, "total": 215},
        )
        assert one.auc.value is None and one.auc.reason


def test_the_published_pass_k(data):
    [agent] = secondear.audit(data / "tau-bench").agents
    assert list(agent.pass_k.values()) == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=0.0005)


def test_a_signal_can_rank_well_and_mean_nothing(open_page):
    frame = conversations()
    found = audited(frame)
    assert (found["informed"].ranking_validity, found["informed"].construct_validity) == ("holds", "holds")
    charmed, liked = found["charmed"], frame.filter(pl.col("charmed") >= 5)
    assert (charmed.ranking_validity, charmed.construct_validity) == ("holds", "fails")
    failures = int((liked["reward"] == 0).sum())
    assert charmed.failed_given_satisfied.value == pytest.approx(failures / len(liked))
    assert charmed.ceiling_p == pytest.approx(stats.binomtest(failures, len(liked), 0.2, "greater").pvalue)
    good, bad = (frame.filter(reward=reward)["charmed"] for reward in (1, 0))
    assert charmed.auc.value == pytest.approx(stats.mannwhitneyu(good, bad)[0] / len(good) / len(bad))
    assert charmed.pleasant_failures[0]["score"] == 7
    assert len(json.loads(command("audit", "runs.csv", "--json", "--out", "a.html").stdout)["signals"]) == 2
    assert "charmed" in open_page("a.html").locator("body").inner_text()


def test_two_agents_cannot_show_a_ranking():
    one = audited(conversations(agents=2))["informed"]
    assert (one.ranking_validity, one.rank_correlation.value, one.resolution) == ("unknown", None, None)


def test_scores_that_are_missing_for_failures_draw_a_warning():
    kept = (pl.col("reward") == 1) | (pl.col("task") % 2 == 0)
    one = audited(conversations().with_columns(informed=pl.when(kept).then("informed")))["informed"]
    assert one.coverage_by_outcome["failed"].value == pytest.approx(0.5, abs=0.05)
    assert any("biased" in text for text in one.warnings)


def test_a_judge_that_favours_its_family():
    reward, own = np.linspace(0.2, 0.8, 20), np.arange(20) % 2 == 0
    fair = 1 + 5 * reward + random().normal(0, 0.05, 20)
    names = [f"{'claude' if is_own else 'llama'}-{number}" for number, is_own in enumerate(own)]
    frame = pl.DataFrame(
        {"agent": names, "reward": reward, "claude_judge": fair + 0.75 * own, "gpt_judge": fair}
    )
    found = audited(frame, scale="1-7")["claude_judge"].self_preference
    assert found.value == pytest.approx(0.75) and found.low > 0


def test_a_stored_audit_lets_a_judge_decide_until_the_simulator_changes(provider):
    def chats(simulator):
        return lambda n: {
            "agent": f"a{n // 20}",
            "reward": int(n % 20 < 2 + n // 20 * 2),
            "simulator": simulator,
        }

    write_chats(Path("chats.jsonl"), 160, chats("one"))
    write_rubric()
    provider.answer = answering([5 if chats("")(n)["reward"] else 1 for n in range(160)])
    secondear.run("chats.jsonl", judge=MODEL, rubric="ours.toml")

    def rule():
        return secondear.gate(baseline="a0", candidate="a7", metric="help").rules[0]

    assert rule().result == "inconclusive"
    assert secondear.audit().stored and rule().result == "pass"
    write_chats(Path("chats.jsonl"), 160, chats("two"))
    secondear.run("chats.jsonl", judge=MODEL, rubric="ours.toml")
    assert rule().result == "inconclusive" and "simulated caller has changed" in rule().reason
    assert any("lapsed" in text for text in secondear.audit().warnings)


@pytest.mark.parametrize(("reward", "message"), [(None, "verified"), (7, "from 0 to 1"), ("good", "line 2")])
def test_rewards_that_cannot_be_used(reward, message):
    frame = conversations(3, 5)
    with pytest.raises(InputError, match=message):
        audited(frame.drop("reward") if reward is None else frame.with_columns(reward=pl.lit(reward)))


def test_a_selection_with_no_reward_is_refused():
    frame = conversations(3, 5).with_columns(reward=pl.when(pl.col("agent") != "agent-0").then("reward"))
    with pytest.raises(InputError, match="verified"):
        audited(frame, where="agent=agent-0")


def test_self_preference_where_less_is_better():
    reward, own = np.linspace(0.2, 0.8, 20), np.arange(20) >= 10
    names = [f"{'claude' if is_own else 'llama'}-{number}" for number, is_own in enumerate(own)]
    fair = 7 - 5 * reward
    frame = pl.DataFrame(
        {"agent": names, "reward": reward, "claude_errors": fair - 0.75 * own, "gpt_errors": fair}
    )
    assert audited(frame, scale="1-7")["claude_errors"].self_preference.value == pytest.approx(0.75)
