"""`hybridrag sync`."""

import asyncio
import json
import re
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hybridrag.caveats import Backlog
from hybridrag.errors import InvalidInput
from hybridrag_cli.inputs import options
from hybridrag_cli.output import progress_bar

if TYPE_CHECKING:
    from hybridrag.sync.store import Store


def sync(
    path: options.Location,
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    index: Annotated[str | None, typer.Option(help="Index to fill; the stack's first by default.")] = None,
    source: Annotated[
        str | None, typer.Option(help="Source to file them under; named after PATH by default.")
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the source's documents that PATH lacks.")
    ] = False,
    allow_mass_delete: Annotated[
        bool, typer.Option("--allow-mass-delete", help="Let --prune delete most of the source, or all of it.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would change, and change nothing.")
    ] = False,
    link: Annotated[
        str | None, typer.Option(help="Template of each hit's link, with {path}, {stem}, {route} and {id}.")
    ] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Add to every document. Repeatable.")
    ] = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    id_field: options.IdField = None,
    title_field: options.TitleField = None,
    body_field: options.BodyField = None,
    url_field: options.UrlField = None,
    metadata_field: options.MetadataField = None,
    updated_field: options.UpdatedField = None,
    outdated: options.OutdatedPaths = None,
    show_metadata: options.ShowMetadata = None,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
    wait: Annotated[
        bool, typer.Option(help="Wait for the vectors. Documents are found by keyword before they have them.")
    ] = True,
) -> None:
    """Make an index match a file or folder, or restore an export. Only what changed is written."""
    from hybridrag.readers.model import FieldNames
    from hybridrag.readers.walk import Patterns, walk
    from hybridrag.sources.commits import dates_in_checkout
    from hybridrag.sync.deletions import MassDelete
    from hybridrag.sync.outbox import SyncReport
    from hybridrag.sync.recipe import Recipe
    from hybridrag.sync.run import Sync
    from hybridrag_cli.cluster.stores import open_store

    patterns = Patterns(include or (), exclude or ())
    listing = walk(path, patterns)
    fields = FieldNames(
        id_field, title_field, body_field, url_field, tuple(metadata_field or ()), updated_field
    )
    recipe = Recipe(
        source or source_name(path),
        "cli",
        fields,
        dict(options.metadata_pairs(metadata)),
        link,
        encoding=encoding,
        outdated=outdated,
        shown=show_metadata or [],
    )
    report = SyncReport(recipe.source)
    changes: list[dict[str, str]] = []

    async def run() -> None:
        async with open_store(stack, namespace, context, index) as store:
            await _check_source(store, recipe.source)
            with progress_bar("Syncing") as show:
                work = Sync(store, recipe, report, prune, allow_mass_delete, dry_run, patterns=patterns)
                work.dates = partial(dates_in_checkout, folder=path)
                work.on_progress = lambda: show(
                    report.files_done, report.files, f"{report.written:,} written"
                )
                if dry_run:
                    work.on_change = lambda action, id: changes.append({"action": action, "id": id})
                await work.run(listing)
                if wait and not dry_run:
                    sources = sorted({recipe.source, *work.sources})
                    report.problems += await store.wait_for_vectors(sources, _as_progress(show))
            for name in sorted(set(report.restored) - set(await store.declared_sources())):
                typer.echo(
                    f'warning: the stack does not declare the source "{name}" for this index, '
                    "so nothing keeps its documents up to date. Give it this index in spec.sources.",
                    err=True,
                )

    try:
        asyncio.run(run())
    except MassDelete as error:
        raise MassDelete(f"{error} If that is meant, add --allow-mass-delete.") from None
    if as_json:
        print(json.dumps(asdict(report) | ({"changes": changes} if dry_run else {}), ensure_ascii=False))
    else:
        for change in changes:
            print("would {action} {id}".format(**change))
        report.print(dry_run=dry_run)
        if report.written and not (wait or dry_run):
            print("They are found by keyword now. The operator embeds any that lack their vectors.")
    if report.problems:
        raise typer.Exit(1)


def _as_progress(show: Callable[[int, int | None, str], object]) -> Callable[[Backlog], None]:
    most = 0

    def update(backlog: Backlog) -> None:
        nonlocal most
        most = max(most, backlog.documents)
        left = f", {backlog.time_left} left" if backlog.time_left else ""
        show(most - backlog.documents, most, f"embedding{left}")

    return update


def source_name(path: Path) -> str:
    """Named after the path, so that two folders do not overwrite or prune each other."""
    name = path.resolve().name.lstrip(".").split(".")[0]
    return re.sub(r"\W+", "-", name.lower()).strip("-")[:63] or "files"


async def _check_source(store: "Store", name: str) -> None:
    from hybridrag.spec import API

    if not re.fullmatch(r"[-.\w]{1,63}", name):
        raise InvalidInput(f'"{name}" cannot name a source. Use up to 63 letters, digits, dots and hyphens.')
    if name == API or name in await store.declared_sources():
        owner = "documents written through the tools" if name == API else "the stack's spec"
        raise InvalidInput(f'The source "{name}" belongs to {owner}. Choose another name with --source.')
