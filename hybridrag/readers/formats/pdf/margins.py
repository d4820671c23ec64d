"""Removes running headers and footers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from hybridrag.readers.formats.markup import OUT_OF, PAGE_LABEL
from hybridrag.readers.formats.pdf.spans import Page, Span

_MARGIN = 0.18
"""The share of the page's height that each margin takes."""
_NUMBER = re.compile(r"(?<![\w.,])\d{1,5}(?![\w]|[.,:]\d)")
_OF_ALL = re.compile(rf"{OUT_OF}\d+")


def drop_running_text(pages: list[Page], body_size: float) -> None:
    """Removes the lines that recur in a margin or hold the page's number. Their words are kept once."""
    lines = [(number, line) for number, page in enumerate(pages) for line in _in_margins(page, body_size)]
    places = [(round(line[0].baseline / 4), "\t".join(span.text for span in line)) for _, line in lines]
    # The difference between a printed number and the page's place in the file stays the same.
    offsets = [
        {
            (height, int(found[0]) - number): found
            for found in reversed(list(_NUMBER.finditer(text)))
            if _may_count_pages(found)
        }
        for (number, _), (height, text) in zip(lines, places, strict=True)
    ]
    enough = max(min(3, len(pages)), 2)
    recurring, counting = Counter(places), Counter(offset for some in offsets for offset in some)
    seen = set()
    for (number, line), place, numbers in zip(lines, places, offsets, strict=True):
        text = place[1]
        if found := next((found for offset, found in numbers.items() if counting[offset] >= enough), None):
            masked = re.sub(
                r"#( ?(?:\w{2,3}|/) ?)\d+", r"#\1#", f"{text[: found.start()]}#{text[found.end() :]}"
            )
            text = PAGE_LABEL.sub("", masked)
        elif recurring[place] < enough:
            continue
        words = " ".join(text.split()).strip(" -–|·")
        if words and words not in seen:
            line.pop(0).text = words
        gone = set(map(id, line))
        pages[number].spans[:] = [span for span in pages[number].spans if id(span) not in gone]
        seen.add(words)


def _may_count_pages(number: re.Match[str]) -> bool:
    """Whether this may be a page number. An invoice's or a step's may also go up by one on each page."""
    before, after = number.string[: number.start()], number.string[number.end() :]
    is_labelled = PAGE_LABEL.search(f"{before[-8:]}#")
    return (
        bool(is_labelled and is_labelled[1])
        or not before.rpartition("\t")[2].strip(" -–")
        or after.startswith((" |", " ·"))
        or bool(_OF_ALL.fullmatch(after))
        or before.endswith(("| ", "- ", "· "))
    )


def _in_margins(page: Page, body_size: float) -> Iterator[list[Span]]:
    """Yields up to three lines at each edge, if a gap sets them apart. A table's header has no such gap."""
    lower, upper = page.extent
    reach = _MARGIN * (upper - lower)
    for edge in (upper, lower):
        near = sorted(page.spans, key=lambda span: abs(span.baseline - edge))[:20]
        lines = [list(line) for _, line in groupby(near, key=lambda span: round(span.baseline / 2))]
        waiting = []
        for line, following in zip(lines[:3], [*lines[1:], None], strict=False):
            if abs(line[0].baseline - edge) > reach or line[0].size > 1.25 * body_size:
                break
            waiting.append(sorted(line, key=lambda span: span.left))
            if following is None or abs(following[0].baseline - line[0].baseline) > 1.9 * line[0].size:
                yield from waiting
                waiting = []
