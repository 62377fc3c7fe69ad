"""Moments as nanoseconds since the epoch, which keeps the Rust agent-id's timestamps exact."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from identity.model.errors import Refused
from identity.model.text import Json, quoted

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LATEST = 2**63 - 1  # what a database integer holds: the year 2262

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_1, _YEAR_9999 = -62_135_596_800, 253_402_300_799  # the seconds that `datetime` can hold
_TIMESTAMP = (
    r"(\d{4}-\d\d-\d\d)"
    r"(?:[T ](\d\d:\d\d(?::\d\d)?)(?:[.,](\d+))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
)


@lru_cache(maxsize=256)  # Lists repeat the same moments.
def stamp(moment: int) -> str:
    """Return RFC 3339 text in UTC, with 0, 3, 6 or 9 fractional digits."""
    seconds, nanoseconds = divmod(moment, SECOND)
    fraction = f".{nanoseconds:09}".removesuffix("000").removesuffix("000").removesuffix(".000")
    try:
        parts = time.gmtime(seconds)
    except OSError:  # Windows takes only the years from 1970 to 3000.
        parts = (_EPOCH + timedelta(seconds=min(max(seconds, _YEAR_1), _YEAR_9999))).timetuple()
    return time.strftime(f"%Y-%m-%dT%H:%M:%S{fraction}Z", parts)


def local_stamp(moment: int) -> str:
    """Return a recent moment for a person, in their own time zone."""
    return time.strftime("%b %d %H:%M:%S", time.localtime(moment // SECOND))


def parse_moment(text: object, what: str) -> int:
    """Read an RFC 3339 timestamp, or a bare date as midnight UTC."""
    remedy = "write it as 2026-08-01 or 2026-08-01T10:00:00Z"
    match = re.fullmatch(_TIMESTAMP, text.strip().upper()) if isinstance(text, str) else None
    if not match:
        ambiguous = re.match(r"\s*\d\d?[/.-]\d\d?[/.-]\d", str(text))
        fault = "is ambiguous between day and month" if ambiguous else "is not a timestamp"
        raise Refused(f"{what} {quoted(text)} {fault}; {remedy}")
    date, time_of_day, fraction, zone = match.groups("")
    if time_of_day and not zone:
        raise Refused(f"{what} {quoted(text)} is ambiguous without a time zone; add Z or an offset")
    try:
        offset = zone.replace("UTC", "Z") or "Z"
        parsed = datetime.fromisoformat(f"{date}T{time_of_day or '00:00'}{offset}")
    except ValueError as error:
        raise Refused(f"{what} {quoted(text)} is not a real date ({error}); {remedy}") from None
    return (parsed - _EPOCH) // timedelta(seconds=1) * SECOND + int(fraction[:9].ljust(9, "0"))


def moment_at(document: Json, key: str) -> int:
    """Read a timestamp from a JSON object, and check that a database can hold it."""
    moment = parse_moment(document.get(key), key)
    if not 0 <= moment <= LATEST:
        raise Refused(f"{key} {quoted(document[key])} is not between 1970 and 2262")
    return moment


def parse_span(text: str, what: str) -> int:
    """Read a duration such as `2h`."""
    units = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
    if not (match := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhdw])", text.strip().lower())):
        raise Refused(
            f"{what} {quoted(text)} is not a span of time; write it as 90s, 15m, 2h or 7d"
        )
    return int(float(match[1]) * units[match[2]])


def age(elapsed: int) -> str:
    """Return a duration in its largest whole unit, such as `3m`."""
    for unit, letter in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m")):
        if elapsed >= unit:
            return f"{elapsed // unit}{letter}"
    return f"{max(elapsed, 0) // SECOND}s"
