"""Writes superscripts, tables, code, pictures and symbols in the same way for every format."""

import re

from hybridrag.readers import limits

TICKED, UNTICKED = "☑", "☐"

OUT_OF = " ?(of|von|de|di|sur|van|/) ?"
"""What stands between a page's number and the count of pages."""
# With each number written as #.
PAGE_LABEL = re.compile(rf"(?i)(\b(page|seite|p[aá]gina|p\.) ?)?#(?!\w)({OUT_OF}#)?")

_RAISED = dict(zip("0123456789+-−–=()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿ", strict=True))
_LOWERED = dict(zip("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True))
READS_AS_MARKUP = re.compile(r"(?m)^(?=#{1,6} |```|~~~|[-=]+$)")
_SAME_ON_THE_LINE = re.compile(r"st|nd|rd|th|er|re|ème|[®™©*†‡§°ºª′″,.]+|\[.*\]")
_FONT = re.compile(r"(?i)(?:\w{6}\+)?(?:open(?=symbol))?(symbol|webdings|wingdings ?[23]?)(?:mt|-regular)?")
# Few fonts have these boxes and ticks, and no one types them.
_PLAINER = str.maketrans("□🞎🞏🞐❑❒🗹🗷🗵⌧⮽🗸🗶🗴🡪🡨", f"{UNTICKED * 6}{TICKED}☒☒☒☒✓✗✗→←")


def superscript(text: str) -> str:
    return _shifted(text, _RAISED, "^")


def subscript(text: str) -> str:
    return _shifted(text, _LOWERED, "_")


def _shifted(text: str, characters: dict[str, str], sign: str) -> str:
    if not (core := text.strip()) or _SAME_ON_THE_LINE.fullmatch(core):
        return text
    if set(core) <= characters.keys():
        return text.replace(core, "".join(map(characters.__getitem__, core)))
    return text.replace(core, f"{sign}({core})")


def grouped(term: str) -> str:
    """Puts a term in parentheses, unless it is one number or letter."""
    return term if re.fullmatch(r"[\d.]*|\w", term := term.strip()) else f"({term})"


def fraction(numerator: str, denominator: str) -> str:
    """Writes a fraction. It starts with a space, since 1 and 3/4 must not read as 13/4."""
    return f" {grouped(numerator)}/{grouped(denominator)}"


def struck(text: str) -> str:
    return text.replace(core, f"~~{core}~~") if (core := text.strip()) else text


def picture(description: str | None) -> str:
    words = " ".join((description or "").split())
    is_file_name = re.fullmatch(
        r"(?i).*\.(png|jpe?g|gif|svg|webp|emf|wmf|tiff?|bmp)|(image|picture) ?\d*", words
    )
    return f"![{words}]" if words and not is_file_name else ""


def table(rows: list[list[str]]) -> str:
    """Writes a Markdown table without its empty rows and columns. The first row is the header."""
    if not (rows := [row for row in rows if any(map(str.strip, row))]):
        return ""
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell.strip()})
    check_cells(len(rows) * len(used))
    cells = [[_cell(row[column]) if column < len(row) else "" for column in used] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * len(used), *cells[1:]])


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def check_cells(count: int) -> None:
    limits.check(count, limits.TABLE_CELLS, "cells in a table", "Split it, or save it as CSV.")


def escaped(text: str) -> str:
    """Escapes the lines that would read as a heading, or open a block of code."""
    return READS_AS_MARKUP.sub(r"\\", text)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def in_unicode(text: str, font: str | None) -> str:
    """Translates text in fonts such as Symbol and Wingdings, where "m" draws a mu and "þ" a ticked box."""
    if not (found := _FONT.fullmatch(font or "")):
        return text
    if "open" in found[0].lower() and not re.fullmatch("[\uf020-\uf0ff]+", text):
        return text  # LibreOffice draws Symbol with this font, which has ordinary characters too.
    from mammoth.docx.dingbats import dingbats  # It takes longer to import than most files take to read.

    name = re.sub(r" ?(\d)", r" \1", found[1].capitalize())
    # Such a font has each of its characters twice, the second time from U+F000 on.
    codes = (
        dingbats.get((name, ord(char) & ~0xF000 if char >= "\uf000" else ord(char)), ord(char))
        for char in text
    )
    return "".join(map(chr, codes)).translate(_PLAINER)
