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
Source = Annotated[list[str] | None, typer.Option(help="Only this source. May be repeated.")]
Metadata = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only documents with this. May be repeated.")
]
PathPrefix = Annotated[
    str | None, typer.Option(help="Only documents whose path starts with this, or the one with this id.")
]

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
MetadataField = Annotated[
    list[str] | None, typer.Option(help="Keep this field as metadata. Repeatable.", rich_help_panel=_RECORDS)
]
Encoding = Annotated[
    str | None,
    typer.Option(
        help="Encoding of the text files that state none, such as windows-1252.", rich_help_panel=_FILES
    ),
]


def filters(source: list[str] | None, metadata: list[str] | None, path: str | None) -> dict[str, Any]:
    """Turns the options that narrow a search or a list into a tool's arguments."""
    values: dict[str, list[str]] = {}
    for key, value in metadata_pairs(metadata):
        values.setdefault(key, []).append(value)
    return {"source": source, "metadata": values, "path": path}


def metadata_pairs(arguments: list[str] | None) -> list[tuple[str, str]]:
    found = []
    for argument in arguments or ():
        key, equals, value = argument.partition("=")
        if not (key and equals):
            raise InvalidInput(f'--metadata takes KEY=VALUE, not "{argument}".')
        found.append((key, value))
    return found
