import json

import pytest
from typer.testing import CliRunner

from hybridrag.errors import InvalidInput
from hybridrag_cli.main import commands
from testkit.cache import ROOT

HEAD = "apiVersion: hybridrag.dev/v1alpha1\nkind: HybridRagStack\nmetadata: {name: demo}\n"


def validate(*arguments, text=None):
    return CliRunner().invoke(commands, ["validate", *arguments], input=text, catch_exceptions=False)


def problems(text):
    result = validate("-", "--json", text=text)
    found = [problem for stack in json.loads(result.output) for problem in stack["problems"]]
    assert result.exit_code == bool(found)
    return found


def test_example_is_valid_and_its_config_map_is_passed_over():
    result = validate(str(ROOT / "examples/demo.yaml"))
    assert result.exit_code == 0
    assert result.stdout.endswith("demo.yaml: demo is valid\n")
    assert not result.stderr


def test_turning_security_off_is_warned_of():
    result = validate("-", text=HEAD + "spec: {opensearch: {security: {enabled: false}}}")
    assert result.exit_code == 0 and "spec.opensearch.security is off" in result.stderr


def test_production_example_gives_no_warning():
    result = validate(str(ROOT / "examples/production.yaml"))
    assert (result.exit_code, result.stderr) == (0, "")


JWT = "auth: {jwt: {jwksUrl: 'https://a/keys', issuer: 'https://a', audience: b}}"


@pytest.mark.parametrize(
    ("mcp", "warning"),
    [
        (JWT, "publicUrl is not set"),
        (JWT + ", publicUrl: 'https://b', access: [{name: a, sources: []}]", "applies to no JWT"),
        ("access: [{name: a, groups: [b], sources: []}]", "have no effect"),
        ("access: [{name: a, sources: null}]", "a has no sources"),
        ("access: [{name: a, sources: [api, api-a, api-b]}]", 'a names the source "api-b"'),
        ("access: [{name: a, admin: true, sources: []}]", "limit nothing"),
        ("readOnly: true, access: [{name: a, write: true, sources: []}]", "cannot write"),
    ],
)
def test_rights_that_do_not_mean_what_they_say_are_warned_of(mcp, warning):
    result = validate("-", "--json", text=HEAD + f"spec: {{mcp: {{{mcp}}}}}")
    [[found]] = [stack["warnings"] for stack in json.loads(result.output)]
    assert result.exit_code == 0 and warning in found


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (HEAD + "spec: {llm: {url: 'http://a', model: m, modle: m}}", "spec.llm.modle: unknown field"),
        (HEAD + "spec: {retrieval: {passage_words: 20}}", "spec.retrieval.passage_words: unknown field"),
        (HEAD + "spec: {}\nllm: {}", "llm: unknown field"),
        (HEAD, "spec: required"),
        (HEAD + "spec: {llm: {url: 'ollama:11434', model: m}}", "spec.llm.url: should start with http://"),
        (HEAD + "spec: {mcp: {replicas: '2'}}", "spec.mcp.replicas: Input should be a valid integer"),
        (HEAD + "spec: {sources: [{name: a}]}", "spec.sources[0]: a source takes exactly one of"),
        (HEAD + "spec: {embedding: {url: 'http://a'}}", "spec: embedding.url and embedding.apiKeySecret"),
        (HEAD.replace("demo", "a.b") + "spec: {}", "metadata.name: a stack's name has at most"),
        (HEAD.replace("v1alpha1", "v2") + "spec: {}", "apiVersion: Input should be"),
        (HEAD.replace("RagStack", "RAGStack") + "spec: {}", "kind: Input should be"),
    ],
)
def test_problem_is_named_with_its_field(text, problem):
    [found] = problems(text)
    assert found.startswith(problem)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_file_is_read_as_kubectl_reads_it(encoding):
    stack = HEAD + "spec:\n  sources:\n  embedding: {version: 2025-01-31}\n"
    assert not problems(f"---\n# nothing\n---\n{stack}".replace("\n", "\r\n").encode(encoding))


def test_every_stack_of_a_list_is_checked():
    item = {"apiVersion": "hybridrag.dev/v1alpha1", "kind": "HybridRagStack", "metadata": {"name": "a"}}
    assert problems(json.dumps({"kind": "List", "items": [item | {"spec": {}}, item]})) == ["spec: required"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("-", "kind: ConfigMap", "holds no HybridRagStack"),
        ("-", "a: [", "not valid YAML"),
        ("absent.yaml", None, "No such file"),
    ],
)
def test_file_with_no_readable_stack_is_an_error(file, text, message):
    with pytest.raises(InvalidInput, match=message):
        validate(file, text=text)


def test_backups_on_a_volume_get_a_warning_and_a_schedule_that_never_comes_is_refused():
    on_a_volume = validate("-", text=HEAD + "spec: {backup: {volume: {claimName: b}}}")
    assert on_a_volume.exit_code == 0 and "deleted with the namespace" in on_a_volume.stderr
    for schedule in ("61 * * * *", "0 0 30 2 *", "@daily"):
        [problem] = problems(
            HEAD + f"spec: {{backup: {{bucket: {{url: 's3://b'}}, schedule: '{schedule}'}}}}"
        )
        assert "spec.backup.schedule" in problem
