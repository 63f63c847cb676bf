import json
from pathlib import Path

import krippendorff
import numpy as np
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

import secondear
from secondear import InputError
from secondear.features.rounds import rater_tasks as rating
from secondear.features.validation.analysis.category_ruling import CategoryEvidence, rule
from secondear.records.ratings import Scale
from secondear.records.settings import Validation
from secondear.stats.bootstrap import Bootstrap
from secondear.stats.panel import RatingPanel
from secondear.workspace import Workspace
from tests.calls import command
from tests.provider import write_chats

NAMES = ["resolved", "Rightly refused", "transferred", "failed"]
SHARES = [0.45, 0.15, 0.2, 0.2]


def answers(items, *skills, seed=0):
    """Synthetic raters, each of whom knows the truth with this chance and otherwise guesses."""
    random = np.random.default_rng(seed)
    truth = random.choice(4, items, p=SHARES)
    guesses = random.choice(4, (len(skills), items), p=SHARES)
    return np.where(random.random(guesses.shape) < np.array(skills)[:, None], truth, guesses)


def write_sheet(given, extra=""):
    rows = (
        f"chat-{n},{rater},outcome,{NAMES[answer]}\n"
        for rater, own in zip(("judge", "ann", "bob", "cy"), given, strict=False)
        for n, answer in enumerate(own)
    )
    Path("sheet.csv").write_text("item,rater,dimension,answer\n" + "".join(rows) + extra)
    return "sheet.csv"


def trusted_share(items, judge, people, runs):
    """The share of seeded runs in which the judge is trusted."""
    trusted = 0
    for seed in range(runs):
        given = answers(items, judge, *people, seed=seed).astype(float)
        item, person = np.divmod(np.arange(items * len(people)), len(people))
        evidence = CategoryEvidence(
            panel=RatingPanel(item=item, person=person, value=given[1:].T.ravel(), people=len(people)),
            scale=Scale(0, 4),
            scores=given[0],
            held_out=given[0],
            asked=np.ones(items, bool),
            same_scale=False,
            bootstrap=Bootstrap(np.arange(items), 1000, 0),
            categories=NAMES,
        )
        trusted += rule(evidence, Validation()).verdict == "trusted"
    return trusted / runs


@pytest.mark.slow
def test_a_worse_judge_is_seldom_trusted_and_an_equal_one_mostly():
    # A person's kappa is 0.72, and the worse judge's 0.60.
    assert trusted_share(60, 0.706, [0.85] * 2, 100) <= 0.05
    assert trusted_share(200, 0.706, [0.85] * 3, 100) <= 0.05
    assert trusted_share(200, 0.85, [0.85] * 3, 30) > 0.6


@pytest.mark.slow
def test_figures_match_the_references_in_json_terminal_and_page():
    given = answers(200, 0.9, 0.8, 0.8, 0.8)
    sheet = write_sheet(given, "chat-0,dee,outcome,cannot tell\n")
    found = json.loads(
        command("validate", sheet, "--resamples", "200", "--json", "--out", "page.html").stdout
    )
    [result] = found["results"]
    counts = np.zeros((4, 4), int)
    place = np.array([result["confusion"]["categories"].index(n.lower().replace(" ", "_")) for n in NAMES])
    np.add.at(counts, (place[given[1:]], place[given[[0, 0, 0]]]), 1)
    assert result["confusion"]["counts"] == counts.tolist()
    assert result["kappa"]["value"] == pytest.approx(cohens_kappa(counts).kappa)
    alpha = krippendorff.alpha(given[1:], level_of_measurement="nominal")
    assert result["alpha_humans"]["value"] == pytest.approx(alpha)
    assert result["kappa_person_others"]["value"] == pytest.approx(alpha, abs=0.01)
    assert result["exact_agreement"]["low"] < np.trace(counts) / 600 < result["exact_agreement"]["high"]
    assert (result["verdict"], found["rows"]["read"], found["rows"]["used"]) == ("trusted", 801, 800)
    assert "rightly_refused" in Path("page.html").read_text()
    assert "3 rightly_refused" in command("validate", sheet, "--resamples", "200").stdout
    for refusing in (secondear.calibrate, secondear.estimate):
        with pytest.raises(InputError, match="outcome are categories"):
            refusing(sheet)


def test_wide_sheets_and_sheets_that_also_have_scores():
    given = answers(80, 0.1, 0.9, 0.9)
    rows = (f"c{n},{','.join(NAMES[a] for a in row)},{'ab'[n % 2]}\n" for n, row in enumerate(given.T))
    Path("wide.csv").write_text("item,judge,ann,bob,site\n" + "".join(rows))
    [result] = secondear.validate("wide.csv", by="site", resamples=200).results
    assert (result.verdict, len(result.strata)) == ("not_trusted", 2)
    scores = "".join(f"chat-{n},{who},tone,{n % 5 + 1}\n" for n in range(80) for who in ("judge", "ann"))
    sheet = write_sheet(given, scores + "chat-0,ann,outcome,abandoned\n")
    both = json.loads(command("validate", sheet, "--resamples", "200", "--json", "--out", "page.html").stdout)
    assert [row["answer"] for row in both["results"]] == ["category", "scale"]
    assert both["rows"]["left_out"] == {"one of a rater's conflicting categories": 2}
    assert len(secondear.validate(sheet, dimension="outcome", resamples=200).results) == 1
    assert "are categories" in secondear.estimate(sheet).warnings[-1]


def test_imported_categories_get_a_stored_verdict_and_later_looks_are_counted():
    given = answers(200, 0.9, 0.8, 0.8)
    for items, look in ((150, 1), (200, 2)):
        secondear.import_data(write_sheet(given[:, :items]), rubric="outcome")
        [result] = secondear.validate(resamples=200).results
        assert (result.look, result.n_items) == (look, items)
    assert Workspace().verdicts().latest(result.fingerprint, "outcome").name == result.verdict == "trusted"
    with pytest.raises(InputError, match='"solved", which is no answer on outcome'):
        secondear.import_data(write_sheet(given, "chat-0,dee,outcome,solved\n"), rubric="outcome")


def test_a_round_asks_for_categories_and_leaves_text_out():
    secondear.import_data(write_chats(Path("chats.jsonl"), 12, lambda n: {}))
    secondear.settle("chat-0", "outcome=failed", rubric="outcome")
    made = secondear.create_round(
        rater=["a", "b"], rubric="outcome", dimension=["outcome", "summary"], size=10, practice=1
    )
    assert any("leaves out summary" in warning for warning in made.warnings)
    space = Workspace()
    for rater in "ab":
        for item in rating.worklist(space, rater):
            number = int(rating.task_for(space, rater, item["id"]).conversation.id[5:])
            answer = "resolved" if number % 2 else "failed" if rater == "a" else "abandoned"
            rating.respond(space, rater, item["id"], answers={"outcome": answer})
    [progress] = secondear.rounds()
    assert [rater.practice_right.value for rater in progress.raters] == [1, 0]
    assert progress.raters[0].same_category.value == pytest.approx(1 - len(progress.disputes) / 10)
    assert progress.raters[0].severity.value is None
    [people] = secondear.validate(resamples=200).results
    assert people.alpha_humans.value == pytest.approx(progress.alpha["outcome"].value)
    secondear.settle(progress.disputes[0].id, "outcome=failed")
    assert secondear.rounds()[0].disputes[-1].settled.answer == "failed"
    assert "Same category" in command("round", "list", "1").stdout
    secondear.export_round(1, "studio")
    assert 'alias="rightly_refused"' in Path("studio/config.xml").read_text()
    [task, *_] = json.loads(Path("studio/tasks.json").read_text())
    said = {"from_name": "rate-outcome", "value": {"choices": ["transferred"]}}
    Path("back.json").write_text(
        json.dumps([task | {"annotations": [{"completed_by": 3, "result": [said]}]}])
    )
    assert secondear.import_round("back.json").count == 1
    command("export", "--table", "scores", "--out", "scores.csv")
    [exported] = secondear.validate("scores.csv", resamples=200).results
    assert exported.confusion.categories == ["abandoned", "failed", "resolved", "transferred"]


def test_a_recheck_of_categories_is_refused_before_it_is_paid_for(provider):
    Path("ours.toml").write_text(
        'name = "ours"\nsees = ["transcript"]\n[[dimensions]]\nname = "end"\nquestion = "How?"\n'
        'answer = "category"\nanchors.sold = "Sold."\nanchors.lost = "Lost."\n'
    )
    provider.answer = lambda request: json.dumps({"end": {"reason": "So.", "moments": [], "score": "sold"}})
    secondear.run(write_chats(Path("chats.jsonl"), 4), judge="openai-chat:one", rubric="ours.toml")
    rows = (f"chat-{n},{rater},end,{'sold' if n % 2 else 'lost'}\n" for n in range(4) for rater in "ab")
    Path("r.csv").write_text("item,rater,dimension,answer\n" + "".join(rows))
    secondear.import_data("r.csv", rubric="ours.toml")
    assert secondear.validate(resamples=200).stored
    with pytest.raises(InputError, match="on end are categories"):
        secondear.recheck()
    assert len(provider.requests) == 4
