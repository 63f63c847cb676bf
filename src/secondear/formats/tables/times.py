"""Parses text as moments in time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from .cell_error import CellError

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:n]: at for at, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, len(name))}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:,? at |,? |t)(?P<hour>\d\d?)(?=:| ?[ap]\.?m)(?::(?P<minute>\d\d))?"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: \(.{0,100}\)| utc)?$"
)
_OTHER_CLOCK = re.compile(r"^(\d\d?)(?:h|\.(?=\d\d ?[ap]))(\d\d)")  # 14h05 or 2.05 pm
_YEAR_FIRST = re.compile(r"(\d{4})[-/.\u5e74] ?(\d\d?)[-/.\u6708] ?(\d\d?)[.\u65e5]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_NAMED_MONTH = [
    re.compile(pattern.format(day=r"(?P<day>\d\d?)(?:st|nd|rd|th)?", month="(?P<month>[a-z]+)", _="[-/., ]*"))
    for pattern in (
        r"{day}{_}{month}{_}(?P<year>\d\d\d\d|\d\d)",
        r"{month}{_}{day}\b{_}(?P<year>\d\d\d\d|\d\d)",
    )
]
_COUNT = re.compile(r"[0-9]{5,19}(?:[.,][0-9]+)?")


def parse_times(cells: Sequence[str], zone: tzinfo, date_order: str | None) -> dict[str, datetime]:
    """Returns the moment that each of a column's distinct cells names."""
    order = date_order or _date_order(cells)
    moments = {}
    for cell in cells:
        try:
            moments[cell] = aware(_parse(cell, order), zone)
        except (ValueError, OverflowError, KeyError):
            given = f" with --date-order {date_order}" if date_order and _YEAR_LAST.match(cell) else ""
            raise CellError(
                cell,
                f"is not a date{given}. Write it as 2024-03-31, 2024-03-31 14:05 or 2024-03-31T14:05+02:00.",
            ) from None
    return moments


def is_time_of_day(cell: str) -> bool:
    return bool(_clock_of(cell))


def at_time_of_day(day: datetime, cell: str, zone: tzinfo) -> datetime:
    """Returns the moment on `day` that a cell such as "2:30 PM" names."""
    with suppress(ValueError, OverflowError):
        if clock := _clock_of(cell):
            return aware(_at_clock(day, clock), zone)
    raise CellError(cell, "is not a time of day. Write it as 14:05, 14:05:30 or 2:05 PM.")


def _clock_of(cell: str) -> re.Match[str] | None:
    text = _OTHER_CLOCK.sub(r"\1:\2", _plain(cell))
    return _CLOCK.fullmatch(f" {text}")


def aware(moment: datetime, zone: tzinfo) -> datetime:
    """Puts a time that has no zone in `zone`. Raises OverflowError if it cannot be stored as UTC."""
    if not moment.tzinfo:
        moment = moment.replace(tzinfo=zone)
    moment.astimezone(UTC)
    return moment


def _plain(cell: str) -> str:
    return _WEEKDAY.sub("", " ".join(cell.lower().split()))


def _date_order(cells: Sequence[str]) -> str:
    proofs: dict[str, str] = {}
    doubtful = None
    for cell in cells:
        if cell[4:5] == "-" and cell[:4].isdigit():
            continue
        if date := _YEAR_LAST.match(_plain(cell)):
            first = int(date[1])
            second = int(date[3])
            if (first > 12) != (second > 12):
                proofs.setdefault("dmy" if first > 12 else "mdy", cell)
            elif first != second and first <= 12 and date[2] != ".":  # With dots, the day comes first.
                doubtful = doubtful or cell
    if len(proofs) > 1:
        earlier, later = proofs.values()
        raise CellError(
            later, f'and "{earlier}" put day and month in opposite orders. Write the dates as 2024-03-31.'
        )
    if doubtful and not proofs:
        raise CellError(
            doubtful,
            "is ambiguous. Pass --date-order dmy if the day comes first, or --date-order mdy if not.",
        )
    return next(iter(proofs), "dmy")


def _parse(cell: str, order: str) -> datetime:
    if _COUNT.fullmatch(cell):
        return _from_count(cell)
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    text = _plain(cell)
    clock = _CLOCK.search(text)
    return _at_clock(_day(text[: clock.start()], order), clock) if clock else _day(text, order)


def _from_count(cell: str) -> datetime:
    """Reads Excel's days, a date such as 20240331, or the time since 1970. Their sizes tell them apart."""
    count = float(cell.replace(",", "."))
    if 20_000 <= count < 80_000:
        return datetime(1899, 12, 30) + timedelta(seconds=round(count * 86_400))
    if len(cell) in (8, 12, 14) and cell.startswith(("19", "20")) and cell.isdigit():
        return datetime.strptime(cell.ljust(14, "0"), "%Y%m%d%H%M%S")
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= count / per_second < 5e9:
            return datetime.fromtimestamp(count / per_second, UTC)
    raise ValueError(cell)


def _day(text: str, order: str) -> datetime:
    if date := _YEAR_FIRST.fullmatch(text):
        return datetime(int(date[1]), int(date[2]), int(date[3]))
    if date := _YEAR_LAST.fullmatch(text):
        day, month = (date[1], date[3]) if order == "dmy" else (date[3], date[1])
        return datetime(_year(date[4]), int(month), int(day))
    for pattern in _NAMED_MONTH:
        if date := pattern.fullmatch(text):
            return datetime(_year(date["year"]), _MONTH_NUMBERS[date["month"]], int(date["day"]))
    raise ValueError(text)


def _year(digits: str) -> int:
    return datetime.strptime(digits, "%y").year if len(digits) == 2 else int(digits)


def _at_clock(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    zone = None
    if clock["utc"] or clock["sign"]:
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    return day.replace(
        hour=hour,
        minute=int(clock["minute"] or 0),
        second=int(clock["second"] or 0),
        microsecond=int((clock["fraction"] or "").ljust(6, "0")[:6]),
        tzinfo=zone,
    )
