"""AsciiDoc, rewritten line by line as Markdown."""

import csv
import re
from collections.abc import Iterator
from itertools import takewhile

from hybridrag.readers.formats import Input, markup, single_document
from hybridrag.readers.formats.grid import Cell, laid_out
from hybridrag.readers.formats.html import html_as_markdown
from hybridrag.readers.formats.list_labels import ListCounter, ListLevel
from hybridrag.readers.formats.markdown import title_of
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.model import Item

_BUILT_IN = {
    "nbsp": " ",
    "sp": " ",
    "empty": "",
    "zwsp": "",
    "plus": "+",
    "vbar": "|",
    "deg": "°",
    "cpp": "C++",
}
_LONGEST_VALUE = 10_000
_CONDITION = re.compile(r"(ifdef|ifndef|ifeval|endif)::([^\[]*)\[(.*)\]")
_DELIMITER = re.compile(r"-{4,}|\.{4,}|/{4,}|\+{4,}|```.*|[|,]={3,}")
_UNSEEN = re.compile(r"//.*|={4,}|\*{4,}|_{4,}|--|\+|<<<|(include|toc|video|audio)::.*\]")
_CELL = r"(?m)(?:(?:^|(?<=\s))(?:(\d*)(?:\.(\d+))?([+*]))?[<^>]?(?:\.[<^>])?[adehlms]?)?(?<!\\)"
"""The span, alignment and style that may stand before the separator that opens a cell."""
_NUMERALS = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}
_INLINE = re.compile(
    r"""(?P<code>`[^`\n]+`)
    | \[\.?line-through\](?P<delimiter>\#\#?|\*\*?)(?P<struck>.+?)(?P=delimiter)
    | \[\.[\w.-]+\]\#\#?(?P<plain>.+?)\#\#?
    | image::?[^\s\[]+\["?(?P<alt>[^\],="]*(?=[\],"]))?[^\]]*\]
    | footnote:[\w-]*\[(?P<note>[^\]]*)\]
    | (?:link:|xref:|mailto:|(?=https?://))(?P<target>[^\s\[]+)\[(?P<label>[^\]]*)\]
    | (?:kbd|btn|pass):\w*\[(?P<key>[^\]]*)\]
    | <<(?:[^,<>]*,\ *)?(?P<reference>[^<>]+)>>
    | \^(?P<raised>[^\s^]+)\^ | ~(?P<lowered>[^\s~]+)~
    | \[\[[\w:.-]+\]\] | \ \+$""",
    re.VERBOSE,
)


def read_asciidoc(file: Input) -> Iterator[Item]:
    document = _Converter(text_of(file))
    body = "\n".join(document.markdown()).strip("\n")
    title = document.title or title_of(file.path, body)
    if (description := document.attributes.get("description", "")) not in body:
        body = f"{description}\n\n{body}"
    return single_document(file.path, title, body)


class _Converter:
    def __init__(self, text: str) -> None:
        self.attributes, self.title = dict(_BUILT_IN), ""
        self.lines = self._included(text.split("\n"))
        self.options = ""
        """What stood in brackets above the next block."""
        self.count = ListCounter()
        self.numerals: dict[int, str] = {}
        self.follows_a_gap = False

    def markdown(self) -> Iterator[str]:
        is_blank = True
        for line in self.lines:
            if (shown := self._line(line)) is not None and (shown or not is_blank):
                is_blank = not shown
                yield shown
            if line == "+" or shown is not None:
                self.follows_a_gap = not line

    def _included(self, lines: list[str]) -> Iterator[str]:
        conditions: list[bool] = []
        for line in lines:
            if not (condition := _CONDITION.fullmatch(line)):
                if all(conditions):
                    yield line
            elif condition[1] == "endif":
                del conditions[-1:]
            else:
                defined = (name in self.attributes for name in re.split("[,+]", condition[2]))
                holds = (all if "+" in condition[2] else any)(defined) == (condition[1] == "ifdef")
                if condition[1] == "ifeval" or not condition[3]:
                    conditions.append(holds or condition[1] == "ifeval")
                elif holds and all(conditions):
                    yield condition[3]

    def _line(self, line: str) -> str | None:
        if _DELIMITER.fullmatch(line):
            return self._block(line)
        if _UNSEEN.fullmatch(line):
            return None
        if entry := re.fullmatch(r":(!?)([\w-]+)(!?):(?: +(.*))?", line):
            self.attributes[entry[2]] = self._filled(entry[4] or "")[:_LONGEST_VALUE]
            if entry[1] or entry[3]:
                del self.attributes[entry[2]]
            return None
        if re.fullmatch(r"\[(NOTE|TIP|IMPORTANT|CAUTION|WARNING)\]", line):
            return f"{line[1:-1]}:"
        if re.fullmatch(r"\[[^\]]*\]\]?", line):
            self.options += line
            return None
        if caption := re.fullmatch(r"\.([^\s.].*)", line):
            self.count = ListCounter() if self.follows_a_gap else self.count
            return f"{self._inline(caption[1])}\n"
        options, self.options = self.options, "" if line else self.options
        if options.startswith(("[source", "[comment")) and line:
            code = "\n".join([line, *takewhile(bool, self.lines)])
            return None if "comment" in options else f"{markup.fenced(code)}\n"
        if heading := re.fullmatch(r"(={1,6}) +(.*)", line):
            words = self._inline(heading[2])
            self.title = self.title or (words if heading[1] == "=" else "")
            self.count = ListCounter()
            anchor = re.search(r"""(?:\[\[|\[#|\bid=["']?)([^\s,"'\]]+)""", self._filled(options))
            id = f" {{#{anchor[1]}}}" if anchor and "{" not in anchor[1] else ""
            return f"{'#' * len(heading[1])} {words}{id}"
        if item := re.fullmatch(r" *(\*{1,5}|\.{1,5}) +(.*)", line):
            return self._item(item[1], self._inline(item[2]), options)
        if line and self.follows_a_gap:  # A paragraph ends the list.
            self.count = ListCounter()
        return self._inline(re.sub(r"(?<=\S):{2,4}(?= |$)", ":", line, count=1))

    def _item(self, marker: str, text: str, options: str) -> str:
        depth = len(marker) - 1
        if marker[0] == "*":
            return f"{'  ' * depth}- {text.replace('[*] ', '[x] ', 1)}"
        start = re.search(r"start=(\d{1,9})", options)
        if depth not in self.count.numbers:
            self.numerals[depth] = next((one for name, one in _NUMERALS.items() if name in options), "1")
        levels = {
            level: ListLevel(f"%{level + 1}.", self.numerals.get(level, "1")) for level in range(depth + 1)
        }
        label = self.count.next_label(levels, depth, int(start[1]) if start else None)
        return f"{'   ' * depth}{label} {text}"

    def _block(self, delimiter: str) -> str | None:
        closing = "```" if delimiter[0] == "`" else delimiter
        lines = list(takewhile(lambda line: line != closing, self.lines))
        options, self.options = self.options, ""
        if delimiter[0] == "/":
            return None
        if delimiter[0] == "+":
            return html_as_markdown("\n".join(lines))
        if delimiter[1] == "=":
            lines = [line for line in lines if not line.startswith("//")]
            if delimiter[0] == "," or "format=csv" in options:
                return markup.table([[*map(self._inline, row)] for row in csv.reader(lines)])
            return self._table("\n".join(lines).strip(), options)
        code = "\n".join(line for line in lines if not line.startswith("include::"))
        language = re.search(r"\[(?:source)?[^,\]]*, *([\w+-]+)", options)
        return code and markup.fenced(
            self._filled(code) if "attributes" in options else code, language[1] if language else ""
        )

    def _table(self, text: str, options: str) -> str:
        """Converts a table. Its cells ignore line breaks, so a row ends when its columns are full."""
        [separator, *_] = [*re.findall(r"separator=[\"']?(.)", options), "|"]
        if not (separators := list(re.finditer(_CELL + re.escape(separator), text))):
            return self._inline(text)
        first_line = text.partition("\n")[0]
        cells, in_first_line = list[Cell](), 0
        for found, end in zip(
            separators, [*(found.start() for found in separators[1:]), len(text)], strict=False
        ):
            content = self._inline(text[found.end() : end].replace("\\|", "|").strip())
            across, down = min(int(found[1] or 1), 1000), min(int(found[2] or 1), 1000)
            cells += [Cell(content)] * across if found[3] == "*" else [Cell(content, down, across)]
            in_first_line += across if found.start() <= len(first_line) else 0
        width = _columns(options) or in_first_line or 1
        rows, taken = list[list[Cell]]([[]]), dict[int, int]()
        for cell in cells:
            while taken.get(len(rows), 0) >= width:
                rows.append([])
            rows[-1].append(cell)
            for row in range(len(rows), len(rows) + cell.rows):
                taken[row] = taken.get(row, 0) + cell.columns
        return markup.table(laid_out(rows))

    def _filled(self, text: str) -> str:
        return re.sub(r"(?<!\\)\{([\w-]+)\}", lambda name: self.attributes.get(name[1], name[0]), text)

    def _inline(self, text: str) -> str:
        return _INLINE.sub(_shown, self._filled(text))


def _columns(options: str) -> int:
    if not (stated := re.search(r"""cols=(?:"([^"]*)"|'([^']*)'|([^,\]]*))""", options)):
        return 0
    specs = re.split("[,;]", stated[1] or stated[2] or stated[3] or "")
    if len(specs) == 1 and specs[0].isdecimal():
        return int(specs[0])
    return sum(int(repeat[1]) if (repeat := re.match(r" *(\d+)\*", spec)) else 1 for spec in specs)


def _shown(found: re.Match[str]) -> str:
    text = found[found.lastgroup] if found.lastgroup else ""
    match found.lastgroup:
        case "struck":
            return markup.struck(text)
        case "alt":
            return markup.picture(text)
        case "note":
            return text and f" ({text})"
        case "label":
            return text.rstrip("^") or found["target"]
        case "raised":
            return markup.superscript(text)
        case "lowered":
            return markup.subscript(text)
    return text
