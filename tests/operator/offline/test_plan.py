import json
import secrets

import pytest
from aiohttp import web

from hybridrag.opensearch.connection import connect_to
from hybridrag_operator.api.resource import Names
from hybridrag_operator.workloads.kubernetes.nodes import CLAIM, JOINED
from testkit.double.kubernetes import merge
from testkit.double.loopback import serve
from testkit.rig.apiserver import kube_of, manifest, settle, versions
from testkit.rig.scene import NOTES, hybridrag

RESTART = "The MCP pods are replaced one by one, with no outage."
WIKI = [note.model_copy(update={"source": "wiki", "origin": "spec"}) for note in NOTES[:5]] + NOTES[5:]


class Live:
    def __init__(self, apiserver, spec):
        self.apiserver, self.name, self.spec = apiserver, f"s{secrets.token_hex(4)}", spec

    async def plan(self, *edits, kubeconfig=None):
        """The exit code, and a plan for each edit."""
        text = "\n---\n".join(json.dumps(manifest(self.name, merge(self.spec, edit))) for edit in edits)
        ending = await hybridrag(
            "plan", "-f", "-", "--json", kubeconfig=kubeconfig or self.apiserver.kubeconfig, stdin=text
        )
        assert ending.output.startswith("["), ending.output
        return ending.code, json.loads(ending.output)


@pytest.fixture
async def live(request, apiserver, opensearch_url, models):
    spec = {
        "opensearch": {"external": {"url": opensearch_url, "loginSecret": {"name": "login"}}},
        "sources": [{"name": "wiki", "configMap": {"name": "wiki"}}],
    }
    live = Live(apiserver, merge(spec | getattr(request, "param", {}), models.spec("first-64")))
    login = [f"--from-literal={key}=secret" for key in ("username", "password", "apiKey")]
    apiserver.kubectl("create", "secret", "generic", "login", *login)
    await settle(apiserver, live.name, live.spec, WIKI)
    yield live
    apiserver.kubectl("delete", f"hrs/{live.name}", "secret/login")
    async with connect_to(opensearch_url) as opensearch:
        await opensearch.indices.delete(index=f"default.{live.name}.*")
        await opensearch.indices.delete_index_template(name=f"default.{live.name}.*")


async def test_plan_says_what_each_entry_is_granted_and_names_the_restart_once(live):
    access = [{"name": "red", "sources": ["wiki"], "write": True}, {"name": "blue", "indexes": ["documents"]}]
    _, [plan] = await live.plan({"mcp": {"access": access}})
    assert plan["consequences"] == [
        RESTART,
        "The entry red may then read wiki, api-red in every index, and write to api-red.",
        "The entry blue may then read every source but other entries' own in documents.",
    ]


async def test_plan_tells_what_restarts_is_embedded_again_or_deleted_and_writes_nothing(live, opensearch_url):
    alias = f"default.{live.name}.documents"
    async with connect_to(opensearch_url) as opensearch:
        before = versions(live.apiserver), await opensearch.indices.get(index=f"default.{live.name}.*")
        code, (model, languages, moved) = await live.plan(
            {"embedding": {"model": "second-32"}},
            {"retrieval": {"languages": ["german"]}},
            {
                "indexes": [{"name": "documents"}, {"name": "new"}],
                "sources": [live.spec["sources"][0] | {"index": "new"}],
            },
        )
        after = versions(live.apiserver), await opensearch.indices.get(index=f"default.{live.name}.*")
    assert code == 3
    assert model["changes"] == ["spec.embedding.model"]
    assert model["consequences"] == [
        f"22 documents of {alias} are re-embedded into a new index while the old one serves."
    ]
    assert languages["consequences"] == [
        f"22 documents of {alias} are copied to a new index; none is re-embedded.",
        RESTART,
    ]
    assert moved["consequences"] == ["5 documents of source wiki are deleted.", RESTART]
    assert after == before

    code, (same, harmless) = await live.plan({}, {"rollout": {"keepPrevious": "1h"}})
    assert (code, same["changes"], harmless["changes"]) == (0, [], ["spec.rollout.keepPrevious"])

    code, (refused, invalid) = await live.plan({"opensearch": {"prefix": "other"}}, {"mcp": {"replicas": 0}})
    assert code == 1
    assert "prefix is immutable" in refused["blocks"][0]
    assert invalid["blocks"][0].startswith("spec.mcp.replicas")


async def test_no_address_that_only_the_proposed_file_names_is_called(live):
    class Listener(list):
        async def handle(self, request):
            self.append(request.path)
            return web.json_response({})

    listener, key = Listener(), {"apiKeySecret": {"name": "login"}}
    async with serve(listener) as url:
        addresses = {
            "opensearch": {"external": {"url": url}},
            "embedding": {"url": url} | key,
            "llm": {"url": url, "model": "chat"} | key,
        }
        proxied = {"network": {"proxy": url}, "embedding": {"url": "http://outside.test"} | key}
        _, plans = await live.plan(addresses, proxied)
        _, [new] = await Live(live.apiserver, live.spec).plan(addresses)
    assert not listener
    assert all("calls no model server" in plan["unchecked"][0] for plan in plans)
    assert new["is_new"] and not new["blocks"]


async def test_viewer_gets_counts_from_the_status_and_is_told_what_was_not_checked(live):
    kubectl, kinds = live.apiserver.kubectl, "hybridragstacks.hybridrag.dev,deployments,services,configmaps"
    kubectl("create", "serviceaccount", live.name)
    kubectl(
        "create", "role", live.name, "--verb=get,list", f"--resource={kinds},poddisruptionbudgets,jobs,pods"
    )
    kubectl("create", "rolebinding", live.name, "--role", live.name, f"--serviceaccount=default:{live.name}")
    viewer = live.apiserver.write_kubeconfig(live.name, kubectl("create", "token", live.name).strip())
    code, (same, edited) = await live.plan(
        {}, {"retrieval": {"passageWords": 20}, "sources": []}, kubeconfig=viewer
    )
    assert (code, same["consequences"], same["blocks"]) == (3, [], [])
    assert edited["consequences"] == [
        RESTART,
        "Up to 22 documents are re-embedded while the old index serves.",
        "5 documents of source wiki are deleted.",
    ]
    assert "dry run" in edited["unchecked"][0] and "OpenSearch was not read" in edited["unchecked"][-1]


async def test_plan_of_a_managed_stack_with_no_pod_running_tells_of_restarts_and_new_nodes(apiserver):
    live = Live(apiserver, {})
    await settle(apiserver, live.name, live.spec)
    code, (memory, grown, smaller) = await live.plan(
        {"opensearch": {"resources": {"limits": {"memory": "8Gi"}}}},
        {"opensearch": {"replicas": 3}},
        {"opensearch": {"storage": {"size": "5Gi"}}},
    )
    apiserver.kubectl("delete", "hrs", live.name)
    assert code == 1
    assert memory["consequences"] == ["OpenSearch restarts; search is down meanwhile."]
    assert "has no OpenSearch pod that is ready" in memory["unchecked"][-1]
    assert grown["consequences"] == ["OpenSearch grows from 1 to 3 nodes, which cannot be undone."]
    assert "storage.size cannot shrink" in smaller["blocks"][0]


async def test_claims_grow_and_an_image_older_than_their_data_is_blocked(apiserver):
    live = Live(apiserver, {})
    names = Names(live.name)
    async with kube_of(apiserver) as (kube, _):
        metadata = {
            "name": names.claim(0),
            "labels": names.selector("opensearch"),
            "annotations": {JOINED: "3.7.0"},
        }
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}
        await kube.create({"kind": CLAIM, "metadata": metadata, "spec": spec})
        await kube.patch(CLAIM, f"{names.claim(0)}/status", {"status": {"phase": "Bound"}})
    _, (larger, older) = await live.plan(
        {"opensearch": {"storage": {"size": "20Gi"}}}, {"opensearch": {"image": "opensearch:3.5.0"}}
    )
    assert larger["consequences"] == [
        f"Claim {names.claim(0)} grows from 10Gi to 20Gi, which cannot be undone."
    ]
    assert "older than OpenSearch 3.7.0" in older["blocks"][0]
