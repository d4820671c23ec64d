"""What a folder or a manifest becomes on a machine with no cluster."""

import json
import shlex

import pytest
import yaml

from deploy.generate import EXAMPLES
from hybridrag.errors import InvalidInput
from hybridrag.spec import Spec
from hybridrag_cli.inputs.stack_files import check, read_stacks
from hybridrag_cli.local import form, ollama
from testkit.samples import write
from testkit.servers.server import free_port
from testkit.servers.web import serve

KEYED = {
    "llm": {"url": "http://host.docker.internal:11434", "model": "chat", "apiKeySecret": {"name": "key"}}
}


def local(folder, spec, *others):
    stack = {"apiVersion": "hybridrag.dev/v1alpha1", "kind": "HybridRagStack", "metadata": {"name": "a"}}
    write(folder, {"stack.yaml": yaml.safe_dump_all([*others, stack | {"spec": spec}])})
    return form.of_manifest(folder / "stack.yaml")


def secret(**fields):
    return {"kind": "Secret", "metadata": {"name": "key"}} | fields


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("My Notes", "my-notes"),
        ("2026", "documents-2026"),
        ("Документы", "documents"),
        ("api", "documents-api"),
    ],
)
def test_any_folder_gives_a_stack_and_a_manifest_for_a_cluster(tmp_path, folder, name):
    (folder := tmp_path / folder).mkdir()
    found = form.of_folder(folder, {}, {"embedding": {"model": "a/b"}})
    assert (found.name, found.folders, found.notes) == (name, {name: folder}, [])
    text = found.for_cluster()
    manifest = check(yaml.safe_load(text))
    assert (manifest.name, manifest.problems) == (name, [])
    assert manifest.body["spec"] == {"embedding": {"model": "a/b"}}
    assert f"hybridrag sync {shlex.quote(str(folder))} --stack {name} --source {name}" in text


def test_what_needs_a_cluster_is_named_and_what_is_shared_is_left_alone(tmp_path):
    found = local(
        tmp_path,
        {
            "opensearch": {"external": {"url": "https://search.example"}, "shards": 2},
            "mcp": {"replicas": 3, "readOnly": True},
            "backup": {"bucket": {"url": "s3://backups"}},
            "sources": [{"name": "wiki", "container": {"image": "exporter"}}],
        },
    )
    spec = Spec.model_validate(found.spec)
    assert (spec.opensearch.external, spec.backup, spec.sources, spec.mcp.replicas) == (None, None, [], 1)
    assert (spec.inference, spec.opensearch.shards, spec.mcp.read_only) == ("Direct", 2, True)
    for field in ("spec.opensearch.external", "spec.mcp.replicas", "spec.backup", "wiki"):
        assert field in " ".join(found.notes)


@pytest.mark.parametrize("way", ["stringData", "data", "folder"])
def test_a_secret_is_in_the_file_or_a_folder_beside_it(tmp_path, way):
    others = {"stringData": [secret(stringData={"apiKey": "k"})], "data": [secret(data={"apiKey": "aw=="})]}
    found = local(
        write(tmp_path, {"key/apiKey": "k" if way == "folder" else "no"}), KEYED, *others.get(way, ())
    )
    assert found.objects == {("Secret", "key"): {"apiKey": b"k"}}
    assert found.spec["llm"]["url"] == "http://127.0.0.1:11434"


@pytest.mark.parametrize(
    ("spec", "others", "message"),
    [
        (KEYED, [], 'needs the Secret "key".*a file for each key'),
        (KEYED, [secret(data={"apiKey": "not base64"})], "base64 under data"),
        (KEYED, [secret(stringData={"../x": "k"})], 'has the key "../x"'),
        ({"sources": [{"name": "a", "volume": {"claimName": "share"}}]}, [], 'needs the claim "share"'),
        ({"embedding": {"archive": {"url": "http://a/b", "sha256": "a" * 64}}}, [], "ML plugins"),
        ({"replicas": 2}, [], "spec.replicas: unknown field"),
    ],
)
def test_a_manifest_that_cannot_run_says_why(tmp_path, spec, others, message):
    with pytest.raises(InvalidInput, match=message):
        local(tmp_path, spec, *others)


def test_the_examples_with_articles_run_as_they_are():
    assert form.of_manifest(EXAMPLES / "minimal.yaml").folders == {"articles": EXAMPLES / "articles"}
    demo = form.of_manifest(EXAMPLES / "demo.yaml")
    assert demo.objects["ConfigMap", "articles"]["bm25.md"] == (EXAMPLES / "articles/bm25.md").read_bytes()
    assert list(yaml.safe_load_all(demo.for_cluster()))[-1] == read_stacks(EXAMPLES / "demo.yaml")[0].body


@pytest.mark.parametrize(("loaded", "chosen"), [([], "newest"), (["older", "embedder"], "older")])
def test_answers_come_from_a_chat_model_that_runs_on_this_machine(loaded, chosen):
    def respond(request, body):
        models = [{"name": "far", "remote_host": "https://cloud.example"}]
        models += [{"name": name} for name in ("embedder", "newest", "older")]
        reply = {
            "/api/ps": {"models": [{"name": name} for name in loaded]},
            "/api/tags": {"models": models},
            "/api/show": {"capabilities": ["embedding" if b"embedder" in body else "completion"]},
        }[request.path]
        return 200, {}, json.dumps(reply).encode()

    with serve(respond) as url:
        assert ollama.chat_model(url) == chosen
    assert ollama.chat_model(f"http://127.0.0.1:{free_port()}") is None


@pytest.mark.parametrize(
    ("host", "url"),
    [("", "http://127.0.0.1:11434"), ("0.0.0.0", "http://127.0.0.1:11434"), (":99", "http://127.0.0.1:99")],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ollama.address() == url
