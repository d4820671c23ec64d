"""An API server in memory, as the operator's `Send`, with controllers for Deployments and Jobs."""

import asyncio
import base64
import itertools
import json
import re
import time

from hybridrag_operator.api.resource import KINDS
from hybridrag_operator.api.status import timestamp
from hybridrag_operator.workloads.kubernetes.client import KubeError

PATH = re.compile(r".*/namespaces/([^/]+)/([^/]+)(?:/([^/]+))?(/status)?")
KIND_OF = {plural: kind for kind, (_, plural) in KINDS.items()}
JOB_FAILURE_SECONDS = 3
"""The Job controller notices a failed pod this much later."""
POD_START_SECONDS = 0.5


def merge(base, patch):
    """A JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        result[key] = merge(result.get(key), value)
    return {key: value for key, value in result.items() if value is not None}


def _copy(body):
    return json.loads(json.dumps(body))


def _key(body):
    return body["kind"], body["metadata"]["namespace"], body["metadata"]["name"]


class Kubernetes:
    """`run_job(job)` plays a Job's pod, and says whether it succeeded."""

    def __init__(self, run_job):
        self.objects = {}
        self.watchers = []
        """Each is called with an object that has changed, and whether it is gone."""
        self.away = False
        self.rollouts = 0
        """How often a Deployment's pods have been started or replaced."""
        self._run_job, self._pods, self._serial = run_job, {}, itertools.count(1)

    def get(self, kind, namespace, name):
        return self.objects.get((kind, namespace, name))

    def all(self, kind, namespace=None):
        return [body for key, body in self.objects.items() if key[0] == kind and namespace in (None, key[1])]

    def put(self, body, *, dry_run=False):
        body, serial = _copy(body), next(self._serial)
        metadata = body["metadata"]
        metadata.setdefault("name", f"{metadata.get('generateName')}{serial}")
        for key, text in body.pop("stringData", {}).items():
            body.setdefault("data", {})[key] = base64.b64encode(text.encode()).decode()
        old = self.objects.get(_key(body))
        if old:
            metadata |= {key: old["metadata"][key] for key in ("uid", "creationTimestamp", "resourceVersion")}
            metadata["generation"] = old["metadata"]["generation"] + (body.get("spec") != old.get("spec"))
        else:
            metadata |= {"uid": f"uid-{serial}", "generation": 1, "creationTimestamp": timestamp(time.time())}
        if body != old and not dry_run:
            metadata["resourceVersion"] = str(serial)
            self.objects[_key(body)] = body
            self._notify(body, gone=False)
            if not old or metadata["generation"] != old["metadata"]["generation"]:
                self._control(body, old)
        return body

    def patch(self, body, changes):
        return self.put(merge(self.objects[_key(body)], changes))

    def delete(self, body):
        uid = self.objects.pop(_key(body))["metadata"]["uid"]
        if running := self._pods.pop(uid, None):
            running.cancel()
        self._notify(body, gone=True)
        for child in list(self.objects.values()):
            if any(owner["uid"] == uid for owner in child["metadata"].get("ownerReferences", ())):
                self.delete(child)

    async def close(self):
        for running in self._pods.values():
            running.cancel()
        await asyncio.gather(*self._pods.values(), return_exceptions=True)

    def _notify(self, body, *, gone):
        for watcher in self.watchers:
            watcher(_copy(body), gone)

    def _control(self, body, old):
        if play := {"Deployment": self._play_deployment, "Job": self._play_job}.get(body["kind"]):
            if earlier := self._pods.get(body["metadata"]["uid"]):
                earlier.cancel()
            self._pods[body["metadata"]["uid"]] = asyncio.create_task(play(body, old))

    async def _play_deployment(self, body, old):
        self.rollouts += not old or old["spec"]["template"] != body["spec"]["template"]
        await asyncio.sleep(POD_START_SECONDS)
        counts = dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas"), body["spec"]["replicas"])
        self.patch(body, {"status": counts | {"observedGeneration": body["metadata"]["generation"]}})

    async def _play_job(self, job, _):
        owner = [{"kind": "Job", "name": job["metadata"]["name"], "uid": job["metadata"]["uid"]}]
        metadata = {key: job["metadata"][key] for key in ("name", "namespace")} | {"ownerReferences": owner}
        pod = merge(job["spec"]["template"], {"kind": "Pod", "metadata": metadata})
        self.put(pod | {"status": {"phase": "Pending"}})
        await asyncio.sleep(POD_START_SECONDS)
        self.patch(pod, {"status": {"phase": "Running"}})
        succeeded = await self._run_job(job)
        container = {"ready": False, "state": {"terminated": {"exitCode": 0 if succeeded else 1}}}
        phase = "Succeeded" if succeeded else "Failed"
        self.patch(pod, {"status": {"phase": phase, "containerStatuses": [container]}})
        if not succeeded:
            await asyncio.sleep(JOB_FAILURE_SECONDS)
        ending = {"type": "Complete" if succeeded else "Failed", "status": "True"}
        self.patch(job, {"status": {"conditions": [ending]}})

    async def send(self, method, path, query, body, content_type):
        await asyncio.sleep(0.002)
        if self.away:
            raise KubeError("The Kubernetes API server does not answer (ClientConnectorError).")
        namespace, plural, name, _ = PATH.fullmatch(path).groups()
        return _copy(self._serve(method, KIND_OF[plural], namespace, name, query, body, content_type))

    def _serve(self, method, kind, namespace, name, query, body, content_type):
        if method == "POST":
            if self.get(kind, namespace, body["metadata"].get("name")):
                raise KubeError(f"Kubernetes refused: the {kind} already exists", 409)
            return self.put(merge(body, {"metadata": {"namespace": namespace}}))
        if not name:
            labels = {tuple(pair.split("=")) for pair in query.get("labelSelector", "").split(",")}
            found = self.all(kind, namespace)
            return {"items": [o for o in found if labels <= o["metadata"].get("labels", {}).items()]}
        old, dry_run = self.get(kind, namespace, name), "dryRun" in query
        if "apply-patch" in content_type:
            kept = {"status": old["status"]} if old and "status" in old else {}
            return self.put(body | kept, dry_run=dry_run)
        if not old:
            raise KubeError(f'Kubernetes refused: {kind} "{name}" not found', 404)
        if method == "DELETE":
            if body["preconditions"]["uid"] != old["metadata"]["uid"]:
                raise KubeError("Kubernetes refused: the precondition failed", 409)
            self.delete(old)
        elif "json-patch" in content_type:
            return self.put(old | {"status": body[-1]["value"]})
        elif method != "GET":
            return self.put(body if method == "PUT" else merge(old, body), dry_run=dry_run)
        return old
