"""Signals to alerts: one incident is one alert, however many metrics and cohorts show it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from secondear.features.monitor.analysis.sentences import violation_sentence
from secondear.features.monitor.analysis.streams import AlertSignal
from secondear.records.monitoring import Alert, AlertKind

_EXAMPLES = 20
_SHARED = 0.5  # a signal joins an alert that shares more than this part of its examples
_ANNOUNCED_EVERY = timedelta(hours=1)  # at most, while a rule goes on being broken


@dataclass
class Incidents:
    alerts: list[Alert]
    bad_by_signal: Mapping[str, Collection[str]] = field(default_factory=dict)  # the latest, as keys
    changed: list[Alert] = field(default_factory=list)

    def take(self, kind: AlertKind, signal: AlertSignal) -> None:
        still_open = [alert for alert in self.alerts if not alert.closed_at]
        current = next((alert for alert in still_open if signal.name in alert.firing), None)
        if current and not signal.sentence:
            current.firing.remove(signal.name)
            if not current.firing:
                current.closed_at = datetime.now(UTC)
                current.closed_by = "recovery"
                current.unsent.append("recovered")
            self.changed.append(current)
        elif signal.sentence and not current:
            alert = next((other for other in still_open if self._is_same(other, kind, signal)), None)
            if not alert:
                alert = Alert(
                    kind=kind,
                    title=signal.sentence,
                    metric=signal.metric,
                    opened_at=datetime.now(UTC),
                    examples=list(signal.examples)[-_EXAMPLES:],
                    unsent=["opened"],
                )
                self.alerts.insert(0, alert)
            alert.signals[signal.name] = signal.sentence
            alert.firing.append(signal.name)
            self.changed.append(alert)

    def take_violations(self, rule: str, keys: Sequence[str]) -> None:
        """Opens the rule's alert, or adds these conversations to the one that is open."""
        name = f"rule {rule}"
        now = datetime.now(UTC)
        alert = next((alert for alert in self.alerts if alert.kind == "rule" and name in alert.firing), None)
        if not alert:
            alert = Alert(kind="rule", title="", metric=f"rule_{rule}", opened_at=now, firing=[name])
            self.alerts.insert(0, alert)
        alert.violations += len(keys)
        alert.title = violation_sentence(rule, alert.violations)
        alert.signals[name] = alert.title
        alert.examples = [*alert.examples, *keys][-_EXAMPLES:]
        if not alert.announced_at or now - alert.announced_at >= _ANNOUNCED_EVERY:
            alert.announced_at = now
            alert.unsent = ["opened"]
        self.changed.append(alert)

    def is_firing(self, name: str) -> bool:
        return any(name in alert.firing for alert in self.alerts)

    def take_all(
        self, kind: AlertKind, prefix: str, signals: Sequence[AlertSignal], lasting: Collection[str] = ()
    ) -> None:
        """Takes the signals that hold now, and ends every other firing signal with this prefix.

        Signals named in `lasting` are left as they are.
        """
        accepted = {name for alert in self.alerts if alert.closed_by == "person" for name in alert.signals}
        for signal in signals:
            if signal.name not in accepted:
                self.take(kind, signal)
        holding = {*lasting, *(signal.name for signal in signals)}
        firing = [name for alert in self.alerts for name in alert.firing if name.startswith(prefix)]
        for name in firing:
            if name not in holding:
                self.take(kind, AlertSignal(name=name))

    def _is_same(self, alert: Alert, kind: AlertKind, signal: AlertSignal) -> bool:
        if kind == "limit" or alert.kind in ("limit", "rule"):  # each was asked for, so each is told
            return False
        if "problem" in (kind, alert.kind):  # each has its own name and its own fix
            return False
        if kind == "metric" and alert.kind == "cohort":  # a lasting difference must not hide a new change
            return False
        if kind in ("judge", "traffic") or alert.kind in ("judge", "traffic"):
            return kind == alert.kind
        known = set(alert.examples)
        for name in alert.firing:
            known.update(self.bad_by_signal.get(name, ()))
        shared = sum(key in known for key in signal.examples)
        return alert.metric == signal.metric or shared > _SHARED * len(signal.examples)
