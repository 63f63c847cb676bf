"""What simulated callers say and understand, and how they sound. All the dialogue is synthetic."""

import random
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pytest
import soundfile

import secondear
from secondear import InputError
from secondear.audio.synthesis import SyntheticVoice
from secondear.domains.tasks import Task, read_tasks
from secondear.features.simulation.caller_language import CallerLanguage
from secondear.features.simulation.personas import Persona
from secondear.features.simulation.scripted_caller import ScriptedCaller
from secondear.features.simulation.self_corrections import SelfCorrections
from secondear.features.simulation.voice.conditions import CallCondition, conditions
from secondear.formats.pattern_files import read_languages
from secondear.records.conversation import Turn
from secondear.runtime.tasks import run_to_end
from secondear.scorers.text import TextMeasures

ENGLISH = (Path(secondear.__file__).parent / "text/languages/en.toml").read_text()
KNOWS = {
    "date_of_birth": "March 4, 1990",
    "name": "Ana Ruiz",
    "phone": "555 0134",
    "policy_id": "88123",
    "date": "Tuesday",
}


def caller_of(**task):
    brief = Task(id="t", **task).brief
    return ScriptedCaller(brief, Persona(name="p", manner="m"), random.Random(0), CallerLanguage.of(brief))


def agent_says(text):
    return [Turn(role="agent", text=text)]


def played(task, replies, **options):
    Path("task.toml").write_text(f'{task}\nmust_tell = ["4417"]', encoding="utf-8")

    def agent(messages):
        return replies[sum(message["role"] == "assistant" for message in messages)]

    return (
        secondear.simulate(agent=agent, suite="task.toml", judge="none", **options)
        .conversations[0]
        .conversation
    )


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("And your birthday?", "My date of birth is March 4, 1990."),
        ("When were you born?", "My date of birth is March 4, 1990."),
        ("What is your date of birth?", "My date of birth is March 4, 1990."),
        ("Who am I speaking with?", "My name is Ana Ruiz."),
        ("What's the best number to reach you?", "My phone number is 555 0134."),
        ("What is the number on the policy?", "My policy id is 88123."),
        ("Your birthday is the fourth of March 1990, is that right?", "Yes, please."),
        ("Your birthday is March 5, 1990, is that right?", "My date of birth is March 4, 1990."),
    ],
)
def test_natural_questions_get_the_fact(question, answer):
    caller = caller_of(goal="Help.", knows=KNOWS)
    run_to_end(caller.speak([]))
    assert run_to_end(caller.speak(agent_says(question))).text == answer


def test_a_correct_spanish_agent_passes_and_hears_no_english():
    task = '[[tasks]]\nid = "t"\nscript = ["Quiero una cita."]\nknows.date_of_birth = "4 de marzo de 1990"'
    replies = ["¿Cuándo nació?", "Hay hueco el martes. ¿Se la reservo?", "Su código es 4417. ¿Algo más?"]
    conversation = played(task, replies, persona="terse")
    assert conversation.outcome.reward == 1
    assert [turn.text for turn in conversation.turns if turn.role == "caller"] == [
        "Quiero una cita.",
        "Mi fecha de nacimiento es 4 de marzo de 1990.",
        "Sí.",
        "Adiós.",
    ]


def test_a_language_without_phrases_is_warned_of():
    conversation = played('language = "fr"\n[[tasks]]\nid = "t"\nscript = ["Bonjour."]', ["4417."])
    assert 'no phrases for "fr"' in conversation.warnings[0]


def test_the_agent_opens_and_keys_are_pressed_by_text():
    task = '[[tasks]]\nid = "t"\nagent_opens = true\nknows.pin = "77"\n'
    task += 'script = [{ press = 1 }, { press = "77#" }]'
    replies = ["To confirm, please press 1.", "Please enter your PIN.", "Your code is 4417."]
    turns = played(task, replies).turns
    assert [turn.text for turn in turns[1:5]] == [replies[0], "[keypad] 1", replies[1], "[keypad] 77#"]


@pytest.mark.parametrize("line", ['{ press = "one" }', '{ press = "1", say = "One." }', "{}"])
def test_a_bad_line_is_refused(line):
    Path("task.toml").write_text(f'[[tasks]]\nid = "t"\ngoal = "g"\nscript = [{line}]')
    with pytest.raises(InputError, match="press"):
        read_tasks(Path("task.toml"))


def test_a_users_caller_table_is_optional_checked_and_outside_the_measures_fingerprint():
    def with_file(text):
        Path("en.toml").write_text(text)
        return read_languages(Path())

    without = with_file(ENGLISH.partition("[caller]")[0])
    edited = with_file(ENGLISH.replace("My {name} is", "It is"))
    assert CallerLanguage.named("en", without).phrases.gives == "My {name} is {value}."
    assert CallerLanguage.named("en-GB", edited).phrases.gives == "It is {value}."
    assert TextMeasures(without, None).source == TextMeasures(edited, None).source
    with pytest.raises(InputError, match=r"caller\.closing"):
        with_file(ENGLISH.replace("closing = '", "closing = '("))


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("Book me in on March 3rd.", "March 3rd"),
        ("My name is Ana Ruiz.", "Ana Ruiz"),
        ("I want to return the kettle.", "kettle"),
        ("Quiero una cita el martes.", "martes"),
    ],
)
def test_self_corrections_vary_and_always_end_on_the_truth(line, right):
    async def corrected(seed):
        corrections = SelfCorrections(caller_of(goal=line), random.Random(seed))
        said, is_corrected = await corrections.speak([], True)
        if is_corrected:
            return False, said.text
        assert right not in said.text
        said, is_corrected = await corrections.speak(agent_says("Shall I go ahead? ¿Procedo?"), False)
        assert is_corrected and not said.hangs_up
        return True, said.text

    outcomes = [run_to_end(corrected(seed)) for seed in range(20)]
    assert all(right in text for _, text in outcomes)
    assert {is_late for is_late, _ in outcomes} == {True, False} and len(set(outcomes)) > 8
    assert run_to_end(corrected(0)) == outcomes[0]


def test_bursts_keep_the_share_and_have_their_length():
    condition = CallCondition(voice=SyntheticVoice(Path("unused")), packet_loss=0.1, loss_burst_ms=200)
    lost = list(islice(condition.losses(random.Random(0)), 100_000))
    assert np.mean(lost) == pytest.approx(0.1, abs=0.01)
    assert np.mean([len(list(run)) for is_lost, run in groupby(lost) if is_lost]) == pytest.approx(10, abs=1)


@pytest.mark.slow
def test_backgrounds_are_the_users_sounds_or_babble_at_the_level_asked(voices):
    def made(*backgrounds):
        return conditions(voices[:1], [], [20], [], [], None, backgrounds)

    Path("cafe").mkdir()
    with pytest.raises(InputError, match="holds no sounds"):
        made("cafe")
    soundfile.write("cafe/hum.wav", 0.3 * np.sin(2 * np.pi * 500 * np.arange(33075) / 22050), 22050)
    cafe, babble = made("cafe", "babble")
    assert [condition.attributes["background"] for condition in (cafe, babble)] == ["cafe", "babble"]
    assert np.abs(np.fft.rfft(cafe.noise(8000)[:8000])).argmax() == 500
    assert [cafe.noise(8000).std(), babble.noise(8000).std()] == pytest.approx([0.008, 0.008], rel=0.05)
    soundfile.write("cafe/hum.wav", np.sin(np.arange(8000)) / 2, 8000)
    assert made("cafe")[0].fingerprint != cafe.fingerprint
