"""Turns a sentence-transformers model into a zip that the stack's own server and ML Commons both run."""

import zipfile
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy
from numpy.typing import NDArray
from pydantic_core import to_json

from hybridrag.errors import InvalidInput
from hybridrag.models.card import CARD_FILE, MODEL_FILE, TOKENIZER_FILE, Card
from hybridrag.models.encoder import Encoder
from hybridrag.models.packing.architectures import ARCHITECTURES, graph_of
from hybridrag.models.packing.files import ModelFiles
from hybridrag.models.packing.graph import Precision

Vectors = NDArray[numpy.float64]

CLOSE_ENOUGH = 0.99
"""The least mean cosine between the vectors of a quantized model and those of the original."""
SAMPLES = (
    "How many days of leave does a new employee get?",
    "Backups\nA backup is made each night at three, and the last seven are kept in the bucket.",
    "The committee found that the new treatment lowered blood pressure in most of the 412 patients, "
    "although the effect had faded after six months and two of them withdrew because of headaches.",
    "Set `max_connections` to 200 in postgresql.conf, and then restart the server with pg_ctl.",
    "The river rises in the mountains to the north, and reaches the sea after about 900 kilometres.",
    "Invoices that are not paid within thirty days bear interest, unless the contract says otherwise.",
)


def pack(files: ModelFiles, output: Path, *, int8: bool, may_use_pytorch: bool = False) -> tuple[Card, bool]:
    """Writes the archive, and says whether it is in int8. The same model always gives the same bytes."""
    card, tokenizer = _settings(files)
    if card.model_type in ARCHITECTURES:
        exact = graph_of(files, Precision.FP32)
        smaller = (graph_of(files, precision) for precision in (Precision.INT8, Precision.INT8_BY_TOKEN))
    elif may_use_pytorch:
        pytorch = _pytorch(files, card)
        exact = pytorch.export(files.folder)
        smaller = (pytorch.quantized(graph) for graph in [exact])
    else:
        raise InvalidInput(
            f"{files.name} has the architecture {card.model_type}, and the stack runs only "
            f"{', '.join(ARCHITECTURES)}. Choose another model, or convert it with `hybridrag pack-model`."
        )
    vectors = _exact_vectors(files, exact, tokenizer, card)

    def is_close(graph: bytes) -> bool:
        return bool((_vectors(graph, tokenizer, card) * vectors).sum(axis=1).mean() >= CLOSE_ENOUGH)

    # The fastest graph that keeps the model's vectors. Some models lose much more than others.
    graph = next(filter(is_close, smaller), exact) if int8 else exact
    contents = {MODEL_FILE: graph, TOKENIZER_FILE: tokenizer.encode(), CARD_FILE: to_json(card)}
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # An entry that is made this way has no date.
    return card, graph is not exact


def _settings(files: ModelFiles) -> tuple[Card, str]:
    try:
        return files.card(), files.tokenizer()
    except InvalidInput:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InvalidInput(
            f"A setting in the JSON files of {files.name} is missing or of the wrong type: {error}."
        ) from None


def _exact_vectors(files: ModelFiles, graph: bytes, tokenizer: str, card: Card) -> Vectors:
    try:
        return _vectors(graph, tokenizer, card)
    except Exception as error:  # onnxruntime and tokenizers raise no narrower kind.
        cause = str(error).strip().partition("\n")[0][:300]
        raise InvalidInput(
            f"{files.name} cannot be run, since its files do not fit together: {cause}"
        ) from None


def _vectors(graph: bytes, tokenizer: str, card: Card) -> Vectors:
    return numpy.array(list(map(Encoder(graph, tokenizer, card).encode, SAMPLES)))


def _pytorch(files: ModelFiles, card: Card) -> ModuleType:
    try:
        return import_module("hybridrag.models.packing.pytorch")
    except ModuleNotFoundError:
        raise InvalidInput(
            f"{files.name} has the architecture {card.model_type}, and packing that takes PyTorch. "
            "In a checkout, run: uv tool install '.[pack]'."
        ) from None
