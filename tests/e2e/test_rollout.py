"""One stack goes through several edits under traffic. Its models are behind a proxy and a private CA.

The tests run in order, each from where the one before left the stack.
"""

import json
import random
import re
import string

import httpx
import pytest
import trustme
import yaml
from urllib3 import make_headers

from hybridrag.index.layout import Embedder
from hybridrag.models.names import BUNDLED, DEFAULT, MULTILINGUAL
from hybridrag.spec import Spec
from hybridrag_operator.api.resource import COMPONENT_LABEL, is_leaving
from hybridrag_operator.steps.model_server import WORTH_MORE_PODS
from testkit.cluster import DEMO, eventually, merged
from testkit.servers import gateway
from tests.e2e.traffic import FEW_ARTICLES, SMALL_NODE, python_pod, traffic

# No word of it is in the document, so only a model that works finds it.
CHECK = {"query": "feline pet", "ids": ["cats.md"], "k": 1}
ARTICLES = merged(FEW_ARTICLES, {"data": {"cats.md": "# Cats\n\nKittens purr, meow and chase mice."}})


def named(kind, name, **content):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **content}


def gateway_host(namespace):
    """Unlike a name that ends in `.svc`, this one counts as outside the cluster."""
    return f"gateway.{namespace.name}"


def direct(stack, model, query_prefix=""):
    url = f"https://{gateway_host(stack.namespace)}:8443"
    embedding = {"url": url, "model": model, "queryPrefix": query_prefix}
    return {"inference": "Direct", "embedding": embedding}


@pytest.fixture(scope="module")
def stack(cluster):
    with cluster.namespace() as namespace:
        authority, host = trustme.CA(), gateway_host(namespace)
        certificate = authority.issue_cert(host).private_key_and_cert_chain_pem.bytes().decode()
        bundle = (trustme.CA().cert_pem.bytes() + authority.cert_pem.bytes()).decode()
        variables = {
            "OLLAMA": cluster.spec["llm"]["url"],
            "OPENSEARCH": "http://demo-opensearch:9200",
            "AUTHORIZATION": make_headers(basic_auth="guest:secret")["authorization"],
        }
        namespace.apply(
            ARTICLES,
            named("ConfigMap", "authorities", data={"ca.crt": bundle}),
            named("Secret", "certificate", stringData={"certificate": certificate}),
            named("Secret", "login", stringData={"username": "guest", "password": "secret"}),
            named("Service", "gateway", spec={"selector": {"app": "gateway"}, "ports": [{"port": 3128}]}),
            python_pod(cluster, "gateway", gateway.__file__, variables, secret="certificate"),
        )
        network = {
            "proxy": f"http://{host}:3128",
            "caBundle": {"name": "authorities"},
            "allowFrom": [{"podSelector": {"matchLabels": {"app": "gateway"}}}],
        }
        llm = {"url": f"https://{host}:8443"}
        # The gateway passes its guest on to this cluster in plain HTTP.
        plain = SMALL_NODE | {"security": {"enabled": False}}
        yield namespace.stack(opensearch=plain, network=network, llm=llm, checks=[CHECK]).wait()


def serving(stack):
    return stack.status["indexes"][0]["serving"]


def roll_out(stack, flow, **edit):
    before = serving(stack)
    stack.patch(**edit)
    assert serving(stack.wait()) != before
    flow.flow()
    return serving(stack)


def callers(stack, port):
    """The pods that have asked the forward proxy for the gateway's port."""
    lines = [line.split() for line in stack.namespace.kubectl("logs", "gateway").splitlines()]
    addresses = {line[0] for line in lines if line[1:] == [f"{gateway_host(stack.namespace)}:{port}"]}
    pods = json.loads(stack.cluster.kubectl("get", "pods", "--all-namespaces", "--output=json"))["items"]
    return " ".join(pod["metadata"]["name"] for pod in pods if pod["status"].get("podIP") in addresses)


def noise_for(models_url, seconds):
    """Files that take this machine about so long to embed."""
    letters = random.Random(0)

    def file():  # Words that the model does not know take it longest.
        return " ".join("".join(letters.choices(string.ascii_lowercase, k=3)) for _ in range(440))

    sample, split = [file() for _ in range(5)], Embedder.of(Spec()).split
    request = {"model": DEFAULT, "input": [piece.text for text in sample for piece in split(text)]}
    # The quickest is the least disturbed, and errs towards more work.
    replies = [httpx.post(f"{models_url}/v1/embeddings", json=request, timeout=60) for _ in range(3)]
    each = min(reply.raise_for_status().elapsed.total_seconds() for reply in replies) / len(sample)
    return [(f"{at}.txt", file()) for at in range(round(seconds / each))]


def test_llm_with_a_private_certificate_answers_through_the_proxy(stack):
    assert stack.holds("AnswersReady")
    assert "hybridrag-operator" in callers(stack, 8443)
    assert ("demo-opensearch-0" in callers(stack, 8443)) == (stack.cluster.inference == "Pipelines")
    assert not re.search(r"opensearch\S*:9200", stack.namespace.kubectl("logs", "gateway"))


def test_plan_reads_the_managed_opensearch_and_counts_what_is_embedded_again(stack):
    edit = {"retrieval": {"passageWords": 30}, "opensearch": {"podLabels": {"tier": "search"}}}
    proposed = DEMO | {"metadata": {"name": "demo"}, "spec": merged(stack.get()["spec"], edit)}
    arguments = ("plan", "--file=-", "--namespace", stack.namespace.name, "--json")
    done = stack.cluster.hybridrag(*arguments, stdin=yaml.safe_dump(proposed), check=False)
    assert done.returncode == 3, done.stdout + done.stderr
    assert json.loads(done.stdout)[0]["consequences"] == [
        "OpenSearch restarts; search is down meanwhile.",
        f"3 documents of {stack.namespace.name}.demo.documents are re-embedded into a new index "
        "while the old one serves.",
        "The MCP pods are replaced one by one, with no outage.",
    ]


def test_bundled_model_is_replaced_and_the_edit_reverted(stack):
    first = serving(stack)
    with traffic(stack) as flow:
        roll_out(stack, flow, embedding={"model": MULTILINGUAL})
        assert stack.status["indexes"][0]["revision"] == BUNDLED[MULTILINGUAL]
        assert roll_out(stack, flow, embedding=None) == first
    assert not flow.failures()


def test_backlog_gets_more_pods_survives_the_loss_of_one_and_gives_them_back(stack, models_url):
    def pods():
        found = stack.namespace.get("pods", f"--selector={COMPONENT_LABEL}=models")["items"]
        return [pod["metadata"]["name"] for pod in found if not is_leaving(pod)]

    files = noise_for(models_url, seconds=3 * WORTH_MORE_PODS)
    # A ConfigMap holds 500 of them, which a fast machine embeds too soon.
    maps = {f"noise-{at}": dict(files[at : at + 500]) for at in range(0, len(files), 500)}
    stack.namespace.apply(*(named("ConfigMap", name, data=data) for name, data in maps.items()))
    sources, [first] = stack.get()["spec"]["sources"], pods()
    noise = [{"name": name, "configMap": {"name": name}} for name in maps]
    # The noise holds the word "pet", so the check would find that first.
    stack.patch(models={"maxReplicas": 2}, sources=sources + noise, checks=None)

    eventually(lambda: len(pods()) == 2, stack.describe)
    stack.namespace.kubectl("delete", "pod", first, "--force", "--grace-period=0")
    status = stack.wait().status
    assert status["documents"] > len(files) and not status.get("vectors")
    stack.patch(sources=sources, checks=[CHECK])
    eventually(lambda: len(pods()) == 1, stack.describe)
    stack.wait()


def test_models_are_replaced_in_direct_and_a_bad_one_is_held_back(stack):
    with traffic(stack) as flow:
        stack.patch(**direct(stack, "all-minilm:l12"))
        first = serving(stack.wait())
        roll_out(stack, flow, **direct(stack, "all-minilm:l6"))
        narrow = roll_out(stack, flow, **direct(stack, "all-minilm:l6@256"))

        # This prefix drowns every query.
        stack.patch(**direct(stack, "all-minilm:l6@192", "BM25 ranks documents by term frequency. " * 6))
        stack.wait("Stalled").wait_for_message(f'held back.*"{CHECK["query"]}"')
        assert serving(stack) == narrow
        assert stack.holds("SearchReady")

        assert roll_out(stack, flow, **direct(stack, "all-minilm:l12")) == first
    assert not flow.failures()
    assert "demo-mcp" in callers(stack, 8443)
    with stack.opensearch() as opensearch:
        passages = opensearch.get(f"/{narrow}/_mapping").json()[narrow]["mappings"]["properties"]["passages"]
    assert passages["properties"]["vector"]["dimension"] == 256


async def test_guest_stack_uses_the_cluster_through_a_tls_proxy_and_is_purged(stack):
    external = {"url": f"https://{gateway_host(stack.namespace)}:9243", "loginSecret": {"name": "login"}}
    guest = stack.namespace.stack(
        "guest",
        opensearch={"external": external, "image": None, "security": None},
        network=stack.get()["spec"]["network"],
        llm=None,
        **direct(stack, "all-minilm:l6"),
    ).wait()
    async with guest.mcp() as tools:
        assert (await tools.hybrid_search(query=CHECK["query"]))["hits"][0]["id"] == "cats.md"
    assert "guest-mcp" in callers(stack, 9243)

    stack.namespace.kubectl("delete", "hrs", "guest")
    with stack.opensearch() as opensearch:
        url = str(opensearch.base_url)
        stack.cluster.hybridrag("purge", "guest", "--namespace", stack.namespace.name, "--url", url, "--yes")
        assert opensearch.get(f"/{stack.namespace.name}.guest.*").json() == {}
        assert serving(stack) in opensearch.get(f"/{stack.namespace.name}.demo.*").json()
    eventually(lambda: "guest-mcp" not in stack.namespace.kubectl("get", "secrets"))
