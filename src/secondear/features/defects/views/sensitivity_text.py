"""`sensitivity` in words."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from secondear.features.defects.analysis.results import Cell, Comparison, Route, SensitivityResult
from secondear.records.estimate import Estimate
from secondear.render import numbers, wording
from secondear.render.terminal import estimate_text, table, text

_VERDICTS = {
    "non_inferior": "as good as people",
    "worse": "worse than people",
    "inconclusive": "inconclusive",
}


def headline(result: SensitivityResult) -> str:
    judges = list(dict.fromkeys(route.judge for route in result.routing))
    heard = {judge: [route.heard for route in result.routing if route.judge == judge] for judge in judges}
    parts = [
        f"{judge} is shown to hear {sum(flags)} of {numbers.counted(len(flags), 'defect')}"
        for judge, flags in heard.items()
    ]
    return f"{'; '.join(parts)}." if parts else "No judge has scored these clips."


def listener(cell: Cell) -> str:
    return "the signal screen" if cell.kind == "screen" else f"{cell.source} on {cell.dimension}"


def verdict(comparison: Comparison | None, more_clips: int | None) -> str:
    more = f", about {numbers.counted(more_clips, 'more clip')}" if more_clips else ""
    return _VERDICTS.get(comparison or "", "") + more


def sentences(cell: Cell) -> list[str]:
    by_severity = "; ".join(f"{name} {_share(estimate)}" for name, estimate in cell.by_severity.items())
    lines = [f"Noticed: {_share(cell.recall)}."]
    if by_severity:
        lines.append(f"By severity: {by_severity}.")
    if (fall := cell.mean_fall).value is not None:
        lines.append(
            f"Mean fall of the score: {fall.value:z.2f} ({numbers.interval(fall, 'change')}, n = "
            f"{fall.n:,} calls)."
        )
    if cell.rises.value:
        lines.append(f"Scored as far above the original: {_share(cell.rises)}.")
    control = "after a harmless change" if cell.control == "harmless_change" else "on the originals"
    lines.append(f"False alarms {control}: {_share(cell.false_alarms)}.{_meaning(cell)}")
    if cell.kind != "people":
        conclusion = f": {verdict(cell.verdict, cell.more_clips)}" if cell.verdict else ""
        lines.append(f"Recall minus people's: {_share(cell.against_people)}{conclusion}.")
    if cell.kind == "judge" and cell.keenest_dimension not in (None, cell.dimension):
        lines.append(
            f"Recall minus people's on {cell.keenest_dimension}, where they notice it most: "
            f"{_share(cell.against_keenest)}: {verdict(cell.keenest_verdict, cell.keenest_more_clips)}."
        )
    return lines


def _meaning(cell: Cell) -> str:
    if not cell.recall.value or cell.hears is None:
        return ""
    if not cell.hears:
        return " So its recall may be chance."
    if cell.kind == "screen" or cell.control == "harmless_change":
        return " So it does hear this defect."
    return " So its recall is more than chance, but no harmless change to the audio was tried."


def sensitivity_summary(result: SensitivityResult) -> Iterator[RenderableType]:
    yield text(headline(result), "bold")
    yield text(
        f"{numbers.counted(result.damaged, 'damaged clip')} of "
        f"{numbers.counted(result.originals, 'call')}. A score notices when it falls by a point or more "
        "(on a long scale, a quarter of its range). Each listener is shown on its best dimension, and is "
        "held to the one on which people notice most:",
        "dim",
    )
    routes = {(route.judge, route.defect): route for route in result.routing}
    for source in dict.fromkeys(cell.source for cell in result.results):
        rows = table(source, "Dimension", "Noticed (95% interval)", "False alarms", "", "")
        cells = [cell for cell in result.results if cell.source == source]
        for defect in dict.fromkeys(cell.defect for cell in cells):
            route = routes.get((source, defect))
            cell = _best([cell for cell in cells if cell.defect == defect], route)
            rows.add_row(
                text(wording.fault_name(defect)),
                text(cell.dimension if cell.recall.value else "none"),
                estimate_text(cell.recall, "share"),
                text(numbers.number(cell.false_alarms.value, "share")),
                text(
                    verdict(cell.keenest_verdict, cell.keenest_more_clips),
                    "red" if cell.keenest_verdict == "worse" else "",
                ),
                _destination(route),
            )
        yield ""
        yield rows
    yield ""
    yield text(result.rows)


def _best(cells: Sequence[Cell], route: Route | None) -> Cell:
    """Returns the cell that decided a judge's route, or else the one with the highest recall."""
    if route:
        return next(cell for cell in cells if cell.dimension == route.dimension)
    return max(cells, key=lambda cell: cell.recall.value or 0)


def _destination(route: Route | None) -> RenderableType:
    if not route:
        return ""
    return text("goes to people", "yellow") if route.to_people else text("left to the judge", "green")


def _share(estimate: Estimate) -> str:
    if estimate.value is None:
        return f"unknown, as {estimate.reason}"
    return (
        f"{numbers.number(estimate.value, 'share')} ({numbers.interval(estimate, 'share')}, n = "
        f"{estimate.n:,})"
    )
