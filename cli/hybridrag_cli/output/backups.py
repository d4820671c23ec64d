"""A list of backups, for people."""

from datetime import UTC, datetime

from rich.filesize import decimal

from hybridrag.backup.task import Listed


def table_of(backups: list[Listed], own_uid: str | None = None) -> str:
    rows = [("NAME", "TIME (UTC)", "DOCUMENTS", "SIZE", "MADE BY")]
    for backup in backups:
        time = f"{datetime.fromtimestamp(backup.time, UTC):%Y-%m-%d %H:%M}"
        maker = "this stack" if backup.uid == own_uid else f"{backup.uid} in {backup.namespace}"
        rows.append((backup.name, time, f"{sum(backup.documents.values()):,}", decimal(backup.size), maker))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
