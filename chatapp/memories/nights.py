"""When a chat's background work falls due."""

import datetime
from zoneinfo import ZoneInfo

DAY = datetime.timedelta(days=1)
LONGEST_IDLE = datetime.timedelta(minutes=30)


def last_night(now: datetime.datetime, time_zone: str, hour: int) -> datetime.datetime:
    """The latest time, up to now, at which the user's clock showed that hour."""
    local = now.astimezone(ZoneInfo(time_zone))
    night = local.replace(hour=hour, minute=0, second=0, microsecond=0, fold=0)
    return night if night <= now else night - DAY


def idle_time(cached: datetime.datetime, lifetime: float, time_zone: str, hour: int) -> datetime.datetime | None:
    """When to read a chat that has gone quiet, if its cache would not last until the night."""
    lasts = datetime.timedelta(seconds=lifetime)
    if not lifetime or cached + lasts > last_night(cached, time_zone, hour) + DAY:
        return None
    return cached + min(lasts * 0.7, LONGEST_IDLE)
