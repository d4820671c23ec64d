"""Formats a number as Excel shows it."""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Decimal

# A quoted or escaped literal, a currency, a colour or padding, or the digits.
_PART = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|([#0?][#0?,]*(?:\.[#0?]*,*)?)')
_SEPARATOR = re.compile(r';(?=(?:[^"]*"[^"]*")*[^"]*$)')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+\.?\d*)\]")
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_FIRST_DAY = datetime.date(1899, 12, 30)


def formatted(value: float, format: str) -> str:
    """Applies a format's unit, decimals and leading zeros. An unknown format gives the bare value."""
    plain, section = f"{value:.15g}", _section(value, format)
    patterns = [part[3] for part in _PART.findall(section) if part[3]]
    codes = _PART.sub("", section).lower()
    if {"m", "y"} <= set(codes) and 0 < value < 100_000:
        return str(_FIRST_DAY + datetime.timedelta(value))
    if not format or len(patterns) > 1 or abs(value) > 1e15 or (not patterns and re.search("[a-z@]", codes)):
        return plain
    exact = abs(Decimal(plain)) * (100 if "%" in codes else 1)
    written = _PART.sub(
        lambda part: _digits(exact, part[4]) if part[4] else part[1] or part[2] or part[3] or "", section
    ).strip()
    has_own_sign = section != _section(-value, format) and re.search("[-−(▼]", written)
    return f"-{written}" if value < 0 and patterns and not has_own_sign else written


def _section(value: float, format: str) -> str:
    """Picks the format's section. Without conditions, they are for positive, negative and zero values."""
    sections = _SEPARATOR.split(format)
    if not _CONDITION.search(format):
        place = 1 if value < 0 else 2 if value == 0 else 0
        return sections[place if place < len(sections) else 0]
    for section in sections:
        if not (test := _CONDITION.search(section)) or _TESTS[test[1]](value, float(test[2])):
            return section
    return "General"


def _digits(exact: Decimal, pattern: str) -> str:
    thousands = len(pattern) - len(pattern := pattern.rstrip(","))
    whole, _, decimals = pattern.partition(".")
    if not exact and "0" not in pattern:
        return ""
    exact = exact.scaleb(-3 * thousands).quantize(Decimal(1).scaleb(-min(len(decimals), 9)), ROUND_HALF_UP)
    rounded = f"{exact:,f}" if "," in whole else f"{exact:f}"
    return rounded.zfill(whole.count("0") + len(rounded) - len(rounded.partition(".")[0]))
