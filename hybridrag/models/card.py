"""What an archive says about its model."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

MODEL_FILE, TOKENIZER_FILE, CARD_FILE = "model.onnx", "tokenizer.json", "card.json"
"""The files in an archive. ML Commons reads the first two."""


class Pin(BaseModel):
    """What an index keeps of a model's own files."""

    model_config = ConfigDict(frozen=True)

    revision: str
    """A commit on Hugging Face, or the digest of a folder's files."""
    query_prefix: str = ""
    passage_prefix: str = ""
    languages: tuple[str, ...] = ()
    """The ISO 639 codes of the languages that it reads, if it says."""


class Card(BaseModel):
    """All that is needed to run a packed model."""

    pin: Pin
    model_type: str
    pooling: Literal["MEAN", "CLS"]
