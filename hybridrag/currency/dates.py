"""The day on which a document last changed, as people and programs write it."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache

DATE_FIELDS = (
    "updated", "lastmod", "lastmodified", "lastmodifiedat", "lastmodifieddate", "lastupdated", "lastupdate",
    "lastupdatedat", "lastupdatedon", "lastupdatedate", "updatedat", "updatedon", "updateddate",
    "dateupdated", "modified", "modifiedat", "modifiedon", "modifieddate", "datemodified",
    "articlemodifiedtime", "dctermsmodified", "lastedited", "lasteditedtime", "revised", "lastrevised",
    "revdate", "revisiondate", "msdate", "lastreviewedon", "date", "publishdate", "pubdate", "publishedat",
    "datepublished", "articlepublishedtime", "dcdate", "created", "createdat", "datecreated", "creationdate",
)  # fmt: skip
"""The names that a date goes by, as `field_name` gives them. The first that has a date counts."""

_YEAR_FIRST = re.compile(
    r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)(?!\d)|(?:D:)?(\d{4})(\d\d)(\d\d)(?:\d{6})?(?!\d)"
)
_DAY_FIRST = re.compile(r"(\d\d?)\.(\d\d?)\.(\d{4})(?!\d)")
_SINCE_1970 = re.compile(r"(\d{10})(?:\d{3}|\.\d+)?")
PLACEHOLDERS = ("1970-01-01", "1980-01-01")
"""What a clock that was never set gives."""


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """`last_update.date` and `Last Update Date` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


def stated_day(fields: Mapping[str, object]) -> str | None:
    """The date among a page's settings, or a record's fields."""
    named = {field_name(name): value for name, value in fields.items()}
    days = filter(None, (day_of(named[name]) for name in DATE_FIELDS if name in named))
    # A policy may be dated from when it takes effect. A date years ahead is a placeholder.
    return next((day for day in days if int(day[:4]) <= datetime.now(UTC).year + 1), None)


def day_of(value: object) -> str | None:
    """Gives YYYY-MM-DD, or None unless the value names exactly one day. 03/04/2025 names two."""
    if isinstance(value, dict):  # mongoexport, and MkDocs' blog
        return stated_day(value)
    with suppress(ValueError, OverflowError):
        day = _parsed(str(value).strip("\"' ")[:80])
        if day and 1900 <= day.year < 2100 and str(day) not in PLACEHOLDERS:
            return str(day)
    return None


def _parsed(text: str) -> date | None:
    if found := _YEAR_FIRST.match(text):
        return date(*map(int, filter(None, found.groups())))
    if found := _DAY_FIRST.match(text):
        return date(*map(int, reversed(found.groups())))
    if found := _SINCE_1970.fullmatch(text):
        return datetime.fromtimestamp(int(found[1]), UTC).date()
    if not re.search(r"\d{4}|\d/\w+/\d", text):
        return None
    from dateutil.parser import parse

    # The parser fills in what is missing, and guesses the order. A real date is the same either way.
    with warnings.catch_warnings(action="ignore"):
        one = parse(text, default=datetime(2001, 1, 1, tzinfo=UTC), dayfirst=False)
        other = parse(text, default=datetime(2002, 3, 2, tzinfo=UTC), dayfirst=True)
    return one.date() if one.date() == other.date() else None
