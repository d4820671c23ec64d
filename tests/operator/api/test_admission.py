"""The API server and the spec types refuse the same manifests, and only the API server sees edits."""

import json
import subprocess
import uuid

import pytest
from pydantic import ValidationError

from hybridrag.spec import Spec
from hybridrag_operator.api.crd import crd
from testkit.cache import program

LLM = {"url": "http://ollama:11434", "model": "qwen3.5:9b"}
EXTERNAL = {"external": {"url": "https://search.example.com:9200"}}
ARTICLES = {"name": "articles", "configMap": {"name": "articles"}}


@pytest.fixture
def apply(kubeconfig):
    name = f"s{uuid.uuid4().hex[:8]}"

    def apply(spec, name=name):
        body = {"apiVersion": "hybridrag.dev/v1alpha1", "kind": "HybridRagStack", "metadata": {"name": name}}
        command = [program("kubectl"), "--kubeconfig", kubeconfig, "apply", "--server-side", "-ojson", "-f-"]
        return subprocess.run(
            command, input=json.dumps(body | {"spec": spec}), capture_output=True, text=True
        )

    yield apply
    command = [program("kubectl"), "--kubeconfig", kubeconfig, "delete", "hrs", name, "--ignore-not-found"]
    subprocess.run(command, check=True, capture_output=True)


def test_the_server_fills_in_the_defaults_that_the_code_has(apply):
    spec = {"llm": LLM, "sources": [ARTICLES]}
    stored = json.loads(apply(spec).stdout)
    assert stored["spec"] == Spec(**spec).dump()
    assert stored["status"] == {"observedGeneration": -1}


def atomic_lists(schema):
    if isinstance(schema, dict):
        if schema.get("type") == "array" and schema.get("x-kubernetes-list-type") != "map":
            yield schema
        for inner in schema.values():
            yield from atomic_lists(inner)


def test_no_atomic_list_has_a_default_inside():
    lists = list(atomic_lists(crd()["spec"]["versions"][0]["schema"]))
    assert lists and not [one for one in lists if '"default":' in json.dumps(one["items"])]


def test_atomic_lists_are_stored_as_written_and_get_their_defaults_when_read(apply):
    checks, peers = [{"query": "a", "ids": ["b"]}], [{"podSelector": {}}]
    urls = [{"url": "https://example.com/a", "tokenSecret": {"name": "a"}}]
    spec = {"checks": checks, "network": {"allowFrom": peers}, "sources": [{"name": "a", "urls": urls}]}
    stored = json.loads(apply(spec).stdout)["spec"]
    assert (stored["checks"], stored["network"]["allowFrom"], stored["sources"][0]["urls"]) == (
        checks,
        peers,
        urls,
    )
    assert Spec(**stored) == Spec(**spec) and Spec(**stored).checks[0].k == 5


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"llm": LLM | {"url": "ollama:11434"}}, "spec.llm.url"),
        ({"llm": LLM | {"url": "https://user:secret@example.com"}}, "spec.llm.url"),
        ({"llm": LLM | {"model": '", "x": "${credential.key}'}}, "spec.llm.model"),
        ({"llm": LLM | {"timeout": "120"}}, "spec.llm.timeout"),
        ({"llm": LLM | {"modle": "x"}}, "modle"),
        ({"sources": [ARTICLES | {"volume": {"claimName": "docs"}}]}, "exactly one of"),
        ({"sources": [{"name": "empty"}]}, "exactly one of"),
        ({"sources": [ARTICLES | {"name": "api"}]}, "is kept for"),
        ({"sources": [ARTICLES, ARTICLES]}, "duplicate"),
        ({"sources": [ARTICLES | {"index": "other"}]}, "must be listed in indexes"),
        ({"sources": [{"name": "a", "git": {"url": "--upload-pack=x"}}]}, "git.url"),
        ({"sources": [{"name": "a", "bucket": {"url": "https://b.example.com"}}]}, "bucket.url"),
        (
            {"sources": [{"name": "a", "container": {"image": "a", "env": [{"name": "A"}]}}]},
            "either value or",
        ),
        ({"backup": {}}, "either bucket or volume"),
        ({"backup": {"bucket": {"url": "s3://backups"}, "volume": {"claimName": "a"}}}, "either bucket or"),
        ({"backup": {"volume": {"claimName": "a"}, "schedule": "daily"}}, "spec.backup.schedule"),
        ({"checks": [{"query": "a", "ids": ["b"], "index": "other"}]}, "must be listed in indexes"),
        ({"indexes": [{"name": "a.b"}]}, "name"),
        ({"inference": "Direct", "embedding": {"apiKeySecret": {"name": "a"}}}, "which is not set"),
        ({"models": {"replicas": 2, "maxReplicas": 1}}, "cannot be less than replicas"),
        ({"embedding": {"url": "http://ollama:11434"}}, "need inference: Direct"),
        ({"opensearch": EXTERNAL | {"storage": {"size": "1Gi"}}}, "takes no image, storage"),
        ({"opensearch": EXTERNAL, "dashboards": {"enabled": True}}, "needs the managed OpenSearch"),
        ({"opensearch": {"resources": {"limits": {"memory": "4GB"}}}}, "memory"),
        ({"opensearch": EXTERNAL | {"security": {"enabled": True}}}, "is for the managed cluster"),
        (
            {"opensearch": EXTERNAL | {"security": {"tlsSecret": {"name": "own"}}}},
            "is for the managed cluster",
        ),
        ({"opensearch": {"security": {"enabled": False, "tlsSecret": {"name": "own"}}}}, "has no use with"),
        ({"mcp": {"access": [{"name": "a", "indexes": ["other"]}]}}, "must be listed in indexes"),
        ({"mcp": {"access": [{"name": "a"}, {"name": "a"}]}}, "duplicate"),
        ({"mcp": {"access": [{"name": "a"}]}, "sources": [ARTICLES | {"name": "api-a"}]}, "rename one"),
        ({"insights": {"keep": "30"}}, "spec.insights.keep"),
        ({"network": {"allowFrom": [{}]}}, "selectors or an ipBlock"),
        ({"retrieval": {"languages": ["klingon"]}}, "languages"),
    ],
)
def test_a_bad_spec_is_refused_with_and_without_a_cluster(apply, spec, complaint):
    assert complaint.lower() in apply(spec).stderr.lower()
    with pytest.raises(ValidationError):
        Spec(**spec)


@pytest.mark.parametrize(
    ("opensearch", "is_secure"),
    [
        ({}, True),
        ({"security": {}}, True),
        ({"security": {"tlsSecret": {"name": "own"}}}, True),
        ({"security": {"enabled": False}}, False),
        (EXTERNAL, False),
        (EXTERNAL | {"security": {}}, False),
        (EXTERNAL | {"security": {"enabled": False}}, False),
    ],
)
def test_a_managed_cluster_is_secure_unless_the_spec_says_otherwise(apply, opensearch, is_secure):
    stored = json.loads(apply({"opensearch": opensearch}).stdout)["spec"]
    assert (
        Spec(**stored).opensearch.is_secure == Spec(opensearch=opensearch).opensearch.is_secure == is_secure
    )


@pytest.mark.parametrize("name", ["a" * 41, "my.stack", "1st"])
def test_a_name_that_its_children_cannot_carry_is_refused(apply, name):
    assert "at most 40 characters" in apply({}, name).stderr


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        ({}, {"prefix": "new"}, "prefix is immutable"),
        ({"prefix": "old"}, {}, "prefix is immutable"),
        ({}, {"storage": {"className": "fast"}}, "className is immutable"),
        ({"storage": {"size": "20Gi"}}, {}, "cannot shrink"),
        ({"replicas": 3}, {}, "replicas cannot shrink"),
        ({}, EXTERNAL, "cannot move between"),
        ({}, {"replicas": 3, "storage": {"size": "1Ti"}}, ""),
    ],
)
def test_only_safe_edits_are_accepted(apply, before, after, complaint):
    assert apply({"opensearch": before}).returncode == 0
    edit = apply({"opensearch": after})
    assert complaint in edit.stderr
    assert bool(edit.returncode) == bool(complaint)
