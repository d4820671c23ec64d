"""A progress bar on standard error, when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column


@contextmanager
def progress_bar(
    label: str, *, writes_stdout: bool = False
) -> Iterator[Callable[[int, int | None, str], None]]:
    """Gives a function of the amount done, the total and a line of detail."""
    detail = TextColumn("{task.fields[detail]}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    with Progress(
        *(TextColumn(label), BarColumn(bar_width=24), MofNCompleteColumn(), TimeElapsedColumn(), detail),
        console=Console(stderr=True),
        transient=True,
        expand=True,
        redirect_stdout=False,
        # A bar would garble results that go to the same terminal.
        disable=not sys.stderr.isatty() or (writes_stdout and sys.stdout.isatty()),
    ) as bar:
        task = bar.add_task(label, total=None, detail="")
        yield lambda done, total, detail: bar.update(task, completed=done, total=total, detail=detail)
