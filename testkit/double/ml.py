"""ML Commons. As in the real one, its groups, models, chunks, connectors and tasks are records in indexes."""

import asyncio
import itertools
import json
import re
import time

import httpx

from testkit.double import queries
from testkit.double.records import find
from testkit.double.routing import Refusal, illegal, route
from testkit.double.state import Index

API = "/_plugins/_ml"
INDEXES = {"models": "model", "model_groups": "model-group", "connectors": "connector", "tasks": "task"}
CHUNKS = 14
REGISTER_SECONDS, DEPLOY_SECONDS = 8, 4
LOADED = ("DEPLOYING", "DEPLOYED", "PARTIALLY_DEPLOYED")


def _now():
    return int(time.time() * 1000)


def _expand(template, parameters):
    """Placeholders within a parameter's value are expanded too."""
    return re.sub(r"\$\{parameters\.(\w+)}", lambda m: _expand(parameters[m[1]], parameters), template)


class Jvm:
    def __init__(self):
        self.started, self.has_pytorch = _now(), None


class MlCommons:
    def __init__(self, state, transport):
        self.state, self._transport = state, transport
        self.archives = {}
        """The SHA-256 of what each URL serves."""
        self.loaded = {}
        """By id: a local model's weights, or what a remote one read when it was deployed."""
        self.deploy_error, self.slow_key_attempts, self.drops_deploy_updates = None, 0, False
        self.undeploy_lag = self.refused_reads = self.seconds_per_text = 0
        self.running = {}
        """The tasks that the node is working on, by id."""
        self.hides_tasks, self.register_seconds = False, REGISTER_SECONDS
        self.can_get_pytorch = True
        self.jvms = {"node": Jvm()}
        """By the node's name, which is also its id."""
        self._ids = (f"id{number:018}" for number in itertools.count())
        self._keys, self._work = {}, set()

    def _records(self, kind):
        return self.state.indexes.setdefault(f".plugins-ml-{INDEXES[kind]}", Index()).records

    def _get(self, kind, id):
        if id not in self._records(kind):
            raise Refusal(404, "status_exception", f"Failed to find {INDEXES[kind]}")
        return self._records(kind)[id]

    def _add(self, kind, record):
        id = next(self._ids)
        self._records(kind)[id] = record | {"created_time": _now(), "last_updated_time": _now()}
        return id

    def _setting(self, name):
        return self.state.setting(f"plugins.ml_commons.{name}")

    def _enter(self, id, state):
        if id in self._records("models"):
            self._records("models")[id] |= {"model_state": state, "last_updated_time": _now()}

    def _check_breakers(self):
        if int(self._setting("jvm_heap_memory_threshold")) < 10:
            reason = "Memory Circuit Breaker is open, please check your resources!"
            raise Refusal(429, "circuit_breaking_exception", reason)
        if self._setting("disk_free_space_threshold").endswith("pb"):
            reason = "Disk Circuit Breaker is open, please check your resources!"
            raise Refusal(429, "circuit_breaking_exception", reason)

    def _task(self, type, function, work, **known):
        """`work` gives the model's id, or raises the task's error."""
        task = {"task_type": type, "function_name": function, "state": "CREATED", "create_time": _now()}
        id = self._add("tasks", task | known)
        self.running[id] = task | known

        async def run():
            try:
                model_id, is_lost = await work(), type == "DEPLOY_MODEL" and self.drops_deploy_updates
                self._records("tasks")[id] |= {
                    "model_id": model_id,
                    "state": "RUNNING" if is_lost else "COMPLETED",
                }
            except (Refusal, RuntimeError) as error:
                self._records("tasks")[id] |= {"error": str(error), "state": "FAILED"}
            self.running.pop(id, None)

        self._work.add(running := asyncio.create_task(run(), name=id))
        running.add_done_callback(self._work.discard)
        return {"task_id": id, "status": "CREATED"}

    def stop(self):
        """What was running stays in the state that it was in."""
        self.loaded.clear()
        self.running.clear()
        for running in self._work:
            running.cancel()

    def redeploy_all(self):
        for id, model in list(self._records("models").items()):
            if model.get("model_state") in LOADED:
                self.deploy(None, id)

    @route("GET POST", API + "/(models|model_groups|connectors|tasks)/_search")
    def search(self, request, kind):
        records = self._records(kind)
        if request.body.get("sort") == [{"create_time": "desc"}]:
            records = dict(reversed(records.items()))
        return find(records, request.body)

    @route("GET", API + "/profile/tasks")
    def profile(self, _):
        if self.hides_tasks:
            raise Refusal(403, "security_exception", "no permissions for the profile")
        return {"nodes": {"node": {"tasks": self.running}}} if self.running else {}

    @route("GET", API + "/(models|connectors|tasks)/{}")
    def get(self, _, kind, id):
        if self.refused_reads:
            self.refused_reads -= 1
            raise Refusal(429, "circuit_breaking_exception", "[parent] Data too large")
        return self._get(kind, id)

    @route("POST", API + "/model_groups/_register")
    def register_group(self, request):
        for id, group in self._records("model_groups").items():
            if group["name"] == request.body["name"]:
                raise illegal(f"The name you provided is already being used by a model group with ID: {id}.")
        return {"model_group_id": self._add("model_groups", request.body), "status": "CREATED"}

    @route("DELETE", API + "/model_groups/{}")
    def delete_group(self, _, id):
        self._get("model_groups", id)
        if any(model.get("model_group_id") == id for model in self._records("models").values()):
            reason = "Cannot delete the model group when it has associated model versions"
            raise Refusal(409, "status_exception", reason)
        return {"result": "deleted"} | self._records("model_groups").pop(id)

    @route("POST", API + "/models/_register")
    def register(self, request):
        body = request.body
        self._get("model_groups", body["model_group_id"])
        model = {name: body[name] for name in ("name", "model_group_id")}
        if connector_id := body.get("connector_id"):
            self._get("connectors", connector_id)
            id = self._add("models", model | {"connector_id": connector_id, "model_state": "REGISTERED"})
            return self._task("REGISTER_MODEL", "REMOTE", lambda: asyncio.sleep(0, id)) | {"model_id": id}
        if "url" in body and self._setting("allow_registering_model_via_url") != "true":
            raise illegal("To upload custom model user needs to enable allow_registering_model_via_url")
        if "url" in body and "model_config" not in body:
            raise illegal("model config is null")
        if self._setting("only_run_on_ml_node") == "true":
            raise illegal("No eligible node found to execute this request.")
        return self._task("REGISTER_MODEL", "TEXT_EMBEDDING", lambda: self._download(model, body))

    async def _download(self, model, body):
        self._check_breakers()
        await asyncio.sleep(0.1)
        weights = body.get("model_content_hash_value", body["name"])
        id = self._add("models", model | {"model_state": "REGISTERING", "model_content_hash_value": weights})
        self.running[asyncio.current_task().get_name()]["model_id"] = id
        await asyncio.sleep(self.register_seconds)
        if "url" in body and self.archives.get(body["url"]) != weights:
            self._records("models").pop(id, None)
            raise RuntimeError("model content changed" if body["url"] in self.archives else body["url"])
        for number in range(CHUNKS):
            chunk = {"name": model["name"], "model_id": id, "chunk_number": number}
            self._records("models")[f"{id}_{number}"] = chunk
        self._get("models", id)["total_chunks"] = CHUNKS
        self._enter(id, "REGISTERED")
        return id

    @route("POST", API + "/models/{}/_deploy")
    def deploy(self, _, id):
        model = self._get("models", id)
        if "connector_id" in model:
            self._load_remote(id)
            return self._task("DEPLOY_MODEL", "REMOTE", lambda: asyncio.sleep(0, id), model_id=id)
        self._enter(id, "DEPLOYING")
        return self._task("DEPLOY_MODEL", "TEXT_EMBEDDING", lambda: self._load(id, model), model_id=id)

    def _load_pytorch(self, jvm):
        """Tried once in the life of a JVM. Gives the error, if there is one."""
        if jvm.has_pytorch is False:
            cause = "ai.djl.engine.EngineException: Failed to save pytorch index file"
            return f'Exception {cause} [in thread "opensearch[node][opensearch_ml_deploy][T#4]"]'
        jvm.has_pytorch = jvm.has_pytorch or self.can_get_pytorch
        return None if jvm.has_pytorch else "Connection refused"

    async def _load(self, id, model):
        try:
            self._check_breakers()
            if id not in self.loaded:
                await asyncio.sleep(DEPLOY_SECONDS)
                whole = all(f"{id}_{number}" in self._records("models") for number in range(CHUNKS))
                if self.deploy_error or not whole:
                    raise RuntimeError(self.deploy_error or "Failed to deploy model")
            errors = {name: error for name, jvm in self.jvms.items() if (error := self._load_pytorch(jvm))}
        except (Refusal, RuntimeError) as error:
            errors = dict.fromkeys(self.jvms, str(error))
        if len(errors) == len(self.jvms):
            self._enter(id, "DEPLOY_FAILED")
        else:
            self.loaded[id] = model["model_content_hash_value"]
            self._enter(id, "PARTIALLY_DEPLOYED" if errors else "DEPLOYED")
        if errors:
            raise RuntimeError(json.dumps(errors))
        return id

    def _load_remote(self, id):
        connector_id = self._get("models", id)["connector_id"]
        private = self._setting("connector.private_ip_enabled") == "true"
        self.loaded.setdefault(id, (self._get("connectors", connector_id), self._keys[connector_id], private))
        self._enter(id, "DEPLOYED")

    @route("POST", API + "/models/{}/_undeploy")
    def undeploy(self, _, id):
        self.loaded.pop(id, None)
        if self.undeploy_lag:
            asyncio.get_running_loop().call_later(self.undeploy_lag, self._enter, id, "UNDEPLOYED")
        else:
            self._enter(id, "UNDEPLOYED")
        return {"node": {"stats": {id: "undeployed"}}}

    @route("DELETE", API + "/models/{}")
    def delete_model(self, _, id):
        if self._get("models", id)["model_state"] in LOADED:
            reason = "Model cannot be deleted in deploying or deployed state. Try undeploy model first"
            raise Refusal(400, "status_exception", reason)
        for record in [id, *(f"{id}_{number}" for number in range(CHUNKS))]:
            self._records("models").pop(record, None)
        return {"result": "deleted"}

    def embed(self, id, text):
        self._check_breakers()
        if id not in self.loaded:
            raise illegal("Model not ready yet. Please deploy the model first.")
        return queries.embed(self.loaded[id], text)

    @route("POST", API + "/_predict/text_embedding/{}")
    async def predict_vector(self, request, id):
        if self.seconds_per_text:
            await asyncio.sleep(self.seconds_per_text * len(request.body["text_docs"]))
        vectors = [self.embed(id, text) for text in request.body["text_docs"]]
        return {"inference_results": [{"output": [{"data": vector}]} for vector in vectors]}

    def _check_trust(self, connector):
        url = connector["actions"][0]["url"]
        if not any(re.fullmatch(p, url) for p in self._setting("trusted_connector_endpoints_regex")):
            raise illegal("Connector URL is not matching the trusted connector endpoint regex")

    @route("POST", API + "/connectors/_create")
    def create_connector(self, request):
        connector = dict(request.body)
        if not (credential := connector.pop("credential", None)):
            raise illegal("Connector credential is null or empty list")
        self._check_trust(connector)
        if self.slow_key_attempts:
            self.slow_key_attempts -= 1
            raise Refusal(500, "m_l_exception", "Fetching master key timed out.")
        id = self._add("connectors", connector)
        self._keys[id] = credential["key"]
        return {"connector_id": id}

    def _users(self, connector_id):
        return [id for id, m in self._records("models").items() if m.get("connector_id") == connector_id]

    @route("PUT", API + "/connectors/{}")
    def update_connector(self, request, id):
        if users := self.loaded.keys() & self._users(id):
            reason = f"{len(users)} models are still using this connector, please undeploy the models first"
            raise Refusal(400, "status_exception", reason)
        changes = dict(request.body)
        self._keys[id] = changes.pop("credential", {"key": self._keys[id]})["key"]
        self._records("connectors")[id] = (
            self._get("connectors", id) | changes | {"last_updated_time": _now()}
        )
        return {"result": "updated"}

    @route("DELETE", API + "/connectors/{}")
    def delete_connector(self, _, id):
        self._get("connectors", id)
        if users := self._users(id):
            raise Refusal(409, "status_exception", f"{len(users)} models are still using this connector")
        del self._records("connectors")[id]
        return {"result": "deleted"}

    @route("POST", API + "/models/{}/_predict")
    async def predict_remotely(self, request, id):
        if id not in self.loaded:
            self._load_remote(id)
        connector, key, private = self.loaded[id]
        [action] = connector["actions"]
        self._check_trust(connector)
        if not private:
            raise illegal("Remote inference host name has private ip address: 127.0.0.1")
        parameters = connector["parameters"] | request.body["parameters"]
        content = _expand(action["request_body"], parameters)
        headers = {name: value.replace("${credential.key}", key) for name, value in action["headers"].items()}
        timeout = connector["client_config"]["read_timeout"]
        try:
            async with httpx.AsyncClient(transport=self._transport, verify=False) as http:
                reply = await http.post(action["url"], content=content, headers=headers, timeout=timeout)
        except httpx.TransportError as error:
            cause = "Read timed out" if isinstance(error, httpx.TimeoutException) else "Connection refused"
            raise Refusal(
                500, "status_exception", f"Error communicating with remote model: {cause}"
            ) from None
        if not reply.is_success:
            raise Refusal(reply.status_code, "status_exception", f"Error from remote service: {reply.text}")
        return {"inference_results": [{"output": [{"name": "response", "dataAsMap": reply.json()}]}]}
