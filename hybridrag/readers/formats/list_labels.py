"""Counts and writes the labels of numbered lists, such as 2.a or iv."""

import re
from dataclasses import dataclass, field

from roman_numerals import RomanNumeral


@dataclass(frozen=True)
class ListLevel:
    """One level of a list. In its template, %1 stands for the number at the first level."""

    template: str
    style: str = "1"
    start: int = 1


@dataclass
class ListCounter:
    """How far a list has got at each level."""

    numbers: dict[int, int] = field(default_factory=dict)

    def next_label(self, levels: dict[int, ListLevel], depth: int, start: int | None = None) -> str:
        following = self.numbers[depth] + 1 if depth in self.numbers else levels[depth].start
        above = {upper: self.numbers.get(upper, levels[upper].start) for upper in levels if upper < depth}
        self.numbers = above | {depth: following if start is None else start}

        def written(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            return numeral(self.numbers[at], levels[at].style) if at in self.numbers else ""

        return re.sub(r"%(\d)", written, levels[depth].template).strip()


def numeral(number: int, style: str) -> str:
    """Writes a number in a style, which is named by its first item: 1, 01, a, A, i or I."""
    if style in {"a", "A"} and 0 < number < 1000:
        return chr(ord(style) + (number - 1) % 26) * ((number + 25) // 26)
    if style in {"i", "I"} and 0 < number < 4000:
        roman = RomanNumeral(number)
        return roman.to_lowercase() if style == "i" else roman.to_uppercase()
    return f"{number:02}" if style == "01" else str(number)
