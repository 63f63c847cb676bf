"""Each signal against the verified reward, over agents and over conversations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from secondear.features.audit.analysis.construct import construct, without_conversations
from secondear.features.audit.analysis.findings import AuditedAgent, AuditResult, Signal
from secondear.features.audit.analysis.ranking import ranking
from secondear.features.audit.analysis.tool_gain import tool_gain
from secondear.features.validation.analysis.scales import people_scale
from secondear.pipeline.rows import numbered
from secondear.pipeline.summary.judge_health import uneven_coverage
from secondear.records.errors import InputError
from secondear.records.estimate import Estimate
from secondear.records.observations import Observations
from secondear.records.ratings import Scale
from secondear.records.score import WITH_TOOLS, Metric
from secondear.stats import intervals
from secondear.stats.arrays import Floats, Indexes, Mask, codes
from secondear.stats.comparing import Arm, unpaired_difference
from secondear.stats.picking import pass_k

_SUCCESS = 1 - 1e-6
_SATISFIED_SHARE = 2 / 3  # of the scale, as 5 is of 1 to 7
_MOST_K = 10
_UNNAMED = "(unnamed)"
_NO_SIGNAL = re.compile(r"^(reward|trial|seed|n|index|temperature)$|cost|token|duration|_id$")
_A_SIGNAL = re.compile(r"^completed$|^people\.|rating|satisf|score|judge|csat|platform_success")
_MAKERS = (
    "gpt|openai|\\bo[134]\\b",
    "claude|anthropic|opus|sonnet|haiku",
    "gemini|google|gemma",
    "llama",
    "qwen",
    "mistral|mixtral",
    "deepseek",
    "grok",
)
_NO_REWARD = (
    'Nothing has a verified "reward". Give a column of that name, simulated runs, or events that stand for '
    "success."
)
_NOTHING_TO_AUDIT = (
    'There is no signal to audit. Score with "secondear run --judge MODEL", or name one with --signal.'
)
_REDO = (
    "Audit again when the judge, the simulated caller or the pool of agents changes, or when two "
    "candidates are closer than the resolution."
)


@dataclass(frozen=True, kw_only=True)
class Auditor:
    data: Observations  # of rows that have a reward and an agent
    satisfied_at: float | None
    scale: Scale | None
    judge_families: Mapping[str, str]
    seed: int

    def audit(self, wanted: Sequence[str]) -> AuditResult:
        data = self.data
        rewards = self._column("reward")
        if rewards.min() < 0 or rewards.max() > 1:
            raise InputError(
                "A reward must be from 0 to 1, but one is "
                f"{rewards.min() if rewards.min() < 0 else rewards.max():g}; rescale them"
            )
        names = wanted if wanted else self._usual_signals()
        metrics = [data.metric(name, "--signal") for name in dict.fromkeys(names)]
        metrics = [replace(metric, better=metric.better or "higher") for metric in metrics]
        means = {metric.name: self._by_agent(self._column(metric.name)) for metric in metrics}
        agents = [self._agent(place, means) for place in range(len(self._names))]
        return AuditResult(
            agents=sorted(agents, key=lambda agent: -(agent.reward.value or 0)),
            signals=[self._signal(metric, metrics) for metric in metrics],
            redo_when=_REDO,
            rows=data.rows,
            warnings=[] if metrics else [_NOTHING_TO_AUDIT],
        )

    def _usual_signals(self) -> list[str]:
        """Returns the columns to audit when none is named."""
        data = self.data
        from_sheet = not data.metrics
        names = []
        for name in data.numeric:
            looks_like_signal = not _NO_SIGNAL.search(name) if from_sheet else bool(_A_SIGNAL.search(name))
            # A column is empty if its judge scored only conversations that have no reward.
            if (name in data.judged or looks_like_signal) and data.frame[name].count():
                names.append(name)
        return names

    @cached_property
    def _names(self) -> list[str]:
        return self.data.frame["agent"].unique().sort().to_list()

    @cached_property
    def _agent_of_row(self) -> Indexes:
        return numbered(self.data.frame["agent"])

    @cached_property
    def _families(self) -> list[str]:
        frame = self.data.frame
        stated = dict(frame.select("agent", "family").drop_nulls().iter_rows()) if "family" in frame else {}
        return [stated.get(name, name) for name in self._names]

    @cached_property
    def _tasks(self) -> Indexes:
        return numbered(self.data.units("task", "user", "id"))

    @cached_property
    def _are_means(self) -> bool:
        """Whether each row is an agent's average, and not a conversation."""
        return self.data.frame.height == len(self._names) and "task" not in self.data.frame

    def _column(self, name: str) -> Floats:
        return self.data.frame[name].to_numpy()

    def _task_means(self, values: Floats, place: int) -> tuple[Floats, Floats]:
        """Returns an agent's mean on each of its tasks, and each task's number of trials."""
        rows = (self._agent_of_row == place) & ~np.isnan(values)
        task = codes(self._tasks[rows])
        return np.bincount(task, values[rows]) / np.bincount(task), np.bincount(task).astype(float)

    def _by_agent(self, values: Floats) -> tuple[Floats, Floats]:
        """Returns each agent's mean over its tasks, and the standard errors of those means."""
        means = [self._task_means(values, place)[0] for place in range(len(self._names))]
        errors = [
            task_means.std(ddof=1) / np.sqrt(len(task_means)) if len(task_means) > 1 else np.nan
            for task_means in means
        ]
        agent_means = [task_means.mean() if len(task_means) else np.nan for task_means in means]
        return np.array(agent_means), np.array(errors)

    def _agent(self, place: int, means: Mapping[str, tuple[Floats, Floats]]) -> AuditedAgent:
        rewards, trials = self._task_means(self._column("reward"), place)
        won = np.rint(self._task_means((self._column("reward") >= _SUCCESS).astype(float), place)[0] * trials)
        if self._are_means:
            reward = Estimate(value=float(rewards[0]), n=1, reason="only the agent's mean was given")
        elif np.isin(self._column("reward"), (0, 1)).all() and np.ptp(trials) == 0:
            reward = intervals.share(won, trials, unit="task")
        else:
            reward = intervals.mean(rewards, 0, 1)
        ks = () if self._are_means else range(1, min(_MOST_K, int(np.median(trials))) + 1)
        return AuditedAgent(
            agent=self._names[place],
            family=self._families[place],
            reward=reward,
            pass_k={str(k): pass_k(won, trials, k) for k in ks},
            signals={
                name: float(by_agent[place])
                for name, (by_agent, _) in means.items()
                if not np.isnan(by_agent[place])
            },
        )

    def _signal(self, metric: Metric, metrics: Sequence[Metric]) -> Signal:
        scores = self._column(metric.name)
        sign = _sign(metric)
        means, errors = self._by_agent(scores)
        rewards = self._by_agent(self._column("reward"))[0]
        has_mean = ~np.isnan(means)
        ranked = ranking(
            rewards[has_mean],
            sign * means[has_mean],
            errors[has_mean],
            np.array(self._families)[has_mean],
            self.seed,
        )
        meaning = without_conversations()
        warnings: list[str] = []
        gain = None
        if not self._are_means:
            failed = self._column("reward") < _SUCCESS
            meaning = construct(
                self.data.frame,
                scores,
                failed,
                self._tasks,
                self._threshold(metric, warnings),
                sign,
                self.seed,
            )
            warnings += uneven_coverage(meaning.coverage_by_outcome, "these figures")
            plain = metric.name.replace(f"{WITH_TOOLS}.", ".")
            if plain != metric.name and plain in self.data.numeric:
                gain = tool_gain(plain, scores, self._column(plain), failed, self._tasks, self.seed)
            elif plain != metric.name:
                warnings.append(
                    "To see what its tools buy, judge these conversations without --judge-tools too."
                )
        preference = self._self_preference(metric, sign * means, rewards, metrics)
        return Signal(
            signal=metric.name,
            self_preference=preference,
            warnings=warnings,
            tool_gain=gain,
            **vars(ranked),
            **vars(meaning),
        )

    def _scale(self, metric: Metric) -> Scale:
        stated = (
            Scale(metric.low, metric.high)
            if metric.low is not None and metric.high is not None
            else self.scale
        )
        return people_scale(self.data.frame[metric.name].drop_nans().drop_nulls().to_numpy(), stated, None)

    def _threshold(self, metric: Metric, warnings: list[str]) -> float:
        scale = self._scale(metric)
        is_lower = metric.better == "lower"
        is_stated_on_scale = self.satisfied_at is not None and scale.low < self.satisfied_at <= scale.high
        if scale.pass_fail and not is_stated_on_scale:
            return scale.low if is_lower else scale.high
        if self.satisfied_at is not None:
            return self.satisfied_at
        threshold = round(
            scale.low + scale.range * (1 - _SATISFIED_SHARE if is_lower else _SATISFIED_SHARE), 6
        )
        warnings.append(
            f"On a scale of {scale}, {threshold:.3g} or {'less' if is_lower else 'more'} counts as "
            "satisfied; --satisfied-at sets that."
        )
        return threshold

    def _self_preference(
        self, metric: Metric, means: Floats, rewards: Floats, metrics: Sequence[Metric]
    ) -> Estimate:
        """Estimates how much a judge favours agents of its own family.

        That is their lead in its scores, less the lead that other makers' judges give them. With no such
        judge, what the reward explains is taken off instead.
        """
        family = self.judge_families.get(metric.name) or self.judge_families.get("") or _maker(metric.name)
        if not family:
            return Estimate(reason="the judge's family is unknown; --judge-family gives it")
        pattern = family if family in _MAKERS else re.escape(family)
        is_same_family: Mask = np.array(
            [
                bool(re.search(pattern, f"{agent} {agent_family}", re.IGNORECASE))
                for agent, agent_family in zip(self._names, self._families, strict=True)
            ]
        )
        others = [
            other
            for other in metrics
            if _maker(other.name) not in (None, family, _maker(metric.name))
            and self._scale(other) == self._scale(metric)
        ]
        reference = (
            np.mean([_sign(other) * self._by_agent(self._column(other.name))[0] for other in others], axis=0)
            if others
            else rewards
        )
        known = ~np.isnan(means + reference)
        if min((known & is_same_family).sum(), (known & ~is_same_family).sum()) < 2:
            return Estimate(reason="it needs two agents of the judge's family, and two of others")
        design = np.stack([np.ones(known.sum()), is_same_family[known], rewards[known]], axis=1)
        if others:
            excess = means - reference
        else:
            reward_slope = np.linalg.lstsq(design, means[known])[0][2]
            excess = means - reference * reward_slope
        kin, rest = (
            Arm(excess[known & side], np.zeros((known & side).sum(), np.intp))
            for side in (is_same_family, ~is_same_family)
        )
        return unpaired_difference(kin, rest, is_rate=False, least_step=0)


def _sign(metric: Metric) -> int:
    return -1 if metric.better == "lower" else 1


def _maker(judge: str) -> str | None:
    model = judge.partition(":")[2] or judge  # a provider may serve anyone's model
    return next(
        (maker for maker in _MAKERS if re.search(maker, model.replace("_", " "), re.IGNORECASE)), None
    )


def rewarded(data: Observations) -> tuple[Observations, list[str]]:
    """Returns the rows that have a reward, each with an agent, and the warnings."""
    if "reward" not in data.frame:
        raise InputError(_NO_REWARD)
    data.metric("reward", "The reward")
    known = data.only(data.frame["reward"].is_not_nan(), "no value for reward")
    if known.frame.is_empty():
        raise InputError(_NO_REWARD)
    missing = data.frame.height - known.frame.height
    warnings = [f"Left out {missing:,} conversations that have no reward."] if missing else []
    if "agent" not in known.frame:
        return replace(known, frame=known.frame.with_columns(agent=pl.lit(_UNNAMED))), warnings
    if unnamed := known.frame["agent"].null_count():
        warnings.append(f'{unnamed:,} conversations name no agent, and are audited together as "{_UNNAMED}".')
    return replace(known, frame=known.frame.with_columns(pl.col("agent").fill_null(_UNNAMED))), warnings
