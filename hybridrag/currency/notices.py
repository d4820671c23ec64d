"""What a page says about itself: its date, and that it is outdated or not yet in force."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hybridrag.currency.dates import field_name, stated_day
from hybridrag.values import listed

HEAD_CHARACTERS = 1500

_GONE = "deprecated|super[sc]eded|obsoleted?|outdated|archived"
_ENDED = f"{_GONE}|retired|withdrawn|replaced|legacy|expired"
"""In a record, the last five are more often said of a person, an order or a contract than of the text."""
_STATUS_FIELD = re.compile(r"(doc|document|page|adr)?(status|state)|lifecycle|tags|sidebarbadge(text)?")
_FLAG_FIELD = re.compile(rf"(is)?({_GONE})(by|since)?|replacedby")
_NO = ("false", "no", "n", "off", "0", "none", "null", "n/a", "na", "-", "~", "", "[]")

_MARKUP = re.compile(r"(?m)^[ \t>#|:!+-]+|~~.*?~~|[*_`]|\[!\w+\]|\{[{%].*?[%}]\}")
_CODE = re.compile(r"(?ms)^(```|~~~).*?(^\1|\Z)")
_SECTION = re.compile(r"(?m)^#{1,6} +(.*)")
_NOTICE_HEADING = re.compile(r"(?i)\W*((deprecation )?(notice|warning)|note|important)\W*")
_STATUS_SECTION = re.compile(r"(?im)^#{1,6} +(?:\d\.? )?status:? *\n([^#]{0,500})")
_FIELD = re.compile(r"(?im)^\W*(status|date|(?:last )?(?:updated|modified|revised))(?: on)? *[:|] *([^|\n]+)")
_IN_TITLE = re.compile(
    rf"(?i:[(\[]({_GONE}|retired|old)[)\]]|^\W*({_GONE})(:| [-–—] )| [-–—] ({_GONE})$)"
    r"|^\W*(DEPRECATED|OBSOLETE|OUTDATED|ARCHIVED|SUPERSEDED) [A-Z]?[a-z]"
)
_DRAFT = re.compile(r"(?i)\W*(draft|proposed|proposal|wip|in.review|under.review|rejected)\b")
_DRAFT_IN_TITLE = re.compile(r"(?i:[(\[]draft)\b|\bDRAFT\b")
_BANNER = re.compile(
    rf"""(?imx)
    (?<!if\ )(?<!when\ )(?<!think\ )(?<!once\ )\bthis
        \ (page|document|doc|documentation|guide|policy|article|content|version|runbook|procedure|process
        |decision|adr|rfc|proposal|file|tutorial|handbook|manual)
        \ (is|was|has\ been)\ (old\ and\ )?((now|officially|probably|likely|largely)\ )?
        ({_GONE}|retired|withdrawn|replaced\ by|out[ -]of[ -]date
        |no\ longer\ (actively\ )?(maintained|valid|current|accurate|in\ (use|force|effect)))
        \b(?!\ (if|when|after|once|every|each|automatically)\b)
    | \bthis\ is\ documentation\ for\ .{{1,80}}\ no\ longer\ actively\ maintained
    | ^\W*((warning|caution|danger|note|important)\W+)?(?-i:(?=[A-Z]))
        (({_GONE})\ *([:.!"—–]|\](?![(:])|$|since\b)|super[sc]eded\ by\W*+(?!none|n/?a\b)\w)
        (?!.*\b(option|flag|parameter|field|setting|argument|method|function|endpoint|property)s?\b)
    """
)


class Notices(NamedTuple):
    updated: str | None
    outdated: bool
    provisional: bool
    """Whether it is a draft or a proposal, which is published but not yet in force."""


def says_outdated(fields: Mapping[str, object], *, is_record: bool = False) -> bool:
    """Whether front matter, or a record's fields, call it outdated."""
    status = re.compile(
        rf"(?i)\W*({_GONE if is_record else _ENDED})(\W*$|\W+(by|since|on|in|see|\d)|\s*[(,;:])"
    )
    for name, value in fields.items():
        values = [str(one).strip("\"' ") for one in listed(value)]
        if _FLAG_FIELD.fullmatch(field_name(name)) and any(one.lower() not in _NO for one in values):
            return True
        if _STATUS_FIELD.fullmatch(field_name(name)) and any(map(status.match, values)):
            return True
    return False


def notices_of(title: str, body: str, settings: Mapping[str, object]) -> Notices:
    head = _MARKUP.sub("", _head(body))
    found = _FIELD.findall(head)
    # A page that lists several things gives each a status of its own.
    fields = {name.lower(): value.strip() for name, value in found} if len(dict(found)) == len(found) else {}
    if len(sections := _STATUS_SECTION.findall(body)) == 1:
        first, *others = _MARKUP.sub("", sections[0]).strip().split("\n")
        fields["status"] = first
        head += "".join(f"\n{line}" for line in others if line.startswith("Superseded by"))
    if "status" not in fields:  # Only a decision's date is the page's. Any other may be an event's.
        fields.pop("date", None)
    is_outdated = says_outdated(settings) or says_outdated(fields) or _IN_TITLE.search(title)
    stated = fields | dict(settings)
    statuses = (str(value) for name, value in stated.items() if field_name(name) in ("status", "state"))
    is_draft = any(map(_DRAFT.match, statuses)) or _DRAFT_IN_TITLE.search(title)
    return Notices(stated_day(stated), bool(is_outdated or _BANNER.search(head)), bool(is_draft))


def _head(body: str) -> str:
    """The text above the first section. A notice further down is about that section."""
    text = _CODE.sub("", body[:HEAD_CHARACTERS])
    for number, heading in enumerate(_SECTION.finditer(text)):
        is_title = number == 0 and (heading[0].startswith("# ") or heading.start() == 0)
        if not (is_title or _NOTICE_HEADING.fullmatch(heading[1])):
            return text[: heading.start()]
    return text
