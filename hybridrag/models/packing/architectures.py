"""The encoders whose graph is written straight from their weights, with no PyTorch."""

import re
from collections.abc import Callable

import numpy
from safetensors import SafetensorError, safe_open

from hybridrag.errors import InvalidInput
from hybridrag.models.packing.files import WEIGHTS, ModelFiles
from hybridrag.models.packing.graph import Array, Graph, Precision, Value

Weights = Callable[[str], Array]
"""Gives a tensor in fp32, by its name."""


def _bert(graph: Graph, files: ModelFiles, weights: Weights) -> Value:
    config = files.config
    heads = config["num_attention_heads"]
    size = config["hidden_size"] // heads
    _require(files, position_embedding_type="absolute")

    def layer(name: str) -> tuple[Array, Array]:
        return weights(f"{name}.weight"), weights(f"{name}.bias")

    def add_and_norm(x: Value, other: Value, name: str) -> Value:
        added = graph.op("Add", x, other)
        return graph.op("LayerNormalization", added, *layer(name), epsilon=config["layer_norm_eps"])

    words = graph.lookup(weights("embeddings.word_embeddings.weight"), "input_ids")
    places = weights("embeddings.position_embeddings.weight")[files.first_position :][: files.window]
    places = places + weights("embeddings.token_type_embeddings.weight")[0]
    x = add_and_norm(words, graph.op("Gather", places, graph.positions), "embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        at = f"encoder.layer.{number}"
        query, key, value = (layer(f"{at}.attention.self.{name}") for name in ("query", "key", "value"))
        joint = [numpy.concatenate([q / size**0.5, k, v]) for q, k, v in zip(query, key, value, strict=True)]
        attended = graph.attention(*graph.heads(graph.linear(x, *joint), heads, size))
        attended = graph.linear(attended, *layer(f"{at}.attention.output.dense"))
        x = add_and_norm(x, attended, f"{at}.attention.output.LayerNorm")
        inner = graph.activation(config["hidden_act"], graph.linear(x, *layer(f"{at}.intermediate.dense")))
        x = add_and_norm(x, graph.linear(inner, *layer(f"{at}.output.dense")), f"{at}.output.LayerNorm")
    return x


def _modern_bert(graph: Graph, files: ModelFiles, weights: Weights) -> Value:
    config = files.config
    heads = config["num_attention_heads"]
    size = config["hidden_size"] // heads
    _require(files, attention_bias=False, mlp_bias=False, norm_bias=False)

    def norm(x: Value, name: str) -> Value:
        # Without a bias, onnxruntime 1.16 aborts while it optimizes the graph, and takes OpenSearch with it.
        scale = weights(f"{name}.weight")
        return graph.op("LayerNormalization", x, scale, numpy.zeros_like(scale), epsilon=config["norm_eps"])

    def rotation(theta: float) -> Callable[[Value], Value]:
        angles = numpy.outer(range(files.window), theta ** -(numpy.arange(0, size, 2) / size))
        tables = numpy.tile(numpy.cos(angles), 2), numpy.hstack([-numpy.sin(angles), numpy.sin(angles)])
        cos, sin = (graph.op("Gather", table.astype(numpy.float32), graph.positions) for table in tables)

        def rotate(x: Value) -> Value:
            swapped = graph.op("Concat", *reversed(graph.split(x, 2, axis=-1)), axis=-1)
            return graph.op("Add", graph.op("Mul", x, cos), graph.op("Mul", swapped, sin))

        return rotate

    # Version 5 of transformers moved these two settings.
    kinds = config.get("layer_types") or [
        "sliding_attention" if number % config["global_attn_every_n_layers"] else "full_attention"
        for number in range(config["num_hidden_layers"])
    ]
    ropes = config.get("rope_parameters") or {
        "full_attention": {"rope_theta": config["global_rope_theta"]},
        "sliding_attention": {"rope_theta": config["local_rope_theta"] or config["global_rope_theta"]},
    }
    rotations = {kind: rotation(ropes[kind]["rope_theta"]) for kind in sorted(set(kinds))}
    distances = graph.op("Abs", graph.op("Sub", graph.positions, graph.op("Unsqueeze", graph.positions, [1])))
    is_far = graph.op("Greater", distances, config["local_attention"] // 2)
    biases = {"sliding_attention": graph.op("Where", is_far, numpy.float32(-1e9), numpy.float32(0))}

    x = norm(graph.lookup(weights("embeddings.tok_embeddings.weight"), "input_ids"), "embeddings.norm")
    for number, kind in enumerate(kinds):
        at, rotate = f"layers.{number}", rotations[kind]
        joint = weights(f"{at}.attn.Wqkv.weight")
        joint[: heads * size] /= size**0.5
        projected = graph.linear(norm(x, f"{at}.attn_norm") if number else x, joint)
        queries, keys, values = graph.heads(projected, heads, size)
        attended = graph.attention(rotate(queries), rotate(keys), values, biases.get(kind))
        x = graph.op("Add", x, graph.linear(attended, weights(f"{at}.attn.Wo.weight")))
        both = graph.linear(norm(x, f"{at}.mlp_norm"), weights(f"{at}.mlp.Wi.weight"))
        inner, gate = graph.split(both, 2, axis=-1)
        gated = graph.op("Mul", graph.activation(config["hidden_activation"], inner), gate)
        x = graph.op("Add", x, graph.linear(gated, weights(f"{at}.mlp.Wo.weight")))
    return norm(x, "final_norm")


def _require(files: ModelFiles, **settings: object) -> None:
    """Refuses a variant that has the same weights, and would so give wrong vectors with no error."""
    for name, usual in settings.items():
        if (found := files.config.get(name, usual)) != usual:
            raise InvalidInput(
                f"{files.name} has {name}: {found}, which cannot be run. Choose another model."
            )


ARCHITECTURES = {
    "bert": _bert,
    "roberta": _bert,
    "xlm-roberta": _bert,
    "camembert": _bert,
    "modernbert": _modern_bert,
}
"""By the `model_type` in a model's `config.json`."""


def inputs_of(model_type: str) -> list[str]:
    """The inputs that ML Commons gives each architecture."""
    inputs = ["input_ids", "attention_mask"]
    return [*inputs, "token_type_ids"] if model_type in ("bert", "albert") else inputs


def graph_of(files: ModelFiles, precision: Precision) -> bytes:
    model_type, graph = files.config["model_type"], Graph(precision)
    try:
        with safe_open(files.path(WEIGHTS), "numpy") as tensors:
            # A model that was saved with a head has a prefix before each name.
            names = {re.sub(r"^(bert|roberta|model)\.", "", name): name for name in tensors.keys()}  # noqa: SIM118
            output = ARCHITECTURES[model_type](
                graph, files, lambda name: tensors.get_tensor(names[name]).astype(numpy.float32)
            )
    except KeyError as error:
        raise InvalidInput(f"{files.name} is no ordinary {model_type} model: {error} does not fit.") from None
    except SafetensorError as error:
        raise InvalidInput(f"{WEIGHTS} of {files.name} is damaged or cut short: {error}.") from None
    return graph.serialized(inputs_of(model_type), output)
