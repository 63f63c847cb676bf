"""Signals to alerts: one incident is one alert, however many metrics and cohorts show it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from secondear.features.monitor.analysis.streams import AlertSignal
from secondear.records.monitoring import Alert, AlertKind

_EXAMPLES = 20
_SHARED = 0.5  # of its examples


@dataclass
class Incidents:
    alerts: list[Alert]
    bad_by_signal: Mapping[str, Collection[str]] = field(default_factory=dict)  # the latest, as keys
    changed: list[Alert] = field(default_factory=list)

    def take(self, kind: AlertKind, signal: AlertSignal) -> None:
        still_open = [alert for alert in self.alerts if not alert.closed_at]
        own = next((alert for alert in still_open if signal.name in alert.firing), None)
        if own and not signal.sentence:
            own.firing.remove(signal.name)
            if not own.firing:
                own.closed_at, own.closed_by = datetime.now(UTC), "recovery"
                own.unsent.append("recovered")
            self.changed.append(own)
        elif signal.sentence and not own:
            if not (alert := next((one for one in still_open if self._is_same(one, kind, signal)), None)):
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

    def take_all(
        self, kind: AlertKind, prefix: str, signals: Sequence[AlertSignal], lasting: Collection[str] = ()
    ) -> None:
        """Of the signals with this prefix, these hold now, `lasting` may go on, and the rest have ended."""
        accepted = {name for one in self.alerts if one.closed_by == "person" for name in one.signals}
        for signal in (one for one in signals if one.name not in accepted):
            self.take(kind, signal)
        holding = {*lasting, *(one.name for one in signals)}
        firing = [name for one in self.alerts for name in one.firing if name.startswith(prefix)]
        for name in (name for name in firing if name not in holding):
            self.take(kind, AlertSignal(name=name))

    def _is_same(self, alert: Alert, kind: AlertKind, signal: AlertSignal) -> bool:
        if kind == "metric" and alert.kind == "cohort":  # a lasting difference must not hide a new change
            return False
        if kind in ("judge", "traffic") or alert.kind in ("judge", "traffic"):
            return kind == alert.kind
        known = {*alert.examples, *(key for name in alert.firing for key in self.bad_by_signal.get(name, ()))}
        shared = sum(key in known for key in signal.examples)
        return alert.metric == signal.metric or shared > _SHARED * len(signal.examples)
