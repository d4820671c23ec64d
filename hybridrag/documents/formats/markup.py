"""Markdown's tables and code blocks, for the readers of other formats."""

import re


def table(rows: list[list[str]]) -> str:
    """The first row that has any text is the header."""
    rows = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    if not (rows := [row for row in rows if any(row)]):
        return ""
    width = max(map(len, rows))
    header = rows[0] + [""] * (width - len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * width, *rows[1:]])


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"
