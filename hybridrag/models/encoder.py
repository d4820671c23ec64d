"""Runs a packed model."""

import hashlib
import zipfile
from pathlib import Path
from typing import Self

import numpy
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from hybridrag.errors import InvalidInput
from hybridrag.models.card import CARD_FILE, MODEL_FILE, TOKENIZER_FILE, Card


class Encoder:
    """Turns a text into a vector of length 1. Many threads may use it at once.

    Each call takes one text and one core. That needs no padding, so it is as fast as a batch, and a text's
    vector does not depend on its neighbours, as it would in a batch in int8.
    """

    def __init__(self, graph: bytes, tokenizer: str, card: Card) -> None:
        self.card = card
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = [input.name for input in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_str(tokenizer)

    @classmethod
    def load(cls, archive: Path) -> Self:
        try:
            with zipfile.ZipFile(archive) as files:
                card = Card.model_validate_json(files.read(CARD_FILE))
                return cls(files.read(MODEL_FILE), files.read(TOKENIZER_FILE).decode(), card)
        except (OSError, KeyError, zipfile.BadZipFile) as error:
            raise InvalidInput(f"{archive} is not a zip from `hybridrag pack-model`: {error}.") from None

    def encode(self, text: str) -> NDArray[numpy.float64]:
        ids = numpy.array([self._tokenizer.encode(text).ids], dtype=numpy.int64)
        given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": ids * 0}
        [tokens] = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        vector = (tokens[0] if self.card.pooling == "CLS" else tokens.mean(axis=0)).astype(numpy.float64)
        return numpy.asarray(vector / numpy.linalg.norm(vector))


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
