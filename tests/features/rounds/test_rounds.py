import json
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import secondear
from secondear import InputError
from secondear.features.rounds import rater_tasks as rating
from secondear.features.validation.rating_sources import load
from secondear.workspace import Workspace
from tests.calls import command, exchange, monologue, write
from tests.features.validation.test_verdicts import write_rubric
from tests.provider import write_chats

OURS = {"rubric": "ours.toml", "dimension": "help"}


@pytest.fixture
def chats():
    """Of 200, the 20 in Spanish went badly."""
    write_rubric()
    secondear.import_data(
        write_chats(Path("chats.jsonl"), 200, lambda n: {"language": "es-MX" if n < 20 else "en"})
    )


def tasks(rater):
    return [rating.task_for(Workspace(), rater, item["id"]) for item in rating.worklist(Workspace(), rater)]


def answer(rater, how, **rest):
    for task in tasks(rater):
        number = int(task.conversation.id[5:])
        rating.respond(Workspace(), rater, task.assignment.id, answers={"help": str(how(number))}, **rest)


@pytest.mark.usefixtures("either_database")
def test_raters_share_the_load_and_get_only_their_languages(chats):
    made = secondear.create_round(rater=["a=en", "b=en", "c=es", "d"], by="language", size=30, **OURS)
    spoken = {rater: Counter(task.conversation.language for task in tasks(rater)) for rater in "abcd"}
    assert spoken["c"] == {"es-MX": 15} and spoken["d"]["es-MX"] == 15
    assert "es-MX" not in spoken["a"] + spoken["b"]
    assert abs(spoken["a"].total() - spoken["b"].total()) <= 4
    assert (sum(own.total() for own in spoken.values()), len(made.links)) == (60, 4)
    assert [token.name for token in secondear.add_rater(1, "e=en").links] == ["e"]
    assert tasks("e") and secondear.rounds(1)[0].assigned == 60


def test_rounds_add_up_and_their_chances_keep_the_estimate_unbiased(chats):
    Path("judge.csv").write_text(
        "item,rater,kind,dimension,score\n"
        + "".join(f"chat-{n},j,judge,help,{3 + n % 2}\n" for n in range(200))
    )
    secondear.import_data("judge.csv")
    secondear.create_round(rater="a", raters_per_item=1, by="language", size=20, **OURS)
    secondear.create_round(rater="a", raters_per_item=1, size=18, **OURS)
    assert len({task.conversation.key for task in tasks("a")}) == 38
    answer("a", lambda number: 1 if number < 20 else 5)
    ratings = load([], with_unrated=True).ratings
    chances = dict(zip(ratings.ids, ratings.designs["help"].chances, strict=True))
    assert (chances["chat-0"], chances["chat-99"]) == pytest.approx((1 - 0.5 * 0.9, 1 - 17 / 18 * 0.9))
    [found] = secondear.estimate().results
    assert found.corrected.value == pytest.approx(4.6, abs=0.1)  # the plain mean of these ratings is under 4


@pytest.mark.slow
def test_a_slow_rater_of_one_language_does_not_tilt_the_estimate(chats):
    Path("judge.csv").write_text(
        "item,rater,kind,dimension,score\n" + "".join(f"chat-{n},j,judge,help,3\n" for n in range(200))
    )
    secondear.import_data("judge.csv")
    secondear.create_round(rater=["a=en", "b=es"], raters_per_item=1, size=200, **OURS)
    answer("a", lambda number: 5)
    assert "have not begun" in secondear.estimate().results[0].warnings[0]
    for task in tasks("b")[:4]:
        rating.respond(Workspace(), "b", task.assignment.id, answers={"help": "1"})
    assert secondear.estimate().results[0].corrected.value == pytest.approx(4.6)


def test_a_note_outlives_another_tab_and_a_new_rater(chats):
    secondear.create_round(rater="a", raters_per_item=1, size=20, **OURS)
    id = tasks("a")[7].assignment.id
    rating.respond(Workspace(), "a", id, note="Odd")
    secondear.add_rater(1, "b,c,d")
    assert rating.respond(Workspace(), "a", id, answers={"help": "2"}).assignment.response.note == "Odd"


@pytest.mark.usefixtures("either_database")
def test_disputes_are_settled_beside_the_ratings_and_become_practice(chats):
    secondear.create_round(rater="a,b", size=6, tag="accent", **OURS)
    disputed = tasks("a")[0].conversation.id
    answer("a", lambda number: 5, seconds=30, tags={"accent": "Scots"})
    answer("b", lambda number: 1 if f"chat-{number}" == disputed else 4, note="Rude")
    assert command("round", "settle", disputed, "help=2", "--note", "It never checked.").returncode == 0
    [progress] = secondear.rounds()
    [dispute] = progress.disputes
    assert (dispute.answers, dispute.settled.answer) == ({"a": "5", "b": "1"}, "2")
    assert [(r.median_seconds, r.severity.value, r.within_one.value) for r in progress.raters] == [
        (30, 1.5, 5 / 6),
        (None, -1.5, 5 / 6),
    ]
    assert sorted(load([]).ratings.rows["score"]) == [1, *[4] * 5, *[5] * 6]
    assert secondear.export("scots.csv", where="accent=scots").rows == 6
    assert json.loads(command("round", "list", "1", "--json").stdout)["rounds"][0]["done"] == 12

    secondear.close_round(1)
    secondear.create_round(rater="c", size=2, practice=1, **OURS)
    assert not tasks("a")
    first = tasks("c")[0]
    assert (rating.blind_view(first)["practice"], rating.blind_view(first)["feedback"]) == (True, {})
    for given in "42":  # the second comes after the feedback
        after = rating.respond(Workspace(), "c", first.assignment.id, answers={"help": given})
    assert rating.blind_view(after)["feedback"]["help"].reason == "It never checked."
    assert secondear.rounds(2)[0].raters[0].practice_right.value == 0
    assert load([]).ratings.rows.height == 12


@pytest.mark.slow
def test_a_rater_can_learn_nothing_but_the_sound_and_the_rubric(serve, calls):
    write(calls / "v2_clipped.wav", exchange(1, np.clip(monologue() * 30, -1, 1)))
    (calls / "v2_clipped.json").write_text('{"agent_version": "build-nine"}')
    secondear.run(calls)
    secondear.inject(out="planted", defect="overdub", severity="severe")
    made = secondear.create_round(
        rater="a,b", sample="flagged", planted=1, dimension="understanding", name="secret plan"
    )
    assert made.items == {"flagged": 1, "planted": 2}
    server = serve()
    one, other = (server.client(link.secret) for link in made.links)
    ids = [[item["id"] for item in rater.get("/rate/items").json()["items"]] for rater in (one, other)]
    assert not set(ids[0]) & set(ids[1])
    for id in ids[1]:
        assert other.put(
            f"/rate/items/{id}", json={"answers": {"understanding": "1"}, "note": "Hers alone"}
        ).json()["done"]
        assert {one.get(f"/rate/items/{id}{part}").status_code for part in ("", "/audio")} == {404}
    assert other.put(f"/rate/items/{id}", json={"answers": {"understanding": "7"}}).status_code == 400
    replies = [
        one.get(path)
        for path in (
            "/rate",
            "/rate/items",
            *(f"/rate/items/{id}{part}" for id in ids[0] for part in ("", "/audio")),
        )
    ]
    keys = [c.key for page in Workspace().pages() for c in page]
    for reply in replies:
        seen = f"{reply.headers}{reply.content[:50_000]}"
        assert reply.status_code == 200
        assert not re.search(
            "|".join(
                ["v2_", "build-nine", "overdub", "take-", "planted", "builtin", "secret plan", "Hers", *keys]
            ),
            seen,
        )
    assert len({reply.text for reply in replies[2::2]}) == 1
    (calls / "v2_clipped.wav").unlink()
    for file in Path(".secondear/playable").iterdir():
        file.unlink()
    assert not any(b"v2_" in one.get(f"/rate/items/{id}/audio").content for id in ids[0])


def test_a_round_goes_to_label_studio_and_back(chats):
    secondear.create_round(size=3, tag="accent=us,other", **OURS)
    secondear.export_round(1, "studio")
    groups = ElementTree.parse("studio/config.xml").findall("Choices")
    assert [choice.get("alias") for choice in groups[0]] == [*"54321", "cannot_tell"]
    exported = json.loads(Path("studio/tasks.json").read_text())
    assert "chat-" not in str(exported)

    def annotation(who, score, **rest):
        result = [
            {"from_name": group.get("name"), "value": {"choices": [value]}}
            for group, value in zip(groups, (score, "us"), strict=True)
        ]
        return {"completed_by": who, "result": result, "lead_time": 12.5, **rest}

    for number, task in enumerate(exported):
        task |= {"id": number, "predictions": [annotation(9, "1")], "drafts": [annotation(9, "1")]}
        task["annotations"] = [
            annotation(1, "4"),
            annotation({"id": 2, "email": "b@example.test"}, "3"),
            annotation(3, "1", was_cancelled=True),
        ]
    exported[2]["annotations"][1] = annotation(2, "9")
    Path("results.json").write_text(json.dumps(exported))
    for _ in range(2):
        result = secondear.import_round("results.json", rater="1=a")
    assert (result.count, len(result.failed)) == (4, 1)
    secondear.import_round("results.json", rater=["1=a", "b@example.test=b"])
    assert Counter(load([]).ratings.rows.select("rater", "score").rows()) == {
        ("a", 4): 2,
        ("b", 3): 2,
    }


def test_impossible_rounds_say_why(chats):
    for options, message in (
        ({"rubric": "voice"}, "needs a recording"),
        ({"by": "accent"}, 'has "accent"'),
        ({"by": "id"}, "200 strata"),
        ({"planted": 2}, "Planted clips have no transcript"),
    ):
        with pytest.raises(InputError, match=message):
            secondear.create_round(rater="a", **options)
    assert not secondear.rounds()


def test_named_conversations_that_cannot_be_rated_are_counted(chats):
    secondear.create_round(rater="a,b", conversation="chat-50", **OURS)
    made = secondear.create_round(
        rater=["a=en", "b=en"], conversation=["chat-0", "chat-50", "chat-51"], **OURS
    )
    assert made.items == {"flagged": 1}
    taken, unspoken = made.warnings
    assert taken.startswith("Left out 1 ") and "a round has them" in taken
    assert unspoken.startswith("Left out 1 ") and "no rater has" in unspoken
