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
    """Write a model as one zip, and print its `embedding` block."""
    from hybridrag.models import names
    from hybridrag.models.encoder import sha256_of
    from hybridrag.models.packing import pack
    from hybridrag.models.packing.files import ModelFiles
    from hybridrag.models.packing.hub import download

    name = Path(model).resolve().name.partition("@")[0]
    is_named, output = bool(output), output or Path(f"{name}{'-int8' * int8}.zip")
    if not output.parent.is_dir():
        raise InvalidInput(f"The folder {output.parent} does not exist.")
    is_folder = Path(model).is_dir() or model.startswith(("/", "."))
    files = ModelFiles.in_folder(Path(model)) if is_folder else download(*names.split(model))
    card, is_int8 = pack(files, output, int8=int8, may_use_pytorch=True)
    if is_int8:
        name += "-int8"
    elif int8:
        typer.echo("# The weights are not reduced, since int8 would change this model's vectors too much.")
        output = output if is_named else output.replace(f"{name}.zip")
    archive = {
        "url": f"https://files.example.com/{output.name}",
        "sha256": sha256_of(output),
        "modelType": card.model_type,
        "pooling": card.pooling,
    }
    prefixes = {"queryPrefix": card.pin.query_prefix, "passagePrefix": card.pin.passage_prefix}
    embedding = {"model": name, "archive": archive} | {key: text for key, text in prefixes.items() if text}
    typer.echo(f"# Wrote {output}. On the claim in models.volume, its name is /models/{output.name}.")
    typer.echo("# Or, in Pipelines, serve it where OpenSearch can fetch it, and correct the URL:")
    typer.echo(yaml.safe_dump({"embedding": embedding}, sort_keys=False), nl=False)
