"""A model's own files, in the layout of sentence-transformers."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from huggingface_hub import metadata_load

from hybridrag.errors import InvalidInput
from hybridrag.models.card import Card, Pin
from hybridrag.models.encoder import sha256_of
from hybridrag.values import Json, fingerprint, listed

LONGEST_WINDOW = 2048
"""The most tokens that are read of one text. The memory for attention grows with the square of this."""
WEIGHTS = "model.safetensors"
FILES = (
    "config.json", WEIGHTS, "tokenizer.json", "tokenizer_config.json", "modules.json",
    "1_Pooling/config.json", "sentence_bert_config.json", "config_sentence_transformers.json",
)  # fmt: skip
"""The files that decide a model's vectors."""
POOLINGS: dict[str, Literal["MEAN", "CLS"]] = {
    "mean": "MEAN",
    "cls": "CLS",
    "pooling_mode_mean_tokens": "MEAN",
    "pooling_mode_cls_token": "CLS",
}


@dataclass(frozen=True)
class ModelFiles:
    """One revision of a model, in a folder. `name` is how messages refer to it."""

    name: str
    folder: Path
    revision: str

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        if not folder.is_dir():
            raise InvalidInput(f"There is no folder {folder}.")
        digests = {name: sha256_of(folder / name) for name in FILES if (folder / name).is_file()}
        return cls(str(folder), folder, fingerprint(digests))

    @cached_property
    def config(self) -> Json:
        return dict(self._json("config.json"))

    def path(self, file: str) -> Path:
        if not (self.folder / file).is_file():
            raise InvalidInput(
                f"{self.name} has no {file}. Choose another model, or save this one again with a current "
                "sentence-transformers."
            )
        return self.folder / file

    def card(self) -> Card:
        prompts = self._json("config_sentence_transformers.json", {}).get("prompts") or {}
        pin = Pin(
            revision=self.revision,
            query_prefix=prompts.get("query") or "",
            passage_prefix=next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), ""),
            languages=self._languages(),
        )
        has_prefix = bool(pin.query_prefix or pin.passage_prefix)
        return Card(
            pin=pin, model_type=self.config.get("model_type", "none"), pooling=self._pooling(has_prefix)
        )

    def tokenizer(self) -> str:
        """Gives `tokenizer.json` with the model's window, and with no padding."""
        tokenizer = self._json("tokenizer.json")
        if self._json("sentence_bert_config.json", {}).get("do_lower_case"):
            steps = [{"type": "Lowercase"}, *filter(None, [tokenizer.get("normalizer")])]
            tokenizer["normalizer"] = {"type": "Sequence", "normalizers": steps}
        truncation = {
            "direction": "Right",
            "max_length": self.window,
            "strategy": "LongestFirst",
            "stride": 0,
        }
        return json.dumps(tokenizer | {"padding": None, "truncation": truncation}, ensure_ascii=False)

    @property
    def first_position(self) -> int:
        """RoBERTa and the models that follow it count positions from after the padding token."""
        is_shifted = self.config.get("model_type") in ("roberta", "xlm-roberta", "camembert", "mpnet")
        return int(self.config["pad_token_id"]) + 1 if is_shifted else 0

    @property
    def window(self) -> int:
        stated = self._json("sentence_bert_config.json", {}).get("max_seq_length")
        stated = stated or self._json("tokenizer_config.json", {}).get("model_max_length") or LONGEST_WINDOW
        positions = self.config.get("max_position_embeddings", 512) - self.first_position
        return int(min(stated, positions, LONGEST_WINDOW))

    def _pooling(self, has_prefix: bool) -> Literal["MEAN", "CLS"]:
        if any("ForSequenceClassification" in name for name in self.config.get("architectures") or ()):
            raise InvalidInput(f"{self.name} is a classifier or a reranker. Choose an embedding model.")
        layers = {module["type"].rpartition(".")[2] for module in self._json("modules.json", {})}
        # As in sentence-transformers, a plain transformer is pooled by its mean.
        config = self._json("1_Pooling/config.json") if layers else {"pooling_mode": "mean"}
        modes = [name for name, is_on in config.items() if name.startswith("pooling_mode_") and is_on]
        pooling = POOLINGS.get(str(config.get("pooling_mode") or " ".join(modes)))
        skips_prefix = has_prefix and pooling == "MEAN" and config.get("include_prompt") is False
        if not pooling or skips_prefix or layers - {"Transformer", "Pooling", "Normalize"}:
            raise InvalidInput(
                f"{self.name} does more than pool a transformer's tokens by their mean or by the first. "
                "Choose another model."
            )
        return pooling

    def _languages(self) -> tuple[str, ...]:
        """Reads the head of the model's page. Anything but a list of codes counts as not saying."""
        try:
            stated = (metadata_load(self.folder / "README.md") or {}).get("language") or []
        except (OSError, ValueError, yaml.YAMLError):
            return ()
        # YAML reads Norwegian's `no` as false.
        codes = [str(code or "no").partition("-")[0] for code in listed(stated)]
        return tuple(codes) if all(len(code) == 2 for code in codes) else ()

    def _json(self, file: str, default: Json | None = None) -> Any:
        if default is not None and not (self.folder / file).exists():
            return default
        try:
            return json.loads(self.path(file).read_bytes())
        except ValueError as error:
            raise InvalidInput(f"{file} of {self.name} is not JSON: {error}.") from None
