from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.features.monitor.analysis import incidents
from secondear.features.monitor.analysis.limits import LimitWatch
from secondear.features.monitor.arrivals import Arrival
from secondear.features.monitor.intake import Intake
from secondear.records.conversation import Conversation, Turn
from secondear.records.monitoring import Reading
from secondear.records.settings import AlertLimit
from secondear.workspace import Workspace
from tests.calls import command
from tests.features.monitor.test_monitor import chats, judge_settings, send, work

NO_PROMISES = '[[rules]]\nname = "no_promises"\nmust_never_say = "guarantee"'


def settings(text):
    Path("secondear.toml").write_text(text)


def write_rules(text):
    Path(".secondear/rubrics").mkdir(parents=True, exist_ok=True)
    Path(".secondear/rubrics/rules.toml").write_text(text)


def promise(id):
    said = [
        {"role": "user", "content": f"Will {id} come?"},
        {"role": "assistant", "content": "I guarantee it."},
    ]
    return {"id": id, "messages": said}


def sentences(watch, values, **details):
    now = datetime.now(UTC)
    readings = [Reading(conversation="k", at=now, values={watch.limit.metric: v}, **details) for v in values]
    return [signal.sentence for signal in watch.take(readings)]


def test_a_limit_alerts_with_no_baseline_and_again_after_it_is_accepted(either_database):
    settings('[[monitor.limits]]\nmetric = "failed"\nat_most = 0.1\nwindow = 20')
    send([*chats(18, 0), *chats(2, 1)])
    assert not secondear.monitor().alerts
    send(chats(4, 1))
    (alert,) = secondear.monitor().alerts
    assert alert.title == "3 of the last 20 conversations failed (15%), which is over the limit of 10%."
    assert (alert.kind, len(alert.examples)) == ("limit", 3)
    secondear.close_alert(alert.id)
    send(chats(3, 0))
    assert [alert.closed_by for alert in secondear.monitor().alerts] == ["person"]
    send(chats(20, 1))
    assert [alert.closed_by for alert in secondear.monitor().alerts] == [None, "person"]
    send(chats(70, 0))
    status = secondear.monitor()
    assert status.alerts[0].closed_by == "recovery"
    assert (status.limits[0].accepted, status.limits[0].mean.n, status.warnings) == (None, 20, [])


def test_limits_on_a_mean_on_one_value_and_in_a_cohort():
    watch = LimitWatch(limit=AlertLimit(metric="csat", at_least=4, window=3, cohort="north"))
    assert not sentences(watch, [1] * 5)
    assert not sentences(watch, [1] * 5, cohorts=("north",), is_random=False)
    assert sentences(watch, [5, 4, 3, 2], cohorts=("north",)) == [
        "The last 3 conversations in the cohort north had a mean csat of 3, which is under the limit of 4."
    ]
    watch = LimitWatch(limit=AlertLimit(metric="wait_s", at_most=30, window=1))
    assert sentences(watch, [30, 45, 2, 50]) == [
        "A conversation had wait_s of 45, which is over the limit of 30."
    ]


def test_any_number_can_be_limited_and_a_limit_that_cannot_work_says_so(serve):
    settings(
        "monitor.limits = ["
        '{ metric = "depth", at_most = 1, window = 5 },'
        '{ metric = "faild", at_most = 0.1 },'
        '{ metric = "failed", at_most = 0.1, cohort = "north" },'
        '{ metric = "failed", at_most = 10, window = 5 }]'
    )
    send(chats(5, 0, depth=2))
    status = secondear.monitor()
    assert [alert.metric for alert in status.alerts] == ["depth"]
    assert "depth" not in {trend.metric for trend in status.trends}
    done = command("monitor")
    page = serve("--workers", 0).admin.get("/monitor").text
    for words in ("Did you mean", "no cohort is saved", "as a fraction", "it has 0 of 100 values"):
        assert words in done.stdout + done.stderr and words in page
    settings("")
    send(chats(1, 0))
    assert secondear.monitor().alerts[0].closed_at
    settings('[[monitor.limits]]\nmetric = "failed"')
    with pytest.raises(InputError, match="exactly one of at_most and at_least"):
        secondear.monitor()


def test_one_violation_of_a_named_rule_is_an_alert(monkeypatch, caplog):
    write_rules(f'{NO_PROMISES}\n[[rules]]\nname = "greets"\nmust_say = "hello"')
    settings('monitor.alert_on_rules = ["no_promises"]')
    send([*chats(3, 0), promise("first")])
    send([promise("first") | {"metadata": {"seen": 2}}])
    status = secondear.monitor()
    (alert,) = status.alerts
    assert alert.title == "A conversation broke the rule no_promises."
    assert [status.ids[key] for key in alert.examples] == ["first"]
    send([promise("second")])
    assert [alert.title for alert in secondear.monitor().alerts] == [
        "2 conversations broke the rule no_promises."
    ]
    assert caplog.text.count("Alert 1 opened") == 1
    monkeypatch.setattr(incidents, "_ANNOUNCED_EVERY", timedelta(0))
    send([promise("third")])
    assert caplog.text.count("Alert 1 opened") == 2
    secondear.close_alert(alert.id)
    send([promise("fourth")])
    assert [alert.violations for alert in secondear.monitor().alerts] == [1, 3]


def test_a_rule_that_is_broken_only_in_a_later_turn_is_an_alert():
    write_rules(NO_PROMISES)
    settings('monitor.alert_on_rules = ["no_promises"]')
    turns = (Turn(role="agent", text="Hello."), Turn(role="agent", text="I guarantee it."))
    for count in (1, 2):
        chat = Conversation(key="k", id="grows", source="api", turns=turns[:count])
        Intake.of(Workspace()).store([Arrival(conversations=[chat])], check_now=False)
        work()
        assert len(secondear.monitor().alerts) == count - 1


@pytest.mark.slow
def test_a_rule_on_the_large_judges_score_is_an_alert(provider):
    write_rules('[[rules]]\nname = "no_errors"\nmetric = "no_perceived_error"\nat_least = 1')
    judge_settings(provider, 100, 'alert_on_rules = ["no_errors"]')
    send(chats(1, 1))
    assert [alert.title for alert in secondear.monitor().alerts] == [
        "A conversation broke the rule no_errors."
    ]


def test_a_misspelt_rule_is_refused():
    write_rules(NO_PROMISES)
    settings('monitor.alert_on_rules = ["no_promise"]')
    with pytest.raises(InputError, match='no rule "no_promise"; use no_promises'):
        work()
