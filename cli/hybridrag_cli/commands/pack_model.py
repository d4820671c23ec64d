"""`hybridrag pack-model`."""

from pathlib import Path
from typing import Annotated

import typer
import yaml

from hybridrag.errors import InvalidInput


def pack_model(
    model: Annotated[str, typer.Argument(metavar="REPO_OR_FOLDER", help="A sentence-transformers model.")],
    output: Annotated[Path | None, typer.Option(dir_okay=False, help="Where to write the zip.")] = None,
    int8: Annotated[bool, typer.Option("--int8", help="Quantize the weights: faster on a CPU.")] = False,
) -> None:
    """Write a model as an archive for `Pipelines`, and print its `embedding` block."""
    name = Path(model).resolve().name
    if int8:
        name += "-int8"
    output = output or Path(f"{name}.zip")
    if not output.parent.is_dir():
        raise InvalidInput(f"The folder {output.parent} does not exist.")
    try:
        from hybridrag.models.packing import pack
    except ModuleNotFoundError as error:
        raise InvalidInput(
            f"{error.name} is missing. In a checkout, run: uv tool install '.[pack]'."
        ) from None

    archive = {"url": f"https://files.example.com/{output.name}"} | pack(model, output, int8=int8)
    typer.echo(f"# Wrote {output}. Serve it where OpenSearch can fetch it, and correct the URL.")
    typer.echo(yaml.safe_dump({"embedding": {"model": name, "archive": archive}}, sort_keys=False), nl=False)
