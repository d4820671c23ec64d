"""The managed OpenSearch's objects, claims and pods."""

import re
from dataclasses import replace
from functools import partial

from kubernetes.utils import parse_quantity

from hybridrag.runtime.config import Config
from hybridrag.spec import Spec
from hybridrag.values import Json
from hybridrag_operator.api.resource import GROUP, NO_SECURITY_ANNOTATION, annotation, is_leaving
from hybridrag_operator.findings import Blocked, Cause, Drift, Findings, Waiting
from hybridrag_operator.manifests import common, opensearch, openshift, security
from hybridrag_operator.workloads.kubernetes.objects import Objects
from hybridrag_operator.workloads.kubernetes.pods import diagnose, is_ready
from hybridrag_operator.workloads.platform import Node, OpenSearch

CLAIM = "PersistentVolumeClaim"
JOINED = f"{GROUP}/opensearch-version"
"""A claim has this once its node has been in the cluster. It names the newest version that wrote to it."""
FEWEST_WITH_A_SPARE = 3
"""A cluster of two stops without the one that votes."""


async def observe(objects: Objects, config: Config, cluster: OpenSearch) -> Findings:
    spec, names, replicas = config.spec, objects.names, config.spec.opensearch.replicas
    actual = await objects.kube.get("StatefulSet", names.of("opensearch"))
    found = await objects.kube.find(CLAIM, names.selector("opensearch"))
    claims = {_ordinal(claim): claim for claim in found if not is_leaving(claim)}
    joined = {ordinal: version for ordinal, claim in claims.items() if (version := annotation(claim, JOINED))}
    if refusal := await _refusal(objects, spec, joined, is_new=not actual):
        yield refusal
        return

    policy = opensearch.network_policy(config, objects.operator.namespace)
    size = opensearch.storage(spec).size
    if actual and objects.is_ours(actual):
        size = actual["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"]
    restart = "OpenSearch restarts; search is down meanwhile."
    if replicas >= FEWEST_WITH_A_SPARE:
        restart = "OpenSearch restarts one pod at a time."
    if actual and _changes_security(spec, actual["spec"]["template"]):
        change = "need https and a login" if spec.opensearch.is_secure else "use http, with no login"
        restart = (
            "All OpenSearch pods restart together; search is down meanwhile, and no data is lost. "
            f"From then on, its plain clients {change}."
        )
    # With an empty volume, pod 0 would found a second cluster beside the one on the other volumes.
    bootstrap = opensearch.bootstrap(config, allowed=not any(joined.keys() - {0}))
    differences = [
        await objects.difference(policy, wanted=spec.network.policy),
        await objects.difference(common.disruption_budget(config, "opensearch"), wanted=replicas > 1),
        *[await objects.difference(manifest) for manifest in (bootstrap, *opensearch.services(config))],
    ]
    stateful_set = opensearch.stateful_set(config, _same_size(size, spec))
    workload = await objects.difference(stateful_set, restart=restart, waits_for=cluster.waits_for)
    if isinstance(workload, Drift) and actual and (before := actual["spec"]["replicas"]) < replicas:
        growth = f"OpenSearch grows from {before} to {replicas} nodes, which cannot be undone."
        workload = replace(workload, consequence=f"{growth} {workload.consequence or ''}".strip())
    for difference in filter(None, [*differences, workload]):
        yield difference
    if actual and not workload:
        async for finding in _pods(objects, spec, actual, cluster):
            yield finding
    for ordinal, claim in claims.items():
        async for finding in _claim(objects, spec, claim, cluster.members.get(names.node(ordinal))):
            yield finding


def _changes_security(spec: Spec, pod: Json) -> bool:
    return security.is_on_in(pod) != spec.opensearch.is_secure


def _same_size(stored: str, spec: Spec) -> str:
    """Gives the spec's own spelling where it can, since Kubernetes rewrites `1024Mi` as `1Gi`."""
    wanted = opensearch.storage(spec).size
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


async def _refusal(objects: Objects, spec: Spec, joined: dict[int, str], *, is_new: bool) -> Blocked | None:
    """Why the spec must not be run on the claims that exist."""
    replicas, image = spec.opensearch.replicas, opensearch.image(spec)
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
        claim = await objects.kube.get(CLAIM, objects.names.claim(ordinal))
        if claim and not objects.is_ours(claim):
            labels = " ".join(f"{key}={value}" for key, value in objects.names.selector("opensearch").items())
            return Blocked(
                f"The claim {objects.names.claim(ordinal)} exists and is not this stack's. To hand it over, "
                f"label it {labels}; otherwise give the stack another name."
            )
    return None


async def _pods(objects: Objects, spec: Spec, stateful_set: Json, cluster: OpenSearch) -> Findings:
    replicas, status = spec.opensearch.replicas, stateful_set.get("status", {})
    pods = sorted(
        await objects.kube.find("Pod", objects.names.selector("opensearch")), key=_ordinal, reverse=True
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
    safe = replicas == 1 or (cluster.is_settled and len(ready) == len(cluster.members) == replicas)
    stuck = [pod for pod in ready if pod["metadata"]["uid"] in cluster.to_restart]
    # Nodes with and without TLS cannot form a cluster.
    useless = [pod for pod in outdated if pod not in ready or _changes_security(spec, pod)]
    has_assigned_uid = objects.operator.is_openshift and openshift.gets_assigned_ids(
        stateful_set["spec"]["template"]
    )
    if due := useless or ([*outdated, *stuck][:1] if safe else []):
        for pod in due:
            restart = {"restart it": partial(objects.kube.delete, "Pod", pod)}
            subject = f"Pod {pod['metadata']['name']} ({pod['metadata']['uid'][:8]})"
            # A restart alone mends nothing. If the deploy that follows works, that counts as the repair.
            problem = "runs an earlier spec" if pod in outdated else "has failed to load PyTorch"
            yield Drift(subject, problem, restart, Cause.CHANGE)
    elif any(map(security.lacks_plugin, pods)):
        message = security.no_plugin(opensearch.image(spec))
        # A user who may not open the image's files cannot see its plugins either.
        yield Blocked(
            f"{openshift.OFFICIAL_IMAGE} If that is not the cause: {message}" if has_assigned_uid else message
        )
    elif len(ready) < replicas or outdated:
        cause = await diagnose(objects.kube, stateful_set, pods, replicas, "spec.opensearch")
        if cause and has_assigned_uid:
            cause = f"{cause} {openshift.OFFICIAL_IMAGE}"
        waits = (
            f"{len(ready)} of {replicas} pods are ready" if len(ready) < replicas else "shards are recovering"
        )
        yield Waiting("OpenSearch", cause or f"OpenSearch is starting: {waits}.", progress=len(outdated))


async def _annotations(objects: Objects, claim: Json, node: Node) -> dict[str, str | None]:
    """What a claim should record of its node."""
    image = None
    if security.PLUGIN not in node.plugins:
        pods = await objects.kube.find("Pod", objects.names.selector("opensearch"))
        own = (pod for pod in pods if _ordinal(pod) == _ordinal(claim))
        # A service mesh may put its own container first.
        containers = (container for pod in own for container in pod["spec"]["containers"])
        image = next((one["image"] for one in containers if one["name"] == "opensearch"), None)
    return {JOINED: node.version, NO_SECURITY_ANNOTATION: image}


async def _claim(objects: Objects, spec: Spec, claim: Json, node: Node | None) -> Findings:
    name, size = claim["metadata"]["name"], opensearch.storage(spec).size
    patch = partial(objects.kube.patch, CLAIM, name)
    wanted = await _annotations(objects, claim, node) if node else {}
    if any((annotation(claim, key) or None) != value for key, value in wanted.items()):
        annotate = {"set it": partial(patch, {"metadata": {"annotations": wanted}})}
        yield Drift(f"The annotation of claim {name}", "is out of date", annotate, Cause.ROUTINE)
    requested = claim["spec"]["resources"]["requests"]["storage"]
    if claim.get("status", {}).get("phase") == "Bound" and parse_quantity(requested) < parse_quantity(size):
        grow = partial(patch, {"spec": {"resources": {"requests": {"storage": size}}}})
        remedy = {f"grow it to {size}, which its storage class must allow": grow}
        growth = f"Claim {name} grows from {requested} to {size}, which cannot be undone."
        yield Drift(f"Claim {name}", f"has {requested}", remedy, Cause.CHANGE, consequence=growth)
