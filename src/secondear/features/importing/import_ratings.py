"""Attaching a sheet's ratings to the workspace's conversations."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

import polars as pl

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
from secondear.store import assessments, conversations, recipes
from secondear.store.database import PAGE_ROWS
from secondear.workspace import PathLike, Workspace


def _as_file(name: str) -> str:
    name = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").rpartition("/")[2]
    return re.sub(r"\.(wav|flac|mp3|opus|ogg|m4a|mp4|aac|webm)$", "", name)


# Ways to match an id, strictest first. A spreadsheet drops the zeros of an id like 007.
_SPELLINGS: tuple[Callable[[str], str], ...] = (str, _as_file, lambda name: _as_file(name).lstrip("0"))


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

    def store(self) -> dict[str, Any]:
        """Stores all the ratings or none, and returns the counts and warnings for the import's result.

        A rating replaces what that rater said of that item and dimension before.
        """
        rows = self._ratings.rows
        row_counts = self._ratings.row_counts
        if skipped_judges := sorted(self._own_judges & set(rows["rater"].unique())):
            self._warnings.append(
                f"Left out the scores of {', '.join(skipped_judges)}: the workspace keeps that judge's own."
            )
            rows = rows.filter(~pl.col("rater").is_in(skipped_judges))
        keys = self._keys()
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
            "rows": row_counts.without(
                row_counts.used - rows.height, "by a judge that the workspace runs itself"
            ),
        }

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

    def _keys(self) -> list[str]:
        """Returns the conversation key of each rated item."""
        with self._space.database.reading() as db:
            known = conversations.ids_and_keys(db)
        lookups: list[dict[str, list[str]]] = [defaultdict(list) for _ in _SPELLINGS]
        for id, key in known:
            lookups[0][key].append(key)
            for lookup, spelling in zip(lookups, _SPELLINGS, strict=True):
                lookup[spelling(id)].append(key)
        ids = self._ratings.ids.to_list()
        keys = []
        unknown = []
        # Exact matches are reserved first, so that "7" does not get the call "007".
        taken = {key for id in ids for key in lookups[0].get(id, ())}
        for id in ids:
            matches = lookups[0].get(id, [])
            for lookup, spelling in zip(lookups[1:], _SPELLINGS[1:], strict=True):
                if matches:
                    break
                matches = [key for key in lookup.get(spelling(id), ()) if key not in taken]
            if len(matches) > 1:
                raise InputError(
                    f'{", ".join(self._files)}: "{id}" could be any of {len(matches)} conversations. '
                    "In its place "
                    f'write one of their keys, which "secondear export" lists: {", ".join(matches[:5])}.'
                )
            if matches:
                keys.append(matches[0])
            else:
                unknown.append(id)
                keys.append(Conversation.awaited(id).key)
        if unknown and known:
            self._warnings.append(
                f"{len(unknown):,} of {len(ids):,} rated items are not in the workspace, "
                f'such as "{unknown[0]}". '
                "Their ratings are kept, and will join a conversation of that id when one is read."
            )
        return keys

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
