"""The exports of labelling and survey tools, read as ratings."""

import json
import shutil
from datetime import UTC
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import secondear
from secondear import InputError
from secondear.formats.ratings import SheetHints, read_ratings
from secondear.formats.tables import TableOptions
from secondear.records.selection import Selection
from tests.properties.damage import damaged_file, damaged_json, or_a_clear_error, saved, seeded
from tests.properties.test_sheets import as_csv, as_workbook

DATA = Path(__file__).parents[1] / "data"
SCORES = {("call-01", "ann"): 4, ("call-02", "ann"): 2, ("call-01", "bob"): 5, ("call-02", "bob"): 1}
CALLS = ("call-01", "call-02")
RATERS = ("ann", "bob")


def read(*files, column=(), wide=None):
    paths = [saved(f"sheet{number}", data) for number, data in enumerate(files)]
    return read_ratings(paths, SheetHints.parse((), (), column, wide), TableOptions(), Selection(), UTC)


def scores_of(ratings):
    rows = ratings.rows.select("item", "rater", "dimension", "score").rows()
    assert {dimension for _, _, dimension, _ in rows} == {"tone"}
    assert len(rows) == len(SCORES)
    return {(ratings.ids[item], rater): score for item, rater, _, score in rows}


def tasks(scores):
    return [
        {
            "id": number,
            "total_annotations": 2,
            "data": {"audio": f"/data/upload/3/0a1b2c3d-{call}.wav", "version": "v1", "difficulty": 3},
            "annotations": [
                *(
                    {
                        "completed_by": {"id": 1, "email": rater},
                        "result": [
                            {"from_name": "tone", "value": {"choices": [f"{scores[call, rater]} - So"]}},
                            {"from_name": "notes", "value": {"text": ["Too fast"]}},
                            {"from_name": "span", "value": {"start": 0, "end": 1, "rating": 3}},
                        ],
                    }
                    for rater in RATERS
                ),
                {"completed_by": 3, "was_cancelled": True, "result": []},
            ],
        }
        for number, call in enumerate(CALLS)
    ]


def annotations(scores, cell='[{{"rating": {}}}]'):
    header = ["annotation_id", "annotator", "audio", "difficulty", "id", "lead_time", "tone"]
    rows = [
        [1, rater, f"/data/local-files/?d=calls/{call}.wav", 3, call[-1], 3.5, cell.format(score)]
        for (call, rater), score in scores.items()
    ]
    return as_csv([header, *rows])


def mturk(scores, answers, cells):
    header = ["HITId", "WorkerId", "AssignmentStatus", "WorkTimeInSeconds", "Input.audio_url", *answers]
    rows = [
        ["H", rater, "Approved", 4, f"https://x.test/{call}.mp3?sig=1", *cells(score)]
        for (call, rater), score in scores.items()
    ]
    return as_csv([header, *rows, ["H", "eve", "Rejected", 1, "call-01.mp3", *cells(3)]])


def by_rater(scores, before):
    return [[*before(rater), *(str(scores[call, rater]) for call in CALLS)] for rater in RATERS]


def qualtrics(scores, with_ids=True):
    ids = ["startDate", "status", "_recordId", "QID1_TEXT", "QID2_PAGE_SUBMIT", "QID3_1", "QID3_2"]
    return [
        ["StartDate", "Status", "ResponseId", "Q1", "Q2_Page Submit", "Q3_1", "Q3_2"],
        ["Start Date", "Type", "Response ID", "Your name", "Timing", *(f"Tone - {call}" for call in CALLS)],
        *([[json.dumps({"ImportId": id}) for id in ids]] if with_ids else []),
        ["2026-03-02 08:00:00", "Survey Preview", "R_0", "me", "2", "1", "1"],
        *by_rater(scores, lambda rater: ["2026-03-02 09:00:00", "IP Address", f"R_{rater}", rater, "3"]),
    ]


def form(scores, heading):
    header = ["Timestamp", "Email Address", "Years in QA", *map(heading.format, CALLS)]
    return as_csv([header, *by_rater(scores, lambda rater: ["3/2/2026 9:00:00", rater, 3])])


EXPORTS = {
    "Label Studio JSON": lambda scores: json.dumps(tasks(scores)).encode(),
    "Label Studio CSV": annotations,
    "MTurk": lambda scores: mturk(scores, ["Answer.tone.label", "Answer.activeTime"], lambda n: [n, 9]),
    "MTurk radios": lambda scores: mturk(
        scores, [f"Answer.tone.{n}" for n in range(1, 6)], lambda score: [score == n for n in range(1, 6)]
    ),
    "MTurk form": lambda scores: mturk(
        scores, ["Answer.taskAnswers"], lambda score: [json.dumps([{"tone": {"0": False, score: True}}])]
    ),
    "MTurk with two calls": lambda scores: as_csv(
        [
            ["WorkerId", "Input.url1", "Input.url2", "Answer.tone1", "Answer.tone2"],
            *by_rater(scores, lambda rater: [rater, "call-01.wav", "call-02.wav"]),
        ]
    ),
    "Qualtrics": lambda scores: as_csv(qualtrics(scores)),
    "Qualtrics TSV": lambda scores: as_csv(qualtrics(scores), "\t").decode().encode("utf-16"),
    "Qualtrics xlsx": lambda scores: as_workbook(qualtrics(scores, with_ids=False)),
    "a form's grid of calls": lambda scores: form(scores, "Tone [{}]"),
    "a form's grid for each call": lambda scores: form(scores, "{}.wav [Tone]"),
    "a form for one call": lambda scores: as_csv(
        [["Timestamp", "Your name", "Call", "Tone"]]
        + [["3/2/2026", rater, call, score] for (call, rater), score in scores.items()]
    ),
}


@pytest.mark.parametrize(
    ("case", "counts"),
    [
        ("survey-bookkeeping-as-scores", (12, 2, 6)),
        ("survey-row-per-rater", (18, 3, 6)),
        ("label-studio-csv", (12, 2, 6)),
    ],
)
def test_an_export_is_imported(case, counts):
    result = secondear.import_data(DATA / case)
    assert (result.ratings, result.raters, result.rated_items) == counts
    assert result.dimensions in (["naturalness"], ["how_natural_was_the_agent"])


def test_an_export_beside_its_conversations_joins_them():
    shutil.copytree(DATA / "survey-bookkeeping-as-scores", "calls")
    chats = [{"id": f"call-0{n}", "messages": [{"role": "user", "content": "Hi"}]} for n in range(1, 7)]
    Path("calls/chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    result = secondear.import_data("calls")
    assert (result.conversations, result.ratings) == (6, 12)
    assert "not in the workspace" not in str(result.warnings)


@pytest.mark.parametrize("name", EXPORTS)
@seeded(3)
@given(st.fixed_dictionaries({key: st.integers(1, 5) for key in SCORES}))
def test_scores_come_back_from_every_export(name, scores):
    assert scores_of(read(EXPORTS[name](scores))) == scores


@pytest.mark.parametrize("name", [name for name in EXPORTS if "xlsx" not in name and "TSV" not in name])
@seeded(15)
@given(data=st.data())
def test_a_damaged_export_gives_ratings_or_a_clear_error(name, data):
    files = damaged_json(tasks(SCORES)) if "JSON" in name else damaged_file(EXPORTS[name](SCORES))
    with or_a_clear_error():
        assert read(data.draw(files)).rows["score"].is_finite().all()


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("Label Studio JSON", {"a task that the rater skipped": 2}),
        ("MTurk", {"an assignment that was rejected": 1}),
        ("Qualtrics", {"a preview, a test or spam": 2}),
    ],
)
def test_what_does_not_count_is_counted(name, left_out):
    assert read(EXPORTS[name](SCORES)).row_counts.left_out == left_out


def test_a_tasks_data_and_notes_are_kept():
    ratings = read(EXPORTS["Label Studio JSON"](SCORES))
    assert ratings.attributes["agent"].to_list() == ["v1", "v1"]
    assert set(ratings.rows["reason"]) == {"Too fast"}


def test_recordings_take_the_ids_of_a_judges_sheet():
    judge = b"item,rater,score\ncall-01.wav,judge,3\ncall-02,judge,3\n"
    assert read(annotations(SCORES), judge).ids.to_list() == ["call-01.wav", "call-02"]


def test_recordings_of_one_name_stay_apart():
    files = [annotations(SCORES).replace(b"calls/", folder) for folder in (b"v1/", b"v2/")]
    assert read(*files).ids.to_list() == ["v1/call-01", "v1/call-02", "v2/call-01", "v2/call-02"]


def test_doubt_is_refused_with_the_option_that_settles_it():
    alone = annotations({key: score for key, score in SCORES.items() if "ann" in key}, "{}")
    with pytest.raises(InputError, match="--column score=NAME"):
        read(alone)
    assert read(alone, column=["score=tone"]).rows["score"].to_list() == [4, 2]
    unnamed = b"rater,refund,booking\nann,4,2\n"
    with pytest.raises(InputError, match="--wide items"):
        read(unnamed)
    assert read(unnamed, wide="items").ids.to_list() == ["booking", "refund"]
    with pytest.raises(InputError, match="--wide raters"):
        read(b'[{"id": 1, "stage": 2, "labels": [{"by": 1}]}]')
    with pytest.raises(InputError, match="Export choices as numbers"):
        read(form(dict.fromkeys(SCORES, "Good"), "Tone [{}]").replace(b",3,", b",x,"))


def test_bookkeeping_columns_are_no_raters():
    ratings = read(b"item,ann,bob,project,comment_count,num_turns\na,4,5,2,3,4\nb,3,2,2,2,5\n")
    assert set(ratings.rows["rater"]) == set(RATERS)
