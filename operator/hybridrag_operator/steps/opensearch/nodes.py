"""The managed OpenSearch's objects, claims and pods."""

import re
from dataclasses import replace
from functools import partial

from kubernetes.utils import parse_quantity

from hybridrag.values import Json
from hybridrag_operator.api.resource import GROUP, NO_SECURITY_ANNOTATION
from hybridrag_operator.engines.pipelines.runtime import pods_to_restart
from hybridrag_operator.kube.objects import annotation, is_leaving
from hybridrag_operator.kube.pods import is_ready
from hybridrag_operator.manifests import common, opensearch, openshift, security
from hybridrag_operator.observation.findings import Blocked, Cause, Drift, Findings, Waiting
from hybridrag_operator.observation.objects import all_applied, applied, is_ours
from hybridrag_operator.observation.pods import diagnose
from hybridrag_operator.observation.stack import Stack

CLAIM = "PersistentVolumeClaim"
JOINED = f"{GROUP}/opensearch-version"
"""Checkpoint a claim whose node has been in the cluster, with the newest version that wrote to it."""
FEWEST_WITH_A_SPARE = 3
"""A cluster of two stops without the one that votes."""


async def observe(stack: Stack, members: dict[str, Json], *, settled: bool) -> Findings:
    """`members` are the nodes in the cluster now; `settled` says that no shard is still recovering."""
    config, names, replicas = stack.config, stack.names, stack.spec.opensearch.replicas
    actual = await stack.kube.get("StatefulSet", names.of("opensearch"))
    found = await stack.kube.find(CLAIM, names.selector("opensearch"))
    claims = {_ordinal(claim): claim for claim in found if not is_leaving(claim)}
    joined = {ordinal: version for ordinal, claim in claims.items() if (version := annotation(claim, JOINED))}
    if refusal := await _refusal(stack, joined, is_new=not actual):
        yield refusal
        return

    policy = opensearch.network_policy(config, stack.operator.namespace)
    size = opensearch.storage(stack.spec).size
    if actual and is_ours(stack, actual):
        size = actual["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"]
    restart = "OpenSearch restarts; search is down meanwhile."
    if replicas >= FEWEST_WITH_A_SPARE:
        restart = "OpenSearch restarts one pod at a time."
    if actual and _changes_security(stack, actual["spec"]["template"]):
        change = "need https and a login" if stack.spec.opensearch.is_secure else "use http, with no login"
        restart = (
            "All OpenSearch pods restart together; search is down meanwhile, and no data is lost. "
            f"From then on, its plain clients {change}."
        )
    # With an empty volume, pod 0 would found a second cluster beside the one on the other volumes.
    bootstrap = opensearch.bootstrap(config, allowed=not any(joined.keys() - {0}))
    differences = [
        await applied(stack, policy, wanted=stack.spec.network.policy),
        await applied(stack, common.disruption_budget(config, "opensearch"), wanted=replicas > 1),
        *[finding async for finding in all_applied(stack, bootstrap, *opensearch.services(config))],
    ]
    workload = await applied(stack, opensearch.stateful_set(config, _same_size(size, stack)), restart=restart)
    if isinstance(workload, Drift) and actual and (before := actual["spec"]["replicas"]) < replicas:
        growth = f"OpenSearch grows from {before} to {replicas} nodes, which cannot be undone."
        workload = replace(workload, consequence=f"{growth} {workload.consequence or ''}".strip())
    for difference in filter(None, [*differences, workload]):
        yield difference
    if actual and not workload:
        async for finding in _pods(stack, actual, members, settled):
            yield finding
    for ordinal, claim in claims.items():
        async for finding in _claim(stack, claim, members.get(names.node(ordinal))):
            yield finding


def _changes_security(stack: Stack, pod: Json) -> bool:
    return security.is_on_in(pod) != stack.spec.opensearch.is_secure


def _same_size(stored: str, stack: Stack) -> str:
    """The spec's own spelling where it can, since Kubernetes rewrites `1024Mi` as `1Gi`."""
    wanted = opensearch.storage(stack.spec).size
    return wanted if parse_quantity(wanted) == parse_quantity(stored) else stored


def _ordinal(body: Json) -> int:
    return int(body["metadata"]["name"].rpartition("-")[2])


def _version(text: str) -> tuple[int, ...]:
    match = re.match(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else ()


def _is_downgrade(image: str, written: str) -> bool:
    """Someone's own image may be tagged with a build number or a date, which can look like a version."""
    path, _, last = image.partition("@")[0].rpartition("/")
    name, _, tag = last.partition(":")
    wanted, stored = _version(tag), _version(written)
    is_official = f"/{path}/{name}".endswith("/opensearchproject/opensearch")
    return () < wanted < stored and (is_official or wanted[0] == stored[0])


async def _refusal(stack: Stack, joined: dict[int, str], *, is_new: bool) -> Blocked | None:
    """Why the spec must not be run on the claims that exist."""
    replicas, image = stack.spec.opensearch.replicas, opensearch.image(stack.spec)
    if (needed := max(joined, default=0) + 1) > replicas:
        return Blocked(
            f"The retained claims hold a cluster of {needed} nodes, and fewer can lose its quorum and its "
            f"shards. Set spec.opensearch.replicas to {needed}."
        )
    if _is_downgrade(image, written := max(joined.values(), key=_version, default="")):
        return Blocked(
            f"{image} is older than OpenSearch {written}, which wrote the data, and cannot read it. "
            f"Set spec.opensearch.image to {written} or later."
        )
    for ordinal in range(replicas if is_new else 0):
        claim = await stack.kube.get(CLAIM, stack.names.claim(ordinal))
        if claim and not is_ours(stack, claim):
            labels = " ".join(f"{key}={value}" for key, value in stack.names.selector("opensearch").items())
            return Blocked(
                f"The claim {stack.names.claim(ordinal)} exists and is not this stack's. To hand it over, "
                f"label it {labels}; otherwise give the stack another name."
            )
    return None


async def _pods(stack: Stack, stateful_set: Json, members: dict[str, Json], settled: bool) -> Findings:
    replicas, status = stack.spec.opensearch.replicas, stateful_set.get("status", {})
    pods = sorted(
        await stack.kube.find("Pod", stack.names.selector("opensearch")), key=_ordinal, reverse=True
    )
    ready = [pod for pod in pods if is_ready(pod)]
    if status.get("observedGeneration") != stateful_set["metadata"]["generation"]:
        yield Waiting("OpenSearch", "OpenSearch is starting.")
        return
    revision = status["updateRevision"]
    outdated = [
        pod
        for pod in pods
        if pod["metadata"]["labels"]["controller-revision-hash"] != revision and not is_leaving(pod)
    ]
    # A pod that does not work can go at once; one that does, only while the others hold every shard.
    safe = replicas == 1 or (settled and len(ready) == len(members) == replicas)
    stuck = [pod for pod in ready if pod["metadata"]["uid"] in pods_to_restart(stack)]
    # Nodes with and without TLS cannot form a cluster.
    useless = [pod for pod in outdated if pod not in ready or _changes_security(stack, pod)]
    has_assigned_uid = stack.operator.is_openshift and openshift.gets_assigned_ids(
        stateful_set["spec"]["template"]
    )
    if due := useless or ([*outdated, *stuck][:1] if safe else []):
        for pod in due:
            restart = {"restart it": partial(stack.kube.delete, "Pod", pod)}
            subject = f"Pod {pod['metadata']['name']} ({pod['metadata']['uid'][:8]})"
            # A restart alone mends nothing. If the deploy that follows works, that counts as the repair.
            problem = "runs an earlier spec" if pod in outdated else "has failed to load PyTorch"
            yield Drift(subject, problem, restart, Cause.CHANGE)
    elif any(map(security.lacks_plugin, pods)):
        message = security.no_plugin(opensearch.image(stack.spec))
        # A user who may not open the image's files cannot see its plugins either.
        yield Blocked(
            f"{openshift.OFFICIAL_IMAGE} If that is not the cause: {message}" if has_assigned_uid else message
        )
    elif len(ready) < replicas or outdated:
        cause = await diagnose(stack, stateful_set, pods, replicas, "spec.opensearch")
        if cause and has_assigned_uid:
            cause = f"{cause} {openshift.OFFICIAL_IMAGE}"
        waits = (
            f"{len(ready)} of {replicas} pods are ready" if len(ready) < replicas else "shards are recovering"
        )
        yield Waiting("OpenSearch", cause or f"OpenSearch is starting: {waits}.", progress=len(outdated))


async def _marks(stack: Stack, node: Json) -> dict[str, str | None]:
    image = None
    if not security.has_plugin(node):
        pods = await stack.kube.find("Pod", stack.names.selector("opensearch"))
        own = (pod for pod in pods if pod["metadata"]["name"] == node["name"])
        # A service mesh may put its own container first.
        containers = (container for pod in own for container in pod["spec"]["containers"])
        image = next((one["image"] for one in containers if one["name"] == "opensearch"), None)
    return {JOINED: node["version"], NO_SECURITY_ANNOTATION: image}


async def _claim(stack: Stack, claim: Json, node: Json | None) -> Findings:
    name, size = claim["metadata"]["name"], opensearch.storage(stack.spec).size
    patch = partial(stack.kube.patch, CLAIM, name)
    marks = await _marks(stack, node) if node else {}
    if any((annotation(claim, key) or None) != value for key, value in marks.items()):
        mark = partial(patch, {"metadata": {"annotations": marks}})
        yield Drift(f"The mark on claim {name}", "is out of date", {"set it": mark}, Cause.ROUTINE)
    requested = claim["spec"]["resources"]["requests"]["storage"]
    if claim.get("status", {}).get("phase") == "Bound" and parse_quantity(requested) < parse_quantity(size):
        grow = partial(patch, {"spec": {"resources": {"requests": {"storage": size}}}})
        remedy = {f"grow it to {size}, which its storage class must allow": grow}
        growth = f"Claim {name} grows from {requested} to {size}, which cannot be undone."
        yield Drift(f"Claim {name}", f"has {requested}", remedy, Cause.CHANGE, consequence=growth)
