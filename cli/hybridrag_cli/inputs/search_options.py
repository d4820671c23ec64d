"""The options that `search`, `ask` and `ls` share."""

from typing import Annotated

import typer

from hybridrag_cli.inputs.metadata import pairs

KOption = Annotated[int, typer.Option("-k", "--k", help="How many documents to retrieve.")]
SourceOption = Annotated[list[str] | None, typer.Option(help="Only this source. May be repeated.")]
MetadataOption = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only documents with this. May be repeated.")
]
PathOption = Annotated[
    str | None, typer.Option(help="Only documents whose path starts with this, or the one with this id.")
]


def metadata_filter(metadata: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, value in pairs(metadata):
        values.setdefault(key, []).append(value)
    return values
