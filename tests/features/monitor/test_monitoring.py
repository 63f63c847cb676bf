from datetime import UTC, datetime

import pytest

from secondear.features.monitor.analysis.readings import with_directions
from secondear.features.monitor.analysis.sentences import bad_outcome
from secondear.features.monitor.analysis.streams import MetricStream
from secondear.records.monitoring import Reading


@pytest.mark.parametrize(
    ("name", "better"),
    [
        ("resolved", "higher"),
        ("first_call_resolution", "higher"),
        ("in_call_rating", "higher"),
        ("unresolved", "lower"),
        ("is_incomplete", "lower"),
        ("dissatisfied", "lower"),
        ("not_helpful", "lower"),
        ("resolution_time", None),
        ("completion_tokens", None),
        ("operating_hours", None),
    ],
)
def test_which_way_a_name_says_is_better(name, better):
    assert with_directions([(name, 1.0, None)], {}) == ({name: (1.0, better)} if better else {})


def test_an_alert_writes_out_thousands():
    stream, at = MetricStream(metric="latency_ms", cohort=None, lower_is_better=True), datetime.now(UTC)
    values = [1500.0 if n % 10 == 0 else 1234.0 for n in range(500)] + [5000.0] * 100
    readings = [Reading(conversation=str(n), at=at, values={"latency_ms": v}) for n, v in enumerate(values)]
    (signal,) = stream.take(readings, UTC, 0.01)
    assert signal.sentence.endswith("had latency_ms over 1,234 (100%), against 10% of the 500 before.")


@pytest.mark.parametrize(
    ("metric", "lower_is_better", "outcome"),
    [
        ("failed", True, "failed"),
        ("is_abandoned", True, "were abandoned"),
        ("resolved", False, "were not resolved"),
        ("tool_errors", True, "had tool errors"),
        ("rule_no_cards", False, "broke the rule no_cards"),
        ("google:gemini-2.5-pro.policy_kept", False, 'did not pass "policy kept"'),
    ],
)
def test_an_alert_says_what_happened(metric, lower_is_better, outcome):
    assert bad_outcome(metric, lower_is_better) == outcome
