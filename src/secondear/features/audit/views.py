"""An audit in words."""

from collections.abc import Iterator

from rich.console import RenderableType

from secondear.features.audit.analysis.construct import CEILING
from secondear.features.audit.analysis.findings import Abstention, AuditResult, Signal
from secondear.render.terminal import COLOURS, estimate_text, table, text

TONES = {"holds": "good", "fails": "severe", "unknown": "minor"}
_AGENTS_SHOWN = 30
_FAILURES_SHOWN = 5


def trade_offs(signal: Signal) -> list[str]:
    def trade(when: str, abstention: Abstention) -> str:
        return (
            f"Declining {when} gives up {abstention.right_picks_lost:,} right picks and avoids "
            f"{abstention.wrong_picks_avoided:,} wrong ones; "
            f"{abstention.remaining.wrong:,} of the other {abstention.remaining.total:,} are wrong."
        )

    both = (("below that gap", signal.abstention), ("within its own noise", signal.noise_abstention))
    return [trade(when, abstention) for when, abstention in both if abstention and abstention.declined]


def backwards(signal: Signal) -> str | None:
    """Says so if failed conversations tend to get the better scores."""
    auc = signal.auc
    if auc.value is None or auc.value >= 0.5:
        return None
    figure = f"Its AUC is {auc.value:.2f}, where 0.5 is a coin toss."
    if auc.high is not None and auc.high < 0.5:
        return f"This signal is backwards: it scores failed conversations above successful ones. {figure}"
    return f"This signal may be backwards, but these conversations cannot tell it from chance. {figure}"


def audit_summary(result: AuditResult) -> Iterator[RenderableType]:
    for signal in result.signals:
        yield text(signal.signal, "bold")
        rows = table("", "", "")
        rows.add_row(
            "Ranking",
            text(signal.ranking_validity, COLOURS[TONES[signal.ranking_validity]]),
            text(" ".join([signal.ranking_reason, *trade_offs(signal)])),
        )
        rows.add_row(
            "Meaning",
            text(signal.construct_validity, COLOURS[TONES[signal.construct_validity]]),
            text(signal.construct_reason),
        )
        if signal.ceiling_p is not None:
            rows.add_row(
                "Failed, of the liked",
                "",
                estimate_text(signal.failed_given_satisfied, "share")
                + f"; p = {signal.ceiling_p:.2g} against a ceiling of {CEILING:.0%}",
            )
        for name, estimate in (
            ("Rank correlation", signal.rank_correlation),
            ("AUC", signal.auc),
            ("Self-preference", signal.self_preference),
        ):
            if estimate.value is not None:
                rows.add_row(name, "", estimate_text(estimate, "number"))
        if gain := signal.tool_gain:
            rows.add_row(
                "AUC gained by tools", "", estimate_text(gain.auc_gain, "change") + f" {gain.reason}"
            )
        if signal.pleasant_failures:
            rows.add_row(
                "Pleasant, but failed",
                "",
                text(", ".join(str(failure["id"]) for failure in signal.pleasant_failures[:_FAILURES_SHOWN])),
            )
        yield rows
        if warning := backwards(signal):
            yield text(warning, "red")
        yield from (text(warning, "yellow") for warning in signal.warnings)
        yield ""
    agents = table("Agent", "Reward (95% interval)", "pass^1, pass^2, ...")
    for agent in result.agents[:_AGENTS_SHOWN]:
        agents.add_row(
            text(agent.agent),
            estimate_text(agent.reward, "share"),
            " ".join(f"{value:.3f}" for value in agent.pass_k.values()),
        )
    yield agents
    yield text(result.rows)
    stored = "It is stored. " if result.stored else ""
    yield text(f"{stored}{result.redo_when}")


def plotted(result: AuditResult, signal: str) -> tuple[list[float], list[float]]:
    """Returns the rewards and the signal's values, of the agents that have it."""
    agents = [agent for agent in result.agents if signal in agent.signals]
    return [agent.reward.value or 0 for agent in agents], [agent.signals[signal] for agent in agents]


def points(result: AuditResult, signal: str) -> list[tuple[str, float, float]]:
    """Returns each agent's name, reward and signal, with the last two scaled from 0 to 1."""
    agents = [agent for agent in result.agents if signal in agent.signals]

    def spread(values: list[float]) -> list[float]:
        return [(value - min(values)) / (max(values) - min(values) or 1) for value in values]

    rewards, signals = map(spread, plotted(result, signal))
    return list(zip((agent.agent for agent in agents), rewards, signals, strict=True))
