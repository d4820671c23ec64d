"""Results, as rows of a Markdown table."""

from collections.abc import AsyncIterator
from statistics import median
from typing import NamedTuple

from hybridrag.values import Json

HEADER = "| Measure | hybridrag | Baseline | Ratio (range) | Target | Met |\n|---|---|---|---|---|---|"
MET = {True: "yes", False: "no", None: ""}


class Row(NamedTuple):
    measure: str
    product: str
    baseline: str
    ratio: str
    target: str
    met: bool | None

    def __str__(self) -> str:
        return f"| {' | '.join(self[:-1])} | {MET[self.met]} |"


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


def stated(measure: str, figures: str) -> Row:
    """It has no target."""
    return Row(measure, figures, "", "", "", None)


def weak_rows(own: Json, foreign: dict[str, Json]) -> list[Row]:
    """From the reports of `hybridrag eval` on one index: for its own queries, and for other collections'."""
    rows = [Row("Its own queries that are weak", f"{own['weak']:.1%}", "", "", "≤ 2%", own["weak"] <= 0.02)]
    return rows + [
        Row(
            f"Queries of {name} that are weak",
            f"{report['weak']:.1%}",
            "",
            "",
            "≥ 90%",
            report["weak"] >= 0.9,
        )
        for name, report in foreign.items()
    ]
