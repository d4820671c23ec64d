"""`hybridrag read`."""

import asyncio
import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from hybridrag_cli.inputs import options
from hybridrag_cli.output import progress_bar

if TYPE_CHECKING:
    from hybridrag.readers.model import FieldNames
    from hybridrag.readers.walk import Listing


def read(
    path: options.Location,
    include: options.Include = None,
    exclude: options.Exclude = None,
    id_field: options.IdField = None,
    title_field: options.TitleField = None,
    body_field: options.BodyField = None,
    url_field: options.UrlField = None,
    metadata_field: options.MetadataField = None,
    updated_field: options.UpdatedField = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Write problems as JSON Lines too, on stderr.")
    ] = False,
    encoding: options.Encoding = None,
) -> None:
    """Print what a sync would index, as JSON Lines. Needs no cluster."""
    from hybridrag.readers.formats.text import check_encoding
    from hybridrag.readers.model import FieldNames
    from hybridrag.readers.walk import Patterns, walk

    check_encoding(encoding)
    listing = walk(path, Patterns(include or (), exclude or ())).readable(encoding)
    fields = FieldNames(
        id_field, title_field, body_field, url_field, tuple(metadata_field or ()), updated_field
    )
    if asyncio.run(_print(listing, fields, as_json)):
        raise typer.Exit(1)


async def _print(listing: "Listing", fields: "FieldNames", as_json: bool) -> bool:
    """Returns whether anything could not be read."""
    from hybridrag.readers.model import IdClaims, Parsed, Problem, Skipped
    from hybridrag.readers.parser import Parser

    failed = False

    def complain(item: Problem | Skipped) -> None:
        nonlocal failed
        failed |= isinstance(item, Problem)
        level = "error" if isinstance(item, Problem) else "skipped"
        as_object = {"level": level, "path": item.path, "cause": item.cause}
        print(json.dumps(as_object, ensure_ascii=False) if as_json else f"{level}: {item}", file=sys.stderr)

    for left_out in listing.skipped + listing.problems:
        complain(left_out)
    claims = IdClaims()
    with progress_bar("Reading", writes_stdout=True) as show:
        async with Parser(fields) as parser:
            for done, file in enumerate(listing.files):
                show(done, len(listing.files), file.path)
                async for item in parser.read(file):
                    if not isinstance(item, Parsed):
                        complain(item)
                    elif duplicate := claims.claim(
                        (item.exported or {}).get("source", ""), item.id, file.path
                    ):
                        complain(duplicate)
                    else:
                        shown: dict[str, object] = {"id": item.id, "title": item.title, "body": item.body}
                        extra = ("url", "updated", "outdated", "metadata")
                        shown |= {key: value for key in extra if (value := getattr(item, key))}
                        sys.stdout.buffer.write(json.dumps(shown, ensure_ascii=False).encode() + b"\n")
    return failed
