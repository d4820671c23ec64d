"""The parts of the spec that choose models and say how they are used."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from hybridrag.spec.base import ApiKey, Duration, Model, Name, Text, Url

Language = Literal[
    "arabic", "armenian", "basque", "bengali", "brazilian", "bulgarian", "catalan", "cjk", "czech", "danish",
    "dutch", "english", "estonian", "finnish", "french", "galician", "german", "greek", "hindi", "hungarian",
    "indonesian", "irish", "italian", "latvian", "lithuanian", "norwegian", "persian", "portuguese",
    "romanian", "russian", "sorani", "spanish", "standard", "swedish", "thai", "turkish",
]  # fmt: skip
ModelName = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z0-9/][-_.:/@+a-zA-Z0-9]*$", max_length=200)]
Prefix = Annotated[str, StringConstraints(max_length=300)]
Share = Annotated[float, Field(ge=0, le=1)]
Splitter = Literal["structure", "windows"]


class Archive(Model):
    """An embedding model in a zip file."""

    url: Url
    """Where OpenSearch downloads the zip. `hybridrag pack-model` writes one."""
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    """SHA-256 of the zip."""
    format: Literal["ONNX", "TORCH_SCRIPT"] = "ONNX"
    """Format of the model in the zip."""
    model_type: Name = "bert"
    """Architecture, as `model_type` in the model's `config.json`."""
    pooling: Literal["MEAN", "CLS"] = "MEAN"
    """How token vectors become one vector."""


class Embedding(Model):
    """The model that turns text into vectors."""

    model: ModelName = "all-MiniLM-L12-v2"
    """`OWNER/NAME[@REVISION]` on Hugging Face, or `/models/FOLDER`. With `url`, that server's name for it."""
    version: ModelName | None = None
    """A label to change to embed again. For a model in OpenSearch's catalogue, its version there (1.0.2)."""
    archive: Archive | None = None
    """`Pipelines`: register this zip. `model` is then only a label."""
    url: Url | None = None
    """`Direct`: Ollama or any OpenAI-compatible embedding server, in place of the stack's own."""
    api_key_secret: ApiKey | None = None
    """`Direct`: the server's API key."""
    query_prefix: Prefix = ""
    """Put before each query, in place of any prefix in the model's files (E5: `query: `)."""
    passage_prefix: Prefix = ""
    """The same for each passage (E5: `passage: `)."""


class Llm(Model):
    """The model that writes answers."""

    url: Url
    """Ollama or any OpenAI-compatible server, with or without `/v1`."""
    model: ModelName
    """The server's name for the model."""
    api_key_secret: ApiKey | None = None
    """The server's API key. It may rotate."""
    context_tokens: Annotated[int, Field(ge=1024, le=2_000_000)] = 4096
    """Tokens of context that the server gives the model. The prompt is shortened to fit, with the reply."""
    timeout: Duration = "2m"
    """Longest wait for one reply."""
    pull: bool = False
    """Have Ollama pull the model when it is missing."""
    system_prompt: Annotated[str, StringConstraints(min_length=1, max_length=8000)] | None = None
    """Extra instructions for every answer."""
    parameters: dict[str, Any] | None = None
    """Sent with each request in place of the defaults `temperature`, `max_tokens` and `reasoning_effort`."""


class Answers(Model):
    """The limits of the answer loop."""

    time_budget: Duration = "50s"
    """Time for one `rag_query`, all attempts included. Many clients give up at 60 s."""
    max_attempts: Annotated[int, Field(ge=1, le=10)] = 4
    """Most calls to the LLM for one question."""
    min_confidence: Share = 0.6
    """If the model is less confident of its answer than this, it is asked again with other passages."""
    max_tokens: Annotated[int, Field(ge=32, le=32768)] = 512
    """Longest reply, in tokens."""


class Retrieval(Model):
    """How documents are split and ranked."""

    fusion: Literal["z_score", "min_max", "rrf"] = "z_score"
    """How keyword and vector scores are combined."""
    keyword_weight: Share = 0.5
    """Share of the keyword score; vectors get the rest."""
    candidates: Annotated[int, Field(ge=10, le=1000)] = 100
    """How many documents the keyword search and the vector search each pass on to be combined."""
    languages: Annotated[list[Language], Field(min_length=1, max_length=8)] = ["english"]
    """Languages for keyword search. Changing them builds a new index while the old one serves."""
    passage_words: Annotated[int, Field(ge=16, le=1000)] = 50
    """Size that passages aim at, in words. It must fit the embedding model. A change embeds again."""
    splitter: Splitter = "structure"
    """`structure` follows headings and sentences; `windows` counts words. A change embeds again."""
    compress_vectors: bool = False
    """Search with one byte for each dimension, not four. A change copies the index, and embeds nothing."""


class Check(Model):
    """A search, and the documents that it must find."""

    query: Text
    """What to search for."""
    ids: Annotated[list[Text], Field(min_length=1, max_length=20)]
    """Ids of the documents that must all be among the hits."""
    k: Annotated[int, Field(ge=1, le=50)] = 5
    """Number of hits."""
    index: Name | None = None
    """Index to search; the first when absent."""


class Rollout(Model):
    """How an index is replaced."""

    keep_previous: Duration = "24h"
    """How long a replaced index is kept, so that reverting the edit is quick."""
