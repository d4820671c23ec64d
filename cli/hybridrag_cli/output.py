"""What several commands print: hits, answers, backups and a progress bar."""

import json
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hybridrag.state.backups import BackupSummary

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
INDENT = "    "


def numbered(hits: list[dict[str, Any]]) -> list[str]:
    return [_hit(number, hit) for number, hit in enumerate(hits, 1)]


def cited(answer: dict[str, Any]) -> list[str]:
    """Formats each citation, with its quote unless the answer already consists of the quotes."""

    def shown(hit: dict[str, Any]) -> dict[str, Any]:
        text = "" if answer.get("quoted") else hit.get("quote") or hit["passage"]
        return hit | {"passage": text, "passages": [p | {"text": text} for p in hit.get("passages", [])[:1]]}

    return [source.rstrip() for source in numbered(list(map(shown, answer["citations"])))]


def _hit(number: int, hit: dict[str, Any]) -> str:
    where = _place(f"{hit['source']}: {hit['id']}", hit)
    parts = list(map(_passage, hit.get("passages", ()))) or [hit["passage"]]
    text = "\n".join(filter(None, [marks_of(hit), _copies(hit), "\n\n".join(parts)]))
    return f"[{number}] {hit['title'] or hit['id']} ({where})\n" + textwrap.indent(text, INDENT)


def marks_of(document: dict[str, Any]) -> str:
    """One line with a document's mark, its date, and the metadata that its source shows."""
    marks = [
        document.get("outdated") and "OUTDATED",
        document.get("updated") and f"updated {document['updated']}",
    ]
    for key, value in document.get("metadata", {}).items():
        marks.append(f"{key}: {', '.join(map(str, value)) if isinstance(value, list) else value}")
    return " ".join(" · ".join(filter(None, marks)).split())


def _copies(hit: dict[str, Any]) -> str:
    names = [
        (f"{one['source']}: " if one.get("source") else "")
        + one["id"]
        + (" (outdated)" if one.get("outdated") else "")
        for one in hit.get("copies", ())
    ]
    more = f", and {hit['more_copies']:,} more" if hit.get("more_copies") else ""
    return f"Also as: {', '.join(names)}{more}" if names else ""


def _passage(passage: dict[str, Any]) -> str:
    """Formats a passage. Its line breaks are kept, since it may be a table or code."""
    label = _place(passage["heading"], passage) if passage["heading"] or passage.get("page") else None
    return f"§ {label}\n{passage['text']}" if label else str(passage["text"])


def _place(name: str, item: dict[str, Any]) -> str:
    return ", ".join(filter(None, [name, item.get("page") and f"page {item['page']}", item.get("url")]))


def show(text: str) -> None:
    """Prints text without its control characters, so that a document cannot drive the terminal."""
    print(CONTROL.sub("", text))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def table_of(backups: "list[BackupSummary]", own_uid: str | None = None) -> str:
    from rich.filesize import decimal

    rows = [("NAME", "TIME (UTC)", "DOCUMENTS", "SIZE", "MADE BY")]
    for backup in backups:
        time = f"{datetime.fromtimestamp(backup.time, UTC):%Y-%m-%d %H:%M}"
        maker = "this stack" if backup.uid == own_uid else f"{backup.uid} in {backup.namespace}"
        rows.append((backup.name, time, f"{sum(backup.documents.values()):,}", decimal(backup.size), maker))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


@contextmanager
def progress_bar(
    label: str, *, writes_stdout: bool = False
) -> Iterator[Callable[[int, int | None, str], None]]:
    """Shows a bar on standard error, if that is a terminal. Yields `update(done, total, detail)`."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
    from rich.table import Column

    detail = TextColumn("{task.fields[detail]}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    with Progress(
        *(TextColumn(label), BarColumn(bar_width=16), MofNCompleteColumn(), TimeElapsedColumn(), detail),
        console=Console(stderr=True),
        transient=True,
        expand=True,
        redirect_stdout=False,
        # A bar would garble results that go to the same terminal.
        disable=not sys.stderr.isatty() or (writes_stdout and sys.stdout.isatty()),
    ) as bar:
        task = bar.add_task(label, total=None, detail="")

        def update(done: int, total: int | None, detail: str) -> None:
            bar.update(task, completed=done, total=total, detail=detail)
            bar.tasks[0].finished_time = None  # The clock goes on, since another phase may follow.

        yield update
