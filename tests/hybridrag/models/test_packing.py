"""A packed model gives the vectors of sentence-transformers, whose first numbers are in the JSON file."""

import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from hybridrag.errors import InvalidInput
from hybridrag.models.encoder import Encoder, sha256_of
from hybridrag.models.packing import pack
from hybridrag.models.packing.files import ModelFiles
from hybridrag_cli.main import commands
from testkit.tiny_models import write_model

REFERENCE = json.loads(Path(__file__).with_name("reference_vectors.json").read_text())
TEXTS = ["bees keep honey in wax cells", "the moon pulls the ocean " * 9]
"""The second is longer than the window."""


def packed(folder, *, int8=False):
    pack(ModelFiles.in_folder(folder), archive := folder / "model.zip", int8=int8)
    return Encoder.load(archive)


@pytest.mark.parametrize(
    ("model_type", "pooling"),
    [
        ("bert", "mean_tokens"),
        ("roberta", "cls_token"),
        ("xlm-roberta", "mean_tokens"),
        ("modernbert", "mean_tokens"),
    ],
)
def test_each_architecture_gives_the_original_vectors_and_int8_stays_close(tmp_path, model_type, pooling):
    folder = write_model(tmp_path, model_type, pooling=pooling)
    exact, quantized = packed(folder), packed(folder, int8=True)
    for text, expected in zip(TEXTS, REFERENCE[model_type], strict=True):
        assert exact.encode(text)[:8] == pytest.approx(expected, abs=1e-4)
        assert exact.encode(text) @ quantized.encode(text) > 0.99


def test_the_layout_of_a_newer_sentence_transformers_gives_the_same_vectors(tmp_path):
    folder = write_model(tmp_path, "modernbert")
    config = json.loads((folder / "config.json").read_text())
    config["layer_types"] = ["full_attention", "sliding_attention", "full_attention"]
    config["rope_parameters"] = {
        "full_attention": {"rope_theta": config.pop("global_rope_theta")},
        "sliding_attention": {"rope_theta": config.pop("local_rope_theta")},
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode": "mean"}')
    (folder / "sentence_bert_config.json").write_text("{}")
    (folder / "tokenizer_config.json").write_text('{"model_max_length": 24}')
    assert packed(folder).encode(TEXTS[1])[:8] == pytest.approx(REFERENCE["modernbert"][1], abs=1e-4)


@pytest.mark.parametrize(
    ("page", "languages"),
    [
        ("---\nlanguage: en\n---\n", ("en",)),
        ("---\nlanguage: [de, no, zh-cn]\n---\n", ("de", "no", "zh")),
        ("---\nlanguage: [multilingual, de]\n---\n", ()),
        ("---\nlanguage: [\n---\n", ()),
        ("# No head", ()),
    ],
)
def test_prefixes_and_languages_come_from_the_files(tmp_path, page, languages):
    folder = write_model(tmp_path, prompts={"query": "find: ", "document": "note: "})
    (folder / "README.md").write_text(page)
    pin = packed(folder).card.pin
    assert (pin.query_prefix, pin.passage_prefix, pin.languages) == ("find: ", "note: ", languages)


def cut_short(file):
    file.write_bytes(file.read_bytes()[:200])


def with_dense_layer(folder):
    modules = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([*modules, {"type": "models.Dense"}]))


@pytest.mark.parametrize(
    ("options", "damage", "message"),
    [
        ({"model_type": "mpnet"}, None, "has the architecture mpnet, and the stack runs only bert, roberta"),
        ({"pooling": "max_tokens"}, None, "does more than pool"),
        ({}, with_dense_layer, "does more than pool"),
        ({"config": {"position_embedding_type": "alibi"}}, None, "position_embedding_type: alibi"),
        ({"config": {"hidden_act": "mish"}}, None, "no ordinary bert model: 'mish' does not fit"),
        ({"config": {"num_hidden_layers": 4}}, None, "encoder.layer.3"),
        ({"config": {"max_position_embeddings": "40"}}, None, "missing or of the wrong type"),
        ({"config": {"num_attention_heads": 5}}, None, "cannot be run"),
        ({"config": {"architectures": ["BertForSequenceClassification"]}}, None, "or a reranker"),
        ({}, lambda folder: (folder / "model.safetensors").unlink(), "has no model.safetensors"),
        ({}, lambda folder: cut_short(folder / "model.safetensors"), "is damaged or cut short"),
        ({}, lambda folder: cut_short(folder / "tokenizer.json"), "tokenizer.json of .* is not JSON"),
    ],
)
def test_a_model_that_cannot_be_run_gets_a_message_and_no_archive(tmp_path, options, damage, message):
    folder = write_model(tmp_path, **options)
    if damage:
        damage(folder)
    with pytest.raises(InvalidInput, match=message):
        packed(folder)
    assert not (folder / "model.zip").exists()


def test_a_plain_transformer_is_pooled_by_its_mean_as_in_sentence_transformers(tmp_path):
    folder = write_model(tmp_path)
    for name in ("modules.json", "1_Pooling/config.json"):
        (folder / name).unlink()
    assert packed(folder).encode(TEXTS[0])[:8] == pytest.approx(REFERENCE["bert"][0], abs=1e-4)


def test_pack_model_prints_a_block_with_the_prefixes_and_always_the_same_hash(tmp_path):
    folder = write_model(tmp_path / "mine", prompts={"query": "find: "})
    arguments = ["pack-model", str(folder), "--int8", "--output", str(zip := tmp_path / "mine.zip")]
    first, second = (yaml.safe_load(CliRunner().invoke(commands, arguments).output) for _ in range(2))
    archive = {"url": "https://files.example.com/mine.zip", "modelType": "bert", "pooling": "MEAN"}
    embedding = {
        "model": "mine-int8",
        "archive": archive | {"sha256": sha256_of(zip)},
        "queryPrefix": "find: ",
    }
    assert first == second == {"embedding": embedding}


def test_pack_model_says_when_it_keeps_the_weights_and_names_the_file_so(tmp_path, monkeypatch):
    monkeypatch.setattr("hybridrag.models.packing.CLOSE_ENOUGH", 2)
    monkeypatch.chdir(tmp_path)
    output = (
        CliRunner().invoke(commands, ["pack-model", str(write_model(tmp_path / "mine")), "--int8"]).output
    )
    assert "The weights are not reduced" in output and yaml.safe_load(output)["embedding"]["model"] == "mine"
    assert [path.name for path in tmp_path.glob("*.zip")] == ["mine.zip"]
