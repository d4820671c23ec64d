"""What a sync did."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from hybridrag.sync.run import Report

SKIPPED_SHOWN = 20


def print_report(report: "Report", *, dry_run: bool = False, limit: int | None = SKIPPED_SHOWN) -> None:
    for skipped in report.skipped[:limit]:
        typer.echo(f"skipped: {skipped}", err=True)
    if limit and (more := len(report.skipped) - limit) > 0:
        typer.echo(f"skipped: {more:,} more, which `hybridrag read` lists", err=True)
    for problem in report.problems:
        typer.echo(f"error: {problem}", err=True)
    written, deleted = ("to write", "to delete") if dry_run else ("written", "deleted")
    print(
        f'Source "{report.source}": {report.written:,} {written}, {report.unchanged:,} unchanged, '
        f"{report.deleted:,} {deleted}, {len(report.problems):,} failed."
    )
    if report.stale:
        print(f"{report.stale:,} more in the index are no longer in these files. --prune deletes them.")
