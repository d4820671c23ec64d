"""The options that `search` and `ask` share."""

from typing import Annotated

import typer

from hybridrag_cli.inputs.metadata import pairs

KOption = Annotated[int, typer.Option("-k", "--k", help="How many documents to retrieve.")]
SourceOption = Annotated[list[str] | None, typer.Option(help="Only this source. May be repeated.")]
MetadataOption = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only documents with this. May be repeated.")
]


def metadata_filter(metadata: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, value in pairs(metadata):
        values.setdefault(key, []).append(value)
    return values
