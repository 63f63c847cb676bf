"""A search's findings with the conversations behind them, and the saved cohorts."""

from dataclasses import dataclass, replace

import polars as pl

from secondear.features.cohorts.analysis.columns import columns_of
from secondear.features.cohorts.analysis.findings import Finding
from secondear.features.cohorts.analysis.phrases import cohort_name
from secondear.features.cohorts.cohorts import rows_to_search, save_finding, search, tag_of
from secondear.pipeline.observations import SelectionOptions
from secondear.pipeline.rows import rows_named
from secondear.records.errors import InputError, NotFound
from secondear.records.observations import Observations
from secondear.stats.arrays import Mask
from secondear.store import cohorts as stored
from secondear.store import conversations
from secondear.workspace import Workspace
from secondear.workspace.arguments import as_list


@dataclass(frozen=True, kw_only=True)
class CohortSearch:
    space: Workspace
    picking: SelectionOptions
    metrics: list[str]
    by: list[str]
    baseline: str | None

    def rows(self, cohort: str, metric: str, is_reference: bool) -> pl.DataFrame:
        """Returns the conversations behind one side of an effect, with the metric as `value`."""
        data, finding, members = self._finding_named(cohort)
        data = data.with_rates([*self.metrics, metric], "metric")
        values = data.frame[data.metric(metric, "metric").name]
        side = pl.Series(members)
        if self.baseline:
            earlier = rows_named(data, self.baseline, "baseline", self.space.selection).fill_null(False)
            side &= earlier if is_reference else ~earlier
        elif is_reference:
            side = ~side
            columns = columns_of(data, self.metrics, self.by, self.space.settings.zone, ())
            for attribute in columns.attributes:
                if attribute.name in finding.cohort:  # one that lacks it is on neither side
                    side &= pl.Series(attribute.codes != 0)
        return data.frame.select("key", "id", value=values).filter(side & values.is_finite())

    def save(self, cohort: str, name: str) -> None:
        data, finding, members = self._finding_named(cohort)
        keys = [] if finding.selection else data.frame["key"].filter(members).to_list()
        save_finding(self.space, name, finding, as_list(self.picking.get("where", ())), keys)

    def _finding_named(self, cohort: str) -> tuple[Observations, Finding, Mask]:
        """Goes by the cohort's description, since new conversations may change the findings' order."""
        data, derived = rows_to_search(self.space, (), self.picking, self.by, self.baseline)
        result, members = search(data, self.space, self.metrics, self.by, 2, self.baseline, derived)
        for finding, rows in zip(result.findings, members, strict=True):
            if cohort_name(finding.cohort) == cohort:
                return data, finding, rows
        raise NotFound("This cohort no longer stands out. Reload the Cohorts page to see those that do.")


def delete_cohort(space: Workspace, name: str) -> None:
    """Removes a saved cohort and its tags, so that a later one of this name starts afresh."""
    if any(limit.cohort == name for limit in space.settings.monitor.limits):
        raise InputError(f'An alert limit in the settings uses the cohort "{name}". Remove that limit first.')
    tag = tag_of(name)
    with space.database.reading() as db:
        cohort = stored.by_name(db).get(name)
    if cohort and f"{tag}=yes" in cohort.where:
        _remove_tag(space, tag)
    with space.database.writing() as db:
        stored.remove(db, name)


def _remove_tag(space: Workspace, tag: str) -> None:
    for page in space.pages():
        keys = [conversation.key for conversation in page if tag in conversation.tags]
        if not keys:
            continue
        with space.database.writing() as db:
            untagged = [
                replace(member, tags={key: text for key, text in member.tags.items() if key != tag})
                for member in conversations.with_keys(db, keys).values()
            ]
            conversations.save(db, untagged)
