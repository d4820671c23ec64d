"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hybridrag.errors import InvalidInput

# Naming a stack or its server.
STACK_HELP = "A HybridRagStack's name, or a local stack's path; the local one that is up by default."
Stack = Annotated[str | None, typer.Option("--stack", "-s", help=STACK_HELP)]
StackName = Annotated[str, typer.Argument(metavar="NAME", help="Name of the HybridRagStack.")]
Namespace = Annotated[
    str | None,
    typer.Option("--namespace", "-n", help="Its namespace; the kubeconfig's or the pod's by default."),
]
Context = Annotated[str | None, typer.Option("--context", help="Context in the kubeconfig.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Url = Annotated[
    str | None, typer.Option(envvar="HYBRIDRAG_URL", help="Address of a server that is already reachable.")
]
Token = Annotated[
    str | None,
    typer.Option(envvar="HYBRIDRAG_TOKEN", help="Bearer token or JWT; the stack's own token by default."),
]
Index = Annotated[str | None, typer.Option(help="One of the stack's indexes; its first by default.")]

# Searching and listing.
K = Annotated[int, typer.Option("-k", "--k", help="How many documents to retrieve.")]
Also = Annotated[list[str] | None, typer.Option(help="Another phrasing of the same need. Up to four.")]
Where = dict[str, Any]
"""A command with a parameter `where` has the options of `filters` in its place."""

# Reading files, in `read` and `sync`.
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
UpdatedField = Annotated[
    str | None, typer.Option(help="Instead of updated, modified or date.", rich_help_panel=_RECORDS)
]
OutdatedPaths = Annotated[
    list[str] | None,
    typer.Option(
        help="Files that match this pattern are outdated; with ! in front, never. Repeatable.",
        rich_help_panel=_FILES,
    ),
]
ShowMetadata = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY", help="Show this metadata on each hit. Repeatable.", rich_help_panel=_FILES),
]
MetadataField = Annotated[
    list[str] | None, typer.Option(help="Keep this field as metadata. Repeatable.", rich_help_panel=_RECORDS)
]
Encoding = Annotated[
    str | None,
    typer.Option(
        help="Encoding of the text files that state none, such as windows-1252.", rich_help_panel=_FILES
    ),
]


def _filter(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Filters")


def filters(
    source: Annotated[list[str] | None, _filter("Only this source. May be repeated.")] = None,
    metadata: Annotated[
        list[str] | None, _filter("Only documents with this. May be repeated.", "KEY=VALUE")
    ] = None,
    path: Annotated[
        str | None, _filter("Only documents whose path starts with this, or the one with this id.")
    ] = None,
    updated_after: Annotated[str | None, _filter("Only those changed on or after this day.", "DATE")] = None,
    updated_before: Annotated[str | None, _filter("Only those last changed before this day.", "DATE")] = None,
    exclude_path: Annotated[
        list[str] | None, _filter("Leave out paths that start with this. May be repeated.")
    ] = None,
    exclude_metadata: Annotated[
        list[str] | None, _filter("Leave out documents with this. May be repeated.", "KEY=VALUE")
    ] = None,
    outdated: Annotated[
        str | None, _filter("What to do with outdated pages.", "include|only|exclude")
    ] = None,
) -> Where:
    """Turns the options that narrow a search or a list into a tool's arguments."""
    return {
        "source": source,
        "metadata": _by_key(metadata),
        "path": path,
        "updated_after": updated_after,
        "updated_before": updated_before,
        "exclude_path": exclude_path,
        "exclude_metadata": _by_key(exclude_metadata),
        "outdated": outdated,
    }


def _by_key(arguments: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, value in metadata_pairs(arguments):
        values.setdefault(key, []).append(value)
    return values


def metadata_pairs(arguments: list[str] | None) -> list[tuple[str, str]]:
    found = []
    for argument in arguments or ():
        key, equals, value = argument.partition("=")
        if not (key and equals):
            raise InvalidInput(f'Metadata is given as KEY=VALUE, not "{argument}".')
        found.append((key, value))
    return found
