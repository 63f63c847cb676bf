"""Any number of sheets as one set of ratings."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import Any

import polars as pl

from secondear.formats.call_details import NAMES
from secondear.formats.tables import TableOptions, normal_name, read_table
from secondear.formats.tables.names import normalized
from secondear.records.errors import InputError
from secondear.records.ratings import NOT_SELECTED, ROW_TYPES, Ratings, Scale
from secondear.records.selection import Selection, field_name

from .columns import EXPECTED, SURE_RATER_NAMES, SheetHints, find_columns, names_raters
from .exports import is_export, read_export
from .exports.answers import sheet_of
from .exports.items import call_ids
from .sheet import ATTRIBUTE, UNNAMED_DIMENSION, Sheet

_ONE_RATING = ("id", "rater", "dimension")
_MIXED = "(mixed)"


def read_ratings(
    sources: Sequence[str], hints: SheetHints, options: TableOptions, selection: Selection, zone: tzinfo
) -> Ratings:
    sheets = _sheets(sources, hints, options)
    parts = [
        _within_dates(sheet, selection, zone).with_columns(sheet=pl.lit(number))
        for number, sheet in enumerate(sheets)
    ]
    rows = pl.concat(parts, how="diagonal")
    if rows.is_empty():
        raise InputError(
            f"{', '.join(sources)}: no row holds a score. Fill in the scores, or check the file."
        )
    rows = _with_call_ids(rows, sheets)
    rows = _with_one_spelling(_with_one_spelling(rows, "rater", hints.judges), "dimension", ())
    rows, judge_notes = _with_judges_marked(_with_dimension_named(rows), hints, sheets)
    rows = _selected(rows, selection)
    left_out = sum((sheet.left_out() for sheet in sheets), Counter[str]())
    left_out[NOT_SELECTED] = sum(part.height for part in parts) - rows.height
    notes = [*(note for sheet in sheets for note in sheet.notes()), *judge_notes, *_repeats(rows, sheets)]
    attributes = _attributes(rows)
    ids = rows["id"].unique().sort()
    rows = rows.with_columns(item=pl.col("id").rank("dense") - 1, wording=pl.lit(None, pl.String))
    stated: dict[tuple[str | None, str], Scale] = {}
    by_judges = rows.select("sheet", "rater", "dimension").filter(rows["is_judge"]).unique()
    for number, rater, dimension in by_judges.rows():
        if scale := sheets[number].stated_scale:
            stated[rater, dimension] = scale
    return Ratings(
        rows=rows.select(ROW_TYPES.names()).cast(ROW_TYPES),
        ids=ids,
        keys=ids,
        attributes=attributes,
        scales=stated,
        left_out=left_out,
        notes=(*notes, *_about_raters(rows)),
    )


def is_ratings_sheet(source: str, options: TableOptions) -> bool:
    """Whether a table among recordings holds ratings, rather than the calls' attributes."""
    try:
        table = read_table(source, expected=EXPECTED, options=options)
    except InputError:
        return False
    return names_raters(table) or is_export(table)


def _sheets(sources: Sequence[str], hints: SheetHints, options: TableOptions) -> list[Sheet]:
    named = {normal_name(name) for names in hints.columns.values() for name in names}
    expected = EXPECTED | named | set(map(normal_name, hints.judges))
    tables = [read_table(source, expected=expected, options=options) for source in sources]
    exports = {table: export for table in tables if (export := read_export(table, hints))}
    fields = {normal_name(name) for export in exports.values() for name in export.field_names}
    for name in named - fields:
        if not any(table.find(name) for table in tables):
            known = ", ".join([*tables[0].frame.columns, *sorted(fields)])
            raise InputError(f'--column: there is no column "{name}"; use one of {known}')
    layouts = {table: find_columns(table, hints) for table in tables if table not in exports}
    uses = Counter(normal_name(column) for layout in layouts.values() for column in layout.wide)
    sheets = []
    for table in tables:
        if table in exports:
            sheets.append(sheet_of(exports[table], hints))
        else:
            shares = any(uses[normal_name(column)] > 1 for column in layouts[table].wide)
            sheets.append(Sheet(table=table, columns=layouts[table], hints=hints, shares_columns=shares))
    return sheets


def _with_call_ids(rows: pl.DataFrame, sheets: Sequence[Sheet]) -> pl.DataFrame:
    """Gives the items of tools' exports the ids that their calls have elsewhere."""
    exported = rows["sheet"].is_in([number for number, sheet in enumerate(sheets) if sheet.is_export])
    if not exported.any():
        return rows
    ids = call_ids(set(rows["id"].filter(exported)), set(rows["id"].filter(~exported)))
    return rows.with_columns(pl.col("id").replace(ids))


def _within_dates(sheet: Sheet, selection: Selection, zone: tzinfo) -> pl.DataFrame:
    """Adds `in_dates`, which is null where a row has no time."""
    rows = sheet.rows()
    column = sheet.table.find(*NAMES["started_at"])
    if not (column and (selection.since or selection.before)):
        return rows.with_columns(in_dates=pl.lit(None, pl.Boolean))
    dates = Selection(since=selection.since, before=selection.before)
    within = [dates.matches({}, time) if time else None for time in sheet.table.times(column, zone)]
    return rows.with_columns(in_dates=pl.Series(within, dtype=pl.Boolean).gather(rows["row"]))


def _selected(rows: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    """A row that does not state a value goes with the other rows of its item."""
    columns = {name.removeprefix(ATTRIBUTE): name for name in rows.columns if name.startswith(ATTRIBUTE)}
    columns |= {"item": "id", "id": "id", "rater": "rater", "dimension": "dimension"}
    tests = [pl.col("in_dates")] if selection.since or selection.before else []
    for condition in selection.all_conditions:
        if not (column := columns.get(field_name(condition.key, columns))):
            raise selection.nothing_matched(columns)
        values = rows[column].drop_nulls().unique()
        tests.append(
            pl.col(column).is_in([value for value in values if condition.holds({condition.key: value})])
        )
    if not tests:
        return rows
    rows = rows.filter(test.fill_null(test.any().over("id")) for test in tests)
    if rows.is_empty():
        raise selection.nothing_matched(columns)
    return rows


def _with_one_spelling(rows: pl.DataFrame, column: str, preferred: Sequence[str]) -> pl.DataFrame:
    """Merges spellings such as "Ann" and "ann" into the user's, or else the one that most rows have."""
    spellings = rows[column].value_counts(name="rows").sort("rows", column, descending=True)[column]
    chosen: dict[str, str] = {}
    for name in (*preferred, *spellings):
        chosen.setdefault(_plain(name), name)
    return rows.with_columns(pl.col(column).replace({name: chosen[_plain(name)] for name in spellings}))


def _plain(name: str) -> str:
    return "_".join(normalized("NFKC", name).casefold().rstrip(".:?").split())


def _with_dimension_named(rows: pl.DataFrame) -> pl.DataFrame:
    """If the sheets name only one dimension, gives it to the rows of sheets that name none."""
    named = set(rows["dimension"].unique()) - {UNNAMED_DIMENSION}
    most_in_a_sheet = rows.group_by("sheet").agg(pl.col("dimension").n_unique())["dimension"].max()
    return rows.with_columns(dimension=pl.lit(named.pop())) if len(named) == most_in_a_sheet == 1 else rows


def _with_judges_marked(
    rows: pl.DataFrame, hints: SheetHints, sheets: Sequence[Sheet]
) -> tuple[pl.DataFrame, list[str]]:
    kinds = dict(rows.group_by("rater").agg(pl.col("kind").drop_nulls().unique()).sort("rater").iter_rows())
    named = set(map(normal_name, hints.judges))
    judges = []
    guessed = []
    for rater, stated in kinds.items():
        if normal_name(rater) in named or stated == ["judge"]:
            judges.append(rater)
        elif len(stated) > 1:
            row = rows.filter(rater=rater, kind="judge").row(0, named=True)
            raise InputError(
                f'{sheets[row["sheet"]].table.place(row["row"])}: "{rater}" is a judge here and a person '
                "elsewhere. Give each its own name."
            )
        elif not stated and hints.is_judge(rater):
            guessed.append(rater)
    notes = []
    if guessed:
        notes.append(f'Took {", ".join(guessed)} for a judge, by the name. A "kind" column settles it.')
    return rows.with_columns(is_judge=pl.col("rater").is_in(judges + guessed)), notes


def _repeats(rows: pl.DataFrame, sheets: Sequence[Sheet]) -> Iterator[str]:
    repeated = rows.filter(pl.len().over(_ONE_RATING) > 1).group_by(_ONE_RATING, maintain_order=True)
    repeats = repeated.agg(
        "sheet", "row", "score", "category", differ=pl.struct("score", "category").n_unique() > 1
    )
    _check_raters_named(rows, repeats, sheets)
    is_category = pl.col("category").list.first().is_not_null()
    for which, what in (
        (~pl.col("differ"), "duplicated ratings count once"),
        (pl.col("differ") & ~is_category, "conflicting ratings were averaged"),
        (pl.col("differ") & is_category, "conflicting categories count as no answer"),
    ):
        cases = repeats.filter(which)
        if cases.height:
            yield f"{cases.height:,} {what}. For example, {_described(cases.row(0, named=True), sheets)}."


def _check_raters_named(rows: pl.DataFrame, repeats: pl.DataFrame, sheets: Sequence[Sheet]) -> None:
    """Refuses a sheet that has no column of raters, if most of its items are rated more than once."""
    for number, sheet in enumerate(sheets):
        in_sheet = repeats.filter(pl.col("sheet").list.eval(pl.element() == number).list.all())
        unnamed = sheet.columns.score and not sheet.columns.rater and not sheet.hints.is_judge(sheet.name)
        if unnamed and in_sheet.height > max(2, rows.filter(sheet=number)["id"].n_unique() / 2):
            raise InputError(
                f"{sheet.table.source}: items have several scores, and no column says whose they are. "
                'Call it "rater", or pass --column rater=NAME. The columns are: '
                f"{', '.join(sheet.table.frame.columns)}."
            )


def _described(repeat: Mapping[str, Any], sheets: Sequence[Sheet]) -> str:
    """Says what one rater gave an item, and where the first two of those ratings stand."""
    answers = zip(repeat["score"], repeat["category"], strict=True)
    given = [category or f"{score:g}" for score, category in answers]
    first_table = sheets[repeat["sheet"][0]].table
    second_table = sheets[repeat["sheet"][1]].table
    first = first_table.place(repeat["row"][0])
    second = second_table.place(repeat["row"][1]).removeprefix(f"{first_table.source}, ")
    return (
        f"{repeat['rater']} gave {repeat['id']} {', '.join(given[:5])} on {repeat['dimension']}: "
        f"{first} and {second}"
    )


def _attributes(rows: pl.DataFrame) -> dict[str, pl.Series]:
    """Returns the columns that describe an item, and not a single rating."""
    columns = [name for name in rows.columns if name.startswith(ATTRIBUTE)]
    by_item = rows.group_by("id").agg(
        pl.when(pl.col(name).drop_nulls().n_unique() > 1)
        .then(pl.lit(_MIXED))
        .otherwise(pl.col(name).drop_nulls().first())
        .alias(name)
        for name in columns
    )
    values = {name.removeprefix(ATTRIBUTE): column for name, column in by_item.sort("id").to_dict().items()}
    return {
        name: column
        for name, column in values.items()
        if column.name in columns and not _describes_raters(name)
        if 2 * (column == _MIXED).sum() < column.count()
    }


def _about_raters(rows: pl.DataFrame) -> Iterator[str]:
    for column in rows.columns:
        name = column.removeprefix(ATTRIBUTE)
        if name != column and _describes_raters(name) and 1 < rows[column].drop_nulls().n_unique() <= 5:
            values = ", ".join(rows[column].drop_nulls().unique().sort())
            yield f'Rows of every "{name}" were used ({values}). To choose, pass --where {name}=VALUE.'


def _describes_raters(attribute: str) -> bool:
    return "_" in attribute and attribute.partition("_")[0] in SURE_RATER_NAMES
