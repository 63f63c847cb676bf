"""What a stream takes for normal: after an alert is accepted, after an outage, and from imports."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

import secondear
from benchmarks.alerts import ALLOWED, until_alarm
from secondear.stats.cusum import Cusum
from secondear.store import alerts
from secondear.workspace import Workspace
from tests.calls import command
from tests.features.monitor.test_monitor import chats, send, work


def failures(rate, count, random):
    return (random.random(count) < rate).astype(float)


def alarms(test, values):
    return until_alarm(test, values, 0, ALLOWED) is not None


def titles():
    return [alert.title for alert in secondear.monitor().alerts if not alert.closed_at]


def import_chats(records):
    Path("history.jsonl").write_text("\n".join(map(json.dumps, records)))
    secondear.import_data("history.jsonl")


def test_an_outage_straight_after_accepting_is_an_alert():
    send([*chats(600, 0.05), *chats(300, 0.3, seed=1)])
    (alert,) = secondear.monitor().alerts
    assert re.fullmatch(
        r"\d+ of the last \d+ conversations (failed|had [a-z ]+) \(\d+%\), against \d+% of the \d+ before\.",
        alert.title,
    )
    secondear.close_alert(alert.id)
    assert not titles()
    send(chats(150, 1))
    outage = secondear.monitor().alerts[0]
    assert not outage.closed_at and "conversations failed" in outage.signals["failed"]


@pytest.mark.parametrize("waited", [0, 100, 2000])
def test_the_accepted_level_raises_nothing_and_an_outage_does(waited):
    for seed in range(30):
        random, test = np.random.default_rng(seed), Cusum()
        assert not alarms(test, failures(0.05, 5000, random))
        assert alarms(test, failures(0.3, 2000, random))
        values = failures(0.3, waited, random)
        while len(values):
            values = values[test.take(values, "000", ALLOWED) :]
        test.accept("000")
        assert not alarms(test, failures(0.3, 5000 * (seed % 2), random))
        assert alarms(test, np.ones(600))


def test_an_accepted_slowdown_moves_the_cut():
    random, test = np.random.default_rng(0), Cusum()
    assert not alarms(test, random.normal(1, 0.1, 2000))
    assert alarms(test, random.normal(3, 0.1, 100))
    test.accept("000")
    assert not alarms(test, random.normal(3, 0.1, 20_000))
    assert alarms(test, random.normal(5, 0.1, 100))


@pytest.mark.parametrize("is_accepted", [False, True])
@pytest.mark.parametrize(("best", "worst"), [(0, 1), (-5, -1)])
def test_a_baseline_from_a_total_outage_is_learned_again(is_accepted, best, worst):
    random, test = np.random.default_rng(0), Cusum()

    def values(rate, count):
        return best + (worst - best) * failures(rate, count, random)

    if is_accepted:
        assert not alarms(test, values(0.05, 1000))
        test.run_values, test.run, test.alarmed = [worst] * 200, (200, 200), True
        test.accept("000")
    assert not alarms(test, values(1, 20_000))
    assert not alarms(test, values(0.05, 300))
    assert alarms(test, values(0.4, 300))


@pytest.mark.parametrize(
    "test",
    [
        {"cut": 1.0, "days": {"2026-01-05": [600, 0]}},  # accepted, and then an outage
        {"cut": None, "first_values": [0.0, 0.0, 1.0] * 10},  # just accepted
        {"cut": 0.0, "days": {"2026-01-05": [2000, 600]}, "alarmed": True, "run": [900, 900]},  # by an import
    ],
)
def test_a_stream_that_release_0_1_0_left_deaf_alerts_again(test):
    tally = {"n": 2000, "sums": [2000, 600, 2000, 600, 600]}
    state = {"metric": "failed", "cohort": None, "lower_is_better": True, "test": test}
    state |= {"days": {"2026-01-05": tally}, "hours": {"2026-01-05T09": tally}}
    with Workspace().database.writing() as db:
        alerts.save_streams(db, {"failed": json.dumps(state)})
    send(chats(100, 0.3))
    assert not titles()
    send(chats(100, 1))
    (title,) = titles()
    assert "conversations failed" in title


def test_imports_with_no_start_time_are_a_baseline_and_not_todays_traffic():
    import_chats(sorted(chats(700, 0.2), key=lambda chat: chat["metadata"]["failed"]))
    work()
    assert not secondear.monitor().trends
    send(chats(100, 0.2, seed=1))
    status = secondear.monitor()
    (trend,) = (trend for trend in status.trends if trend.metric == "failed")
    assert sum(day.n for day in trend.days.values()) == sum(hour.n for hour in trend.hours.values()) == 100
    assert trend.baseline_n >= 700 and status.undated_imports == 700 and not status.alerts
    assert "700 imported conversations with no start time" in command("monitor").stdout
    send(chats(100, 1))
    assert titles()


def test_an_imported_incident_is_no_alert_on_live_traffic():
    started_at = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
    records = [*chats(500, 0.05), *chats(100, 1)]
    import_chats(
        chat | {"started_at": datetime.fromtimestamp(started_at + n, UTC).isoformat()}
        for n, chat in enumerate(records)
    )
    send(chats(20, 0.05))
    status = secondear.monitor()
    assert not status.alerts and not status.undated_imports
    assert all(trend.days["2026-01-05"].n == 600 for trend in status.trends)
