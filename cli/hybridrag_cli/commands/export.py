"""`hybridrag export`."""

import gzip
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from hybridrag.errors import InvalidInput
from hybridrag_cli.inputs import options
from hybridrag_cli.output import progress_bar


async def export(
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    index: Annotated[str | None, typer.Option(help="Index to export; the stack's first by default.")] = None,
    source: Annotated[str | None, typer.Option(help="Export only this source.")] = None,
    vectors: Annotated[
        bool, typer.Option("--vectors", help="Include the vectors, so that a restore embeds nothing.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write this .jsonl or .jsonl.gz file, not stdout.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write the summary on stderr as JSON.")] = False,
) -> None:
    """Write an index as JSON Lines, which `hybridrag sync` restores."""
    from hybridrag.sync.export import export_lines
    from hybridrag_cli.cluster.stores import open_store

    count = 0
    async with open_store(stack, namespace, context, index) as store:
        indexes, entries = await store.indexes(), await store.listing(source)
        if source and not entries:
            raise InvalidInput(f'The index "{indexes[0]}" has no documents of a source "{source}".')
        with _destination(output) as write, progress_bar("Exporting", writes_stdout=not output) as show:
            async for line in export_lines(store, entries, vectors=vectors):
                write(line)
                show(count := count + 1, len(entries), "")
    exported, *others = indexes
    summary = f'Exported {count:,} documents of the index "{exported}".'
    if others and not index:
        summary += f" The stack also has {', '.join(others)}; export each with --index."
    typer.echo(json.dumps({"index": exported, "documents": count}) if as_json else summary, err=True)


@contextmanager
def _destination(path: Path | None) -> Iterator[Callable[[bytes], object]]:
    """A file appears only when it is whole, so a failed export never replaces a good one."""
    if not path:
        yield sys.stdout.buffer.write
        return
    if path.exists() and not path.is_file():
        raise InvalidInput(f"{path} is not a regular file. Name a file, or leave out --output.")
    partial = path.with_name(f".{path.name}.partial")
    try:
        with gzip.open(partial, "wb", 6) if path.suffix == ".gz" else partial.open("wb") as file:
            yield file.write
        partial.replace(path)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)
