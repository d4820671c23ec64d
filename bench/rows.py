"""Results, as rows of a Markdown table."""

from collections.abc import AsyncIterator
from statistics import median
from typing import NamedTuple

HEADER = "| Measure | hybridrag | Baseline | Ratio (range) | Target | Met |\n|---|---|---|---|---|---|"


class Row(NamedTuple):
    measure: str
    product: str
    baseline: str
    ratio: str
    target: str
    met: bool

    def __str__(self) -> str:
        return f"| {' | '.join(self[:-1])} | {'yes' if self.met else 'no'} |"


Rows = AsyncIterator[Row]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def compared(
    measure: str,
    product: list[float],
    baseline: list[float],
    unit: str,
    *,
    at_least: float = 0,
    at_most: float = float("inf"),
) -> Row:
    """Each round's own ratio, since the two sides of a round ran under the same conditions."""
    ratios = [ours / theirs for ours, theirs in zip(product, baseline, strict=True)]
    spread = f" ({min(ratios):.3g}–{max(ratios):.3g})" if len(ratios) > 1 else ""
    return Row(
        measure,
        f"{_number(median(product))} {unit}",
        f"{_number(median(baseline))} {unit}",
        f"{median(ratios):.3g}{spread}",
        f"≥ {at_least}" if at_least else f"≤ {at_most}",
        at_least <= median(ratios) <= at_most,
    )


def bounded(measure: str, values: list[float], unit: str, limit: float) -> Row:
    """Judged by the worst round."""
    return Row(measure, f"{_number(max(values))} {unit}", "", "", f"≤ {limit} {unit}", max(values) <= limit)
