"""Which defects may be left to a judge, and which must go to people."""

from collections.abc import Iterator, Sequence

from secondear.features.defects.analysis.results import NOT_AGAIN, Cell, Route


def routes(cells: Sequence[Cell], always_reviewed: Sequence[str], least_recall: float) -> Iterator[Route]:
    groups: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        if cell.kind == "judge":
            groups.setdefault((cell.source, cell.defect), []).append(cell)
    for (judge, defect), group in groups.items():
        best = max(group, key=lambda cell: (not _doubt(cell, least_recall), cell.recall.low))
        doubt = _doubt(best, least_recall)
        always = defect in always_reviewed
        reason = doubt or f"It hears this on {best.dimension}"
        if always and not doubt:
            reason += ", but the settings always send it to people"
        yield Route(
            judge=judge,
            defect=defect,
            dimension=best.dimension,
            heard=not doubt,
            to_people=bool(doubt) or always,
            reason=f"{reason}.",
        )


def _doubt(cell: Cell, least_recall: float) -> str | None:
    if (cell.recall.low or 0) < least_recall:
        return f"It is not shown to notice {least_recall:.0%} of these or more"
    if cell.hears is None:
        return f"Its own noise is unknown: {NOT_AGAIN}"
    if not cell.hears:
        return "Its scores fall as often by chance"
    if "worse" in (cell.verdict, cell.keenest_verdict):
        return "It notices fewer than people do"
    if cell.keenest_verdict == "inconclusive":
        return f"It is not shown to do as well as people do on {cell.keenest_dimension}"
    return None
