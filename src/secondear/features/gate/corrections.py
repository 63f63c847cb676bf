"""Which rules `--corrected-by` corrects, with whose ratings, and the round that would collect more."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from secondear.features.gate.analysis.amounts import COMPLETED
from secondear.features.gate.analysis.arms import Arms
from secondear.features.gate.analysis.corrected import PeopleRatings
from secondear.features.gate.analysis.question import is_on_a_judge
from secondear.features.gate.analysis.rated_column import OPTION, column_ratings
from secondear.features.gate.round_ratings import PEOPLE, round_ratings
from secondear.pipeline.observations import SelectionOptions
from secondear.records.errors import InputError
from secondear.records.observations import Observations
from secondear.records.settings import GateRule
from secondear.workspace import Workspace
from secondear.workspace.arguments import as_list


def with_ratings(
    space: Workspace,
    arms: Arms,
    rules: Sequence[GateRule],
    corrected_by: str,
    sides: tuple[str, str],
    picking: SelectionOptions,
    is_workspace: bool,
) -> tuple[Arms, dict[str, PeopleRatings]]:
    """Returns the arms, and people's ratings by the name of each column that they correct."""
    data = arms.data
    metrics = [data.metric(rule.metric, "The gate's rule") for rule in _judged_rules(data, rules)]
    if is_workspace and corrected_by == PEOPLE:
        command = partial(_round_command, arms, sides, picking)
        return arms, {metric.name: round_ratings(space, arms, metric, command) for metric in metrics}
    if len(metrics) > 1:
        raise InputError(f"{OPTION}: one column corrects one metric. Give only the --metric that was rated.")
    try:
        column = data.name(corrected_by, OPTION)
    except InputError as error:
        raise InputError(
            f'{error}. A column with no ratings counts as absent. In a workspace, give "people".'
        ) from None
    if is_workspace and column.startswith(("people.", "agreed.")):
        raise InputError(f'{OPTION}: "{column}" may hold ratings that were picked by hand. Give "people".')
    # These follow from what the agent did, so their mix must not be held fixed.
    answers = {column, metrics[0].name.partition("=")[0]}
    arms = replace(arms, data=replace(data, categories=data.categories | answers))
    return arms, {metrics[0].name: column_ratings(arms, metrics[0], column)}


def _judged_rules(data: Observations, rules: Sequence[GateRule]) -> list[GateRule]:
    def is_judged(rule: GateRule) -> bool:
        if rule.metric.startswith("response_gap_"):
            return False
        return is_on_a_judge(data, rule, data.name(rule.metric, "The gate's rule"))

    asked = [rule for rule in rules if rule.metric != COMPLETED]
    judged = list(filter(is_judged, asked))
    if not judged and len(asked) != 1:
        raise InputError(f"{OPTION} corrects a judge's scores. Name them with one --metric.")
    if any(rule.percentile for rule in judged or asked):
        raise InputError(f"{OPTION} corrects a mean or a rate. Remove the rule's percentile.")
    return judged or asked


def _round_command(
    arms: Arms,
    sides: tuple[str, str],
    picking: SelectionOptions,
    side: int,
    size: int,
    question: Sequence[str],
) -> str:
    """Returns the command that draws `size` conversations of one side for people to rate."""
    options = [("--where", condition) for condition in as_list(picking.get("where", ()))]
    dates = {"--since": picking.get("since"), "--until": picking.get("until")}
    given = sides[side]
    frame = arms.data.frame
    is_on_side = arms.is_candidate == bool(side)
    no_agents = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    agents = frame.get_column("agent", default=no_agents)
    if given in agents:
        options.append(("--where", f"agent={given}"))
    elif window := re.fullmatch(r"([\w:+-]*)\.\.([\w:+-]*)", given):
        dates = {"--since": window[1] or dates["--since"], "--until": window[2] or dates["--until"]}
    elif re.search("[=<>]", given):
        options += [("--where", condition) for condition in given.split(";")]
    elif agent := _only_agent(agents, is_on_side):
        options.append(("--where", f"agent={agent}"))
    else:  # No condition names a file's conversations, so the draw is from a wider set, and larger.
        size = round(size * arms.data.rows.read / int(is_on_side.sum()))
    options += [(option, date) for option, date in dates.items() if date]
    if isinstance(workspace := picking.get("workspace"), str | os.PathLike):
        options.append(("--workspace", os.fspath(workspace)))
    words = [word for option in options for word in option]
    return shlex.join(["secondear", "round", "create", *words, "--size", str(size), *question])


def _only_agent(agents: pl.Series, is_on_side: pl.Series) -> str | None:
    """Returns the agent of all of a side's rows, if they have one and the other side has it nowhere."""
    names = agents.filter(is_on_side).unique().to_list()
    if len(names) != 1 or not names[0] or names[0] in agents.filter(~is_on_side):
        return None
    return str(names[0])
