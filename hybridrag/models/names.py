"""What a model's name stands for."""

import re

DEFAULT = "sentence-transformers/all-MiniLM-L12-v2"
MULTILINGUAL = "ibm-granite/granite-embedding-107m-multilingual"
BUNDLED = {
    DEFAULT: "a50ef00143b4d5391434df20ae11632588ac25be",
    MULTILINGUAL: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
}
"""The models in the image, each with its commit on Hugging Face."""

ENGLISH_ONLY = re.compile(
    r"(^|/)(all-(minilm|mpnet|distilroberta)|multi-qa-|msmarco-|paraphrase-(minilm|mpnet)|e5-(small|base|large)"
    r"|nomic-embed-text(:|$|-v1)|mxbai-embed-large)|-(en|english)([-:]|$)",
    re.IGNORECASE,
)
"""Well-known models that read only English, as Hugging Face, OpenSearch and Ollama name them."""


def is_folder(model: str) -> bool:
    return model.startswith("/")


def split(model: str) -> tuple[str, str | None]:
    """Gives the repository or the folder, and the revision after its `@`.

    As in sentence-transformers, a name with no owner is one of that project's models.
    """
    name, _, revision = model.removeprefix("huggingface/").partition("@")
    return name if "/" in name else f"sentence-transformers/{name}", revision or None


def reference(model: str, revision: str | None = None) -> str:
    """Names a model in full, with the revision that is given, that its name has, or that the image holds."""
    name, named = split(model)
    revision = revision or named or BUNDLED.get(name)
    return f"{name}@{revision}" if revision else name
