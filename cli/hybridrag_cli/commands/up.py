"""`hybridrag up`."""

import asyncio
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hybridrag.errors import InvalidInput
from hybridrag.values import Json
from hybridrag_cli.inputs import options

_FOLDER = "For a folder"


def up(
    target: Annotated[
        Path, typer.Argument(metavar="FOLDER|MANIFEST", help="A folder, or a stack's YAML file.")
    ],
    port: Annotated[
        int | None,
        typer.Option(
            help="Port of the page and MCP: the last one, or 8000. 0 takes a free one.", min=0, max=65535
        ),
    ] = None,
    print_manifest: Annotated[
        bool, typer.Option("--print-manifest", help="Print the manifest for a cluster, and start nothing.")
    ] = False,
    llm: Annotated[
        str | None,
        typer.Option(
            help="Ollama's model for answers; its loaded or newest one by default.", rich_help_panel=_FOLDER
        ),
    ] = None,
    no_llm: Annotated[
        bool, typer.Option("--no-llm", help="Only search, even if Ollama runs.", rich_help_panel=_FOLDER)
    ] = False,
    embedding_model: Annotated[
        str | None,
        typer.Option(help="A model on Hugging Face, for other languages.", rich_help_panel=_FOLDER),
    ] = None,
    allow_mass_delete: Annotated[
        bool,
        typer.Option(
            "--allow-mass-delete", help="Follow the folder even if most files go.", rich_help_panel=_FOLDER
        ),
    ] = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    encoding: options.Encoding = None,
    outdated: options.OutdatedPaths = None,
    show_metadata: options.ShowMetadata = None,
) -> None:
    """Make a folder searchable on this machine, or run a whole manifest. It needs no cluster."""
    from hybridrag.readers.walk import Patterns
    from hybridrag_cli.local import form, ollama
    from hybridrag_cli.local.run import run
    from hybridrag_operator.workloads.local.home import Home

    given = {
        "include": include,
        "exclude": exclude,
        "encoding": encoding,
        "outdated": outdated,
        "showMetadata": show_metadata,
        "allowMassDelete": allow_mass_delete,
    }
    source: Json = {name: value for name, value in given.items() if value}
    spec: Json = {"embedding": {"model": embedding_model}} if embedding_model else {}
    if (target := target.resolve()).is_dir():
        Patterns([*(include or ()), *(outdated or ())], exclude or ())
        if (stacks := Home.of(target).path.parent).is_relative_to(target):
            source["exclude"] = [*(exclude or ()), f"/{stacks.relative_to(target)}/"]
        if not (no_llm or print_manifest):
            if llm := llm or ollama.chat_model(ollama.address()):
                spec["llm"] = {"url": ollama.address(), "model": llm}
                print(f"For answers it asks {llm}, on the Ollama at {ollama.address()}. --llm names another.")
            else:
                print("No Ollama with a chat model is running, so the stack searches, and writes no answers.")
        load = partial(form.of_folder, target, source, spec)
    elif target.suffix not in (".yaml", ".yml") or not target.exists():
        raise InvalidInput(f"{target} is not a folder, or a manifest that ends in .yaml.")
    elif source or spec or llm or no_llm:
        raise InvalidInput("With a manifest, only --port and --print-manifest apply. Edit its spec instead.")
    else:
        load = partial(form.as_declared if print_manifest else form.of_manifest, target)
    if print_manifest:
        sys.stdout.write(load().for_cluster())
    else:
        asyncio.run(run(load, port))
