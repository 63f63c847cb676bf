"""The measures of words and stages, as alerts and cohorts see them."""

from dataclasses import replace
from pathlib import Path

import pytest

import secondear
from secondear.features.monitor.arrivals import Arrival
from secondear.features.monitor.intake import Intake
from secondear.records.conversation import Conversation, StageTime, Turn
from secondear.records.language import TURN_TAKING_PATTERNS
from secondear.records.settings import Timing
from secondear.scorers.signal import SignalMeasures
from secondear.workspace import Workspace
from tests.features.monitor.test_monitor import work
from tests.test_languages import LANGUAGES

LEFT_OUT = "30 calls reached no person, and are left out of outcome rates"


def send(name, count, said, reply="Thank you.", model_s=0.5, **attributes):
    turns = (
        Turn(role="caller", text=said),
        Turn(role="agent", text=reply, stages=(StageTime(stage="model", duration_s=model_s),)),
    )
    call = Conversation(id="", source="api", language="en", turns=turns, attributes=attributes)
    calls = [replace(call, key=f"{name}{n}", id=f"{name}{n}") for n in range(count)]
    Intake.of(Workspace()).store([Arrival(conversations=calls)], check_now=False)
    work()


def limit(metric, bound):
    Path("secondear.toml").write_text(f'[[monitor.limits]]\nmetric = "{metric}"\n{bound}\nwindow = 5')


@pytest.mark.parametrize(
    ("metric", "bound", "fault"),
    [
        ("wrong_readbacks", 0.5, {"reply": "I have your code as MZ30GY."}),
        ("latency_model_p95_s", 1.5, {"model_s": 4.0}),
    ],
)
def test_an_alert_fires_on_words_and_on_latency(metric, bound, fault):
    limit(metric, f"at_most = {bound}")
    send("good", 5, "My code is MZ30GI.", "I have your code as MZ30GI.")
    assert not secondear.monitor().alerts
    send("bad", 5, "My code is MZ30GI.", **fault)
    status = secondear.monitor()
    (alert,) = status.alerts
    assert alert.metric == metric and metric in {trend.metric for trend in status.trends}
    assert {status.ids[key][:3] for key in alert.examples} == {"bad"}


def test_voicemail_raises_no_alert_on_outcomes_and_is_counted():
    limit("resolved", "at_least = 0.5")
    send("good", 5, "Hello, who is this?", resolved=True)
    send("voicemail", 30, "Please leave a message.", resolved=False)
    status = secondear.monitor()
    assert not status.alerts and status.limits[0].mean.value == 1
    assert LEFT_OUT in status.warnings[0]
    send("bad", 5, "Hello, who is this?", resolved=False)
    assert [alert.metric for alert in secondear.monitor().alerts] == ["resolved"]


def test_voicemail_makes_no_cohort_of_failures_and_is_counted():
    send("good", 60, "Hello, who is this?", resolved=True, region="south")
    send("bad", 3, "Hello, who is this?", resolved=False, region="south")
    send("north", 10, "Hello, who is this?", resolved=True, region="north")
    send("voicemail", 30, "Please leave a message.", resolved=False, region="north")
    result = secondear.cohorts(metric="resolved", by="region")
    assert not result.findings and any(LEFT_OUT in warning for warning in result.warnings)
    send("failed", 30, "Hello, who is this?", resolved=False, region="north")
    assert secondear.cohorts(metric="resolved", by="region").findings[0].cohort == {"region": "north"}


def test_only_the_patterns_that_audio_uses_make_it_be_measured_again():
    def fingerprint(*keys):
        edited = [language.model_copy(update=dict.fromkeys(keys, "edited")) for language in LANGUAGES]
        return SignalMeasures(Timing(), edited).source.fingerprint

    assert fingerprint() == fingerprint("corrects", "repeats", "voicemail") == "9f371135db623eba75935de0"
    assert fingerprint() not in map(fingerprint, ("asks", "common_words", *TURN_TAKING_PATTERNS))
