"""The options that `read` and `sync` share: which files, and which fields of a record."""

from pathlib import Path
from typing import Annotated

import typer

_FILES, _RECORDS = "Files", "Records (JSON, JSON Lines, CSV)"

Location = Annotated[Path, typer.Argument(metavar="PATH", help="A file or a folder.")]
Include = Annotated[
    list[str] | None,
    typer.Option(
        help="Read only files that match this .gitignore pattern. Repeatable.", rich_help_panel=_FILES
    ),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(help="Leave out files that match this pattern. Repeatable.", rich_help_panel=_FILES),
]
IdField = Annotated[str | None, typer.Option(help="Instead of id or _id.", rich_help_panel=_RECORDS)]
TitleField = Annotated[str | None, typer.Option(help="Instead of title.", rich_help_panel=_RECORDS)]
BodyField = Annotated[
    str | None, typer.Option(help="Instead of body, text or content.", rich_help_panel=_RECORDS)
]
UrlField = Annotated[str | None, typer.Option(help="Instead of url.", rich_help_panel=_RECORDS)]
MetadataField = Annotated[
    list[str] | None, typer.Option(help="Keep this field as metadata. Repeatable.", rich_help_panel=_RECORDS)
]
Encoding = Annotated[
    str | None,
    typer.Option(
        help="Encoding of the text files that state none, such as windows-1252.", rich_help_panel=_FILES
    ),
]
