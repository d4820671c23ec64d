"""PyTorch inside OpenSearch. A JVM that has once failed to load it never tries again."""

import re
import time
from datetime import datetime

from opensearchpy import TransportError

from hybridrag.engines.pipelines.ml_commons import MlModel
from hybridrag.failures import Failure, classify
from hybridrag_operator.engines.pipelines.stored import ml_commons
from hybridrag_operator.findings import Blocked, Finding, Waiting
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack

# Java's words for a class whose initialisation failed earlier. The first failure gives only its own cause.
GAVE_UP = re.compile(
    r"Could not initialize class ai\.djl|Exception .*(djl|torch).* \[in thread", re.IGNORECASE
)
CURE = "Give OpenSearch a route out, or an image that holds the libraries"
FIRST_RESTART, SLOWEST_RESTART, PATIENCE_FACTOR = 300, 86_400, 5
RESTARTS: Topic[set[str]] = Topic("restarts")


def pods_to_restart(stack: Stack) -> set[str]:
    """The uids of the pods that have given up. The step OpenSearch restarts them when that is safe."""
    return stack.memory.recall(RESTARTS, None) or set()


async def needs_restart(stack: Stack, model: MlModel) -> Finding | None:
    """A finding for as long as another deploy would fail as the last one did."""
    if not (nodes := await _nodes_that_gave_up(stack, model)):
        return None
    names = ", ".join(sorted(nodes))
    problem = f"OpenSearch cannot load PyTorch on {names}, and does not try again until it restarts."
    if stack.spec.opensearch.external:
        return Blocked(f"{problem} It downloads PyTorch at the first deploy. {CURE}, and then restart it.")
    server = await stack.platform.server("opensearch")
    due = [name for name, started in nodes.items() if time.time() >= _restart_time(stack, started)]
    uids = {uid for name, uid in server.instances.items() if name in due} if server else set()
    stack.memory.keep(RESTARTS, None, pods_to_restart(stack) | uids)
    return Waiting(
        "PyTorch",
        f"{problem} It downloads PyTorch at the first deploy. {CURE}. The operator restarts it when that is "
        "safe, and less often each time. To try at once, delete the pod.",
    )


def _restart_time(stack: Stack, started: float) -> float:
    """The later in the fault a node started, the longer it runs. A new operator loses no count this way."""
    ready = stack.last_status.condition("Ready")
    began = time.time()
    if ready and ready.status != "True":
        began = datetime.fromisoformat(ready.last_transition_time).timestamp()
    return started + min(max(FIRST_RESTART, PATIENCE_FACTOR * (started - began)), SLOWEST_RESTART)


async def _nodes_that_gave_up(stack: Stack, model: MlModel) -> dict[str, float]:
    """When each such node started, by name. It is empty once one has restarted, as a deploy may work."""
    deploy = await ml_commons(stack).last_deploy(model.id)
    if not deploy or not (failed := {id for id, error in deploy.errors.items() if GAVE_UP.search(error)}):
        return {}
    try:
        fields = "nodes.*.name,nodes.*.jvm.start_time_in_millis"
        info = await stack.opensearch.nodes.info(metric="jvm", filter_path=fields)
    except TransportError as error:
        if classify(error) is not Failure.PERMANENT:
            raise
        return {}
    # A hosted service may not tell when its nodes started. Then only a deploy shows a restart.
    nodes = {
        node["name"]: node["jvm"]["start_time_in_millis"] / 1000
        for id, node in info["nodes"].items()
        if id in failed and "jvm" in node
    }
    return nodes if all(started < deploy.started for started in nodes.values()) else {}
