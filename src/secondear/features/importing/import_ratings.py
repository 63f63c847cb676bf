"""Attaching a sheet's ratings to the workspace's conversations."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

import polars as pl

from secondear.features.importing.rated_items import RatedItems, match_items
from secondear.features.validation.rating_sources import SheetOptions, parse_scales, read_sheets
from secondear.formats.ratings.sheet import UNNAMED_DIMENSION
from secondear.formats.rubric_file import read_rubric
from secondear.pipeline.observations import selection_of
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.ratings import FREE_TEXT, Ratings, category_name
from secondear.records.score import Assessment, Metric, Score, Source, rater_source
from secondear.records.selection import field_name
from secondear.store import assessments, conversations, forgotten, recipes
from secondear.store.database import PAGE_ROWS
from secondear.workspace import PathLike, Workspace
from secondear.workspace.forgotten import FORGOTTEN

_BY_OWN_JUDGE = "by a judge that the workspace runs itself"


class RatingsImport:
    def __init__(
        self,
        space: Workspace,
        files: Sequence[str],
        rubric: PathLike | None,
        options: SheetOptions,
        attributes: Sequence[str] = (),
    ) -> None:
        self._space = space
        self._files = files
        self._rubric = read_rubric(os.fspath(rubric)) if rubric else None
        self._categories = {
            dimension.name: {category_name(name): name for name in dimension.anchors}
            for dimension in (self._rubric.dimensions if self._rubric else ())
            if dimension.answer == "category"
        }
        selection = selection_of(space, options)
        self._ratings = self._checked(
            read_sheets(files, space, selection, attributes, options, list(self._categories))
        )
        self.sheet_rows = self._ratings.row_counts
        self._scales = {
            False: parse_scales(options.get("scale", ()), "--scale"),
            True: parse_scales(options.get("judge_scale", ()), "--judge-scale"),
        }
        with space.database.reading() as db:
            judges = assessments.sources_in_use(db, ["judge"])
            self._own_judges = {
                "builtin",
                *(s.name for s in judges if s.fingerprint in recipes.by_fingerprint(db)),
            }
        self._asked = {
            metric.name: metric for source in judges for metric in source.metrics if metric.definition
        }
        self._source = cache(self._source_of)
        self._warnings = list(self._ratings.notes)

    def store(self, readmit: bool = False) -> dict[str, Any]:
        """Stores all the ratings or none, and returns the counts and warnings for the import's result.

        A rating replaces what that rater said of that item and dimension before.
        """
        ratings = self._ratings
        if skipped_judges := sorted(self._own_judges & set(ratings.rows["rater"].unique())):
            self._warnings.append(
                f"Left out the scores of {', '.join(skipped_judges)}: the workspace keeps that judge's own."
            )
            ratings = ratings.without(pl.col("rater").is_in(skipped_judges), _BY_OWN_JUDGE)
        with self._space.database.reading() as db:
            rated_items = match_items(db, ratings.ids.to_list(), ", ".join(self._files))
        ratings = self._admitted(ratings, rated_items, readmit)
        rows = ratings.rows
        unchanged, replaced = self._write(rows, rated_items.keys)
        if replaced:
            self._warnings.append(f"{replaced:,} ratings replace what the same rater gave before.")
        return {
            "ratings": rows.filter(is_judge=False).height,
            "judge_scores": rows.filter(is_judge=True).height,
            "unchanged": unchanged,
            "rated_items": rows["item"].n_unique(),
            "raters": rows["rater"].n_unique(),
            "dimensions": rows["dimension"].unique().sort().to_list(),
            "warnings": self._warnings,
            "rows": ratings.row_counts,
        }

    def _write(self, rows: pl.DataFrame, keys: Sequence[str]) -> tuple[int, int]:
        """Returns how many scores were stored already, and how many ratings replace earlier ones."""
        unchanged = 0
        replaced = 0
        pages = rows.sort("item", "rater", "dimension", "score", "category").with_columns(
            page=pl.col("item") // PAGE_ROWS
        )
        with self._space.database.writing() as db:
            for page in pages.partition_by("page"):
                items = page["item"].unique().to_list()
                page_keys = [keys[item] for item in items]
                known = conversations.with_keys(db, page_keys)
                current = assessments.current(db, page_keys)
                conversations.save(
                    db, list({keys[i]: self._tagged(i, known.get(keys[i])) for i in items}.values())
                )
                changed = []
                for (item, rater, is_judge, dimension), same in groupby(
                    page.iter_rows(), lambda row: row[:4]
                ):
                    given = [(row[7] or row[5], row[6]) for row in same]
                    source = self._source(rater, is_judge, dimension, isinstance(given[0][0], str))
                    new = _assessment(source, given)
                    old = [
                        earlier
                        for earlier in current[keys[item]]
                        if new.source.takes_over_from(earlier.source)
                    ]
                    if any(
                        (earlier.source, earlier.input_hash) == (new.source, new.input_hash)
                        for earlier in old
                    ):
                        unchanged += len(given)
                    else:
                        changed.append((keys[item], new))
                        if any(earlier.input_hash != new.input_hash for earlier in old):
                            replaced += 1
                assessments.add(db, changed)
        return unchanged, replaced

    def _checked(self, ratings: Ratings) -> Ratings:
        """Returns the ratings with each category as the rubric spells it, and refuses any that it lacks."""
        if not self._rubric:
            return ratings
        asked = {dimension.name: dimension for dimension in self._rubric.dimensions}
        name = pl.col("dimension").replace(
            {d: field_name(d, asked) for d in ratings.rows["dimension"].unique()}
        )
        if len(self._categories) == 1:  # then a column of categories needs no name
            is_unnamed = (pl.col("dimension") == UNNAMED_DIMENSION) & pl.col("category").is_not_null()
            named = pl.when(is_unnamed).then(pl.lit(next(iter(self._categories)))).otherwise("dimension")
            ratings = replace(ratings, rows=ratings.rows.with_columns(dimension=named))
        ratings = ratings.without(
            name.is_in([d.name for d in asked.values() if d.answer == "text"]), FREE_TEXT
        )
        answers = ratings.rows.with_columns(dimension=name).unique(["dimension", "category"], keep="first")
        for row in answers.sort("item").iter_rows(named=True):
            dimension = asked.get(row["dimension"])
            if dimension and row["category"] not in self._categories.get(dimension.name, [None]):
                raise InputError(
                    f"{', '.join(self._files)}: {row['rater']} gave {ratings.ids[row['item']]} "
                    f'"{row["category"] or row["score"]}", which is no answer on {dimension.name}; '
                    f"use one of {', '.join(dimension.anchors)}."
                )
        spellings = {plain: name for names in self._categories.values() for plain, name in names.items()}
        return replace(ratings, rows=ratings.rows.with_columns(pl.col("category").replace(spellings)))

    def _admitted(self, ratings: Ratings, items: RatedItems, readmit: bool) -> Ratings:
        """Leaves out the ratings of forgotten conversations, or with `readmit`, takes those off the list."""
        unknown = items.unknown
        if items.forgotten and readmit:
            with self._space.database.writing() as db:
                forgotten.remove(db, set(items.forgotten.values()))
            unknown = sorted([*unknown, *items.forgotten])
        elif items.forgotten:
            ratings = ratings.without(pl.col("item").is_in(list(items.forgotten)), FORGOTTEN)
            self._warnings.append(
                f"Left out the ratings of {len(items.forgotten):,} of the items, because their conversations "
                "were forgotten earlier. To let them in again, add --readmit."
            )
        if unknown and items.has_conversations:
            self._warnings.append(
                f"{len(unknown):,} of {len(ratings.ids):,} rated items are not in the workspace, "
                f'such as "{ratings.ids[unknown[0]]}". '
                "Their ratings are kept, and will join a conversation of that id when one is read."
            )
        return ratings

    def _tagged(self, item: int, known: Conversation | None) -> Conversation:
        conversation = known or Conversation.awaited(self._ratings.ids[item])
        tags = {name: value for name, values in self._ratings.attributes.items() if (value := values[item])}
        return replace(conversation, tags={**conversation.tags, **tags})

    def _source_of(self, rater: str, is_judge: bool, dimension: str, is_category: bool) -> Source:
        asked = {d.name: d.metric for d in self._rubric.dimensions} if self._rubric else self._asked
        name = field_name(dimension, asked)
        if self._rubric and name not in asked:
            raise InputError(
                f'The rubric "{self._rubric.name}" has no "{dimension}", but {", ".join(asked)}.'
            )
        metric = (
            Metric(name=name, definition=asked[name].definition) if name in asked else Metric(name=dimension)
        )
        stated = self._scales[is_judge]
        scale = stated.get(dimension) or stated.get(None) or self._ratings.scales.get((rater, dimension))
        if is_category:
            metric = replace(asked.get(name, metric), kind="category")
        elif scale or self._rubric:
            low, high = scale.ends if scale else (asked[name].low, asked[name].high)
            metric = replace(metric, low=low, high=high)
        return rater_source("judge" if is_judge else "person", rater, metric)


def _assessment(source: Source, given: Sequence[tuple[float | str, str | None]]) -> Assessment:
    scores = tuple(
        Score(metric=source.metrics[0].name, answer=value, reason=reason or "")
        if isinstance(value, str)
        else Score(metric=source.metrics[0].name, value=value, reason=reason or "")
        for value, reason in given
    )
    return Assessment(source=source, input_hash=fingerprint(given), scores=scores)
