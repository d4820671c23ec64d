"""Models of each architecture with a few thousand weights, which are random and always the same."""

import json

import numpy
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = "[CLS] [PAD] [SEP] [UNK] bees keep honey in wax cells the moon pulls ocean find : note"
SIZE, LAYERS, WINDOW = 32, 3, 24
SHAPE = {
    "hidden_size": SIZE,
    "intermediate_size": 2 * SIZE,
    "num_attention_heads": 4,
    "num_hidden_layers": LAYERS,
    "max_position_embeddings": 40,
    "vocab_size": len(WORDS.split()),
    "pad_token_id": 1,
}
BERT = SHAPE | {"hidden_act": "gelu", "layer_norm_eps": 1e-12, "type_vocab_size": 2}
MODERN = SHAPE | {
    "hidden_activation": "gelu",
    "norm_eps": 1e-5,
    "global_attn_every_n_layers": 2,
    "global_rope_theta": 1000.0,
    "local_rope_theta": 10.0,
    "local_attention": 4,
    **dict.fromkeys(("bos_token_id", "cls_token_id"), 0),
    **dict.fromkeys(("eos_token_id", "sep_token_id"), 2),
}


def _bert_shapes():
    for name, rows in (("word", SHAPE["vocab_size"]), ("position", 40), ("token_type", 2)):
        yield f"embeddings.{name}_embeddings.weight", (rows, SIZE)
    layers = {"embeddings.LayerNorm": (SIZE,)}
    for at in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            layers[f"{at}.attention.{name}"] = SIZE, SIZE
        layers |= {f"{at}.intermediate.dense": (2 * SIZE, SIZE), f"{at}.output.dense": (SIZE, 2 * SIZE)}
        layers |= {f"{at}.attention.output.LayerNorm": (SIZE,), f"{at}.output.LayerNorm": (SIZE,)}
    for name, shape in layers.items():
        yield from ((f"{name}.weight", shape), (f"{name}.bias", shape[:1]))


def _modern_shapes():
    layers = {"embeddings.tok_embeddings": (SHAPE["vocab_size"], SIZE), "embeddings.norm": (SIZE,)}
    for number in range(LAYERS):
        at = f"layers.{number}"
        layers |= {f"{at}.attn.Wqkv": (3 * SIZE, SIZE), f"{at}.attn.Wo": (SIZE, SIZE)}
        layers |= {
            f"{at}.mlp.Wi": (4 * SIZE, SIZE),
            f"{at}.mlp.Wo": (SIZE, 2 * SIZE),
            f"{at}.mlp_norm": (SIZE,),
        }
        layers |= {f"{at}.attn_norm": (SIZE,)} if number else {}
    return [(f"{name}.weight", shape) for name, shape in (layers | {"final_norm": (SIZE,)}).items()]


def write_model(folder, model_type="bert", *, seed=0, pooling="mean_tokens", config=None, prompts=None):
    """Gives the folder, which is as sentence-transformers saves one."""
    is_modern, chance = model_type == "modernbert", numpy.random.RandomState(seed)
    weights = {
        name: chance.normal("norm.weight" in name.lower(), 0.2, shape).astype(numpy.float32)
        for name, shape in (_modern_shapes() if is_modern else _bert_shapes())
    }
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS.split())}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    modules = {"": "Transformer", "1_Pooling": "Pooling"}
    files = {
        "config.json": (MODERN if is_modern else BERT) | {"model_type": model_type} | (config or {}),
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "[PAD]"},
        "sentence_bert_config.json": {"max_seq_length": WINDOW},
        "config_sentence_transformers.json": {"prompts": prompts or {}},
        "1_Pooling/config.json": {
            "word_embedding_dimension": SIZE,
            "pooling_mode_mean_tokens": False,
            f"pooling_mode_{pooling}": True,
        },
        "modules.json": [
            {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for at, (path, kind) in enumerate(modules.items())
        ],
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder
