"""Keeps a stack's Kubernetes objects as their manifests say."""

from functools import partial
from typing import NamedTuple

from hybridrag.values import Json, fingerprint
from hybridrag_operator.api.resource import (
    API_VERSION,
    FINGERPRINT_ANNOTATION,
    KIND,
    PODS_ANNOTATION,
    STACK_LABEL,
    Names,
    annotation,
    is_leaving,
)
from hybridrag_operator.findings import Cause, Drift, Finding, Needs, Waiting, foreign
from hybridrag_operator.manifests import openshift
from hybridrag_operator.workloads.kubernetes.client import MANAGER, Kube

HAND_EDITS = ("kubectl-edit", "kubectl-patch", "kubectl-set")


class Installation(NamedTuple):
    """The operator itself."""

    image: str = ""
    namespace: str = ""
    is_openshift: bool = False


class Objects:
    """The objects of the stack with this name and uid."""

    def __init__(self, kube: Kube, operator: Installation, name: str, uid: str = "") -> None:
        self.kube, self.operator, self.names, self.uid = kube, operator, Names(name), uid
        self.owner = [{"apiVersion": API_VERSION, "kind": KIND, "name": name, "uid": uid, "controller": True}]
        self._dry_runs: dict[str, tuple[object, bool]] = {}

    def owned(self, body: Json) -> Json:
        """The manifest as it is sent to this cluster."""
        if self.operator.is_openshift:
            body = openshift.without_ids(body)
        return body | {"metadata": body["metadata"] | {"ownerReferences": self.owner}}

    def is_ours(self, actual: Json) -> bool:
        metadata, stack = actual["metadata"], self.names.stack
        owners = [(reference["kind"], reference["name"]) for reference in metadata.get("ownerReferences", ())]
        return metadata.get("labels", {}).get(STACK_LABEL) == stack or (KIND, stack) in owners

    async def difference(
        self,
        manifest: Json,
        *,
        wanted: bool = True,
        restart: str | None = None,
        waits_for: str | None = None,
        watched: bool = True,
    ) -> Finding | None:
        """What stands between the object and its manifest, or between an unwanted object and its absence.

        `restart` says what it means for users when its pods change. It is not applied before the step
        `waits_for` has got further.
        """
        kind, name = manifest["kind"], manifest["metadata"]["name"]
        subject, actual = f"{kind} {name}", await self.kube.get(kind, name, watched=watched)
        if wanted:
            finding = await self._compare(subject, manifest, actual, restart)
            return (
                Needs(waits_for, finding.consequence) if waits_for and isinstance(finding, Drift) else finding
            )
        if actual and self.is_ours(actual) and not is_leaving(actual):
            remedy = {"delete it": partial(self.kube.delete, kind, actual)}
            return Drift(subject, "is no longer wanted", remedy, Cause.CHANGE)
        return None

    async def _compare(
        self, subject: str, manifest: Json, actual: Json | None, restart: str | None
    ) -> Finding | None:
        stamps = {
            FINGERPRINT_ANNOTATION: fingerprint(manifest),
            PODS_ANNOTATION: fingerprint(manifest.get("spec", {}).get("template")),
        }
        desired = self.owned(manifest)
        desired["metadata"]["annotations"] = stamps
        remedies = {"apply it": partial(_apply, self.kube, desired)}
        if not actual:
            return Drift(subject, "is missing", remedies)
        if not self.is_ours(actual):
            return foreign(subject)
        if is_leaving(actual):
            return Waiting(subject, f"{subject} is being deleted, and will be made again.")
        if stale := [name for name, stamp in stamps.items() if annotation(actual, name) != stamp]:
            consequence = restart if PODS_ANNOTATION in stale else None
            return Drift(subject, "differs from the spec", remedies, Cause.CHANGE, consequence=consequence)
        if _hand_edits(actual) or await self._would_change(subject, desired, actual):
            return Drift(subject, "was edited", remedies)
        return None

    async def _would_change(self, subject: str, desired: Json, actual: Json) -> bool:
        """Makes a dry run, once for each state. Only the API server knows its defaults and webhooks."""
        state = (annotation(desired, FINGERPRINT_ANNOTATION), _content(actual))
        if subject not in self._dry_runs or self._dry_runs[subject][0] != state:
            result = await self.kube.apply(desired, dry_run=True)
            if result["metadata"]["resourceVersion"] != actual["metadata"]["resourceVersion"]:
                return False  # It has changed since it was read, and the watch will bring another pass.
            self._dry_runs[subject] = state, _content(result) != _content(actual)
        return self._dry_runs[subject][1]


def _content(body: Json) -> str:
    metadata = body["metadata"]
    return fingerprint(
        body.get("spec"), body.get("data"), metadata.get("labels"), metadata.get("ownerReferences")
    )


def _hand_edits(actual: Json) -> list[Json]:
    entries = actual["metadata"].get("managedFields", ())
    return [entry for entry in entries if entry["manager"] in HAND_EDITS and "f:spec" in entry["fieldsV1"]]


async def _apply(kube: Kube, desired: Json) -> None:
    # An apply leaves alone what others have added. Taking over a hand edit's fields makes it remove them.
    current = await kube.apply(desired)
    for edit in _hand_edits(current):
        others = [
            e for e in current["metadata"]["managedFields"] if e["manager"] not in (MANAGER, edit["manager"])
        ]
        fields = [*others, edit | {"manager": MANAGER, "operation": "Apply"}]
        await kube.patch(
            desired["kind"], desired["metadata"]["name"], {"metadata": {"managedFields": fields}}
        )
        current = await kube.apply(desired)
