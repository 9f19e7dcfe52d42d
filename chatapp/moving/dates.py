"""The ways in which SillyTavern and its ancestors have written a message's date."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Any

_STAMP = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")
_SPOKEN = re.compile(r"([a-z]+) (\d\d?), (\d{4}) (\d\d?):(\d\d) ?([ap])m", re.IGNORECASE)
# Not strptime's, which follow the server's locale.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def read_date(value: Any, zone: tzinfo = UTC) -> datetime | None:
    """`zone` is for the forms that are in the writer's local time."""
    try:
        moment = _parse(str(value).strip(), zone).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None
    return moment if 1970 < moment.year < 3000 else None


def write_date(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _parse(text: str, zone: tzinfo) -> datetime:
    if re.fullmatch(r"\d+(\.\d*)?", text):
        return datetime.fromtimestamp(float(text) / 1000, UTC)
    if found := _STAMP.fullmatch(text):
        year, month, day, hour, minute, second, milliseconds = (int(part or 0) for part in found.groups())
        return datetime(year, month, day, hour, minute, second, milliseconds * 1000, UTC)
    if found := _SPOKEN.fullmatch(text):
        day, year, hour, minute = map(int, found.groups()[1:5])
        hour = hour % 12 + 12 * (found[6].lower() == "p")
        return datetime(year, _MONTHS.index(found[1][:3].lower()) + 1, day, hour, minute, tzinfo=zone)
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
