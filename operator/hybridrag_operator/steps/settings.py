"""Settings: ML Commons allows what this stack needs. Other stacks' entries are kept."""

import asyncio
import re
import socket
from functools import partial
from ipaddress import ip_address
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from hybridrag.engines.pipelines.ml_commons import is_from_catalogue
from hybridrag.models.addresses import address
from hybridrag.runtime.network import INSIDE
from hybridrag.spec import Spec
from hybridrag.values import Json
from hybridrag_operator.engines.pipelines.connector import connector_llm
from hybridrag_operator.findings import Blocked, Drift, Findings
from hybridrag_operator.observation.facts import Cluster, MlAllowed
from hybridrag_operator.observation.settings import cluster_settings, write_settings
from hybridrag_operator.observation.stack import Stack

PLUGINS = {"opensearch-ml", "opensearch-neural-search"}
ML = "plugins.ml_commons."
TRUSTED = f"{ML}trusted_connector_endpoints_regex"
PRIVATE_IP = f"{ML}connector.private_ip_enabled"
# From 3.7. It restricts nothing while it is empty, and older versions refuse the name.
TRUSTED_PRIVATE = f"{ML}trusted_connector_private_endpoints_regex"
MANAGED_DEFAULTS = {
    # This breaker counts garbage, and so opens on a healthy heap. OpenSearch's own breaker remains.
    f"{ML}jvm_heap_memory_threshold": "100",
    # The default of 5gb is half of the default volume.
    f"{ML}disk_free_space_threshold": "256mb",
}
LOOKUP_TIMEOUT = 4

# Lists are read, extended and written back, so stacks that share a cluster take turns.
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def needed(spec: Spec, current: Json, has_ml_nodes: bool, *, private_llm: bool = True) -> Json:
    """The settings to write, given those in force."""
    flags = {}
    if not has_ml_nodes:
        flags[f"{ML}only_run_on_ml_node"] = "false"
    if not is_from_catalogue(spec.embedding, spec):
        flags[f"{ML}allow_registering_model_via_url"] = "true"
    if (llm := connector_llm(spec)) and private_llm:
        flags[PRIVATE_IP] = "true"
    changes: Json = {name: value for name, value in flags.items() if current.get(name) != value}
    if not spec.opensearch.external:
        chosen = current.keys() | (spec.opensearch.settings or {}).keys()
        changes |= {name: value for name, value in MANAGED_DEFAULTS.items() if name not in chosen}
    if llm:
        pattern = f"^{re.escape(address(llm.url, '/chat/completions'))}$"
        for name in [TRUSTED, TRUSTED_PRIVATE] if current.get(TRUSTED_PRIVATE) else [TRUSTED]:
            if pattern not in _as_list(current.get(name)):
                changes[name] = [*_as_list(current.get(name)), pattern]
    return changes


def _as_list(value: str | list[str] | None) -> list[str]:
    return value.split(",") if isinstance(value, str) else value or []


async def _is_private(url: str) -> bool:
    """ML Commons goes by the addresses that the name resolves to."""
    host = urlsplit(url).hostname or ""
    try:
        async with asyncio.timeout(LOOKUP_TIMEOUT):
            found = await asyncio.to_thread(socket.getaddrinfo, host, None)
    except (OSError, UnicodeError):
        # A Service may not exist yet, or resolve only in the stack's namespace.
        return "." not in host or f".{host}".endswith(tuple(f".{domain}" for domain in INSIDE))
    return any(ip_address(address[0]).is_private for *_, address in found)


async def _changes(stack: Stack, cluster: Cluster, current: Json) -> Json:
    # Hosted OpenSearch services refuse to allow private addresses, so that is asked only where it is needed.
    llm = connector_llm(stack.spec)
    private = llm is not None and current.get(PRIVATE_IP) != "true" and await _is_private(llm.url)
    return needed(stack.spec, current, cluster.has_ml_nodes, private_llm=private)


async def observe(stack: Stack) -> Findings:
    cluster = stack.facts.need(Cluster)
    if missing := PLUGINS - cluster.plugins:
        yield Blocked(
            f"OpenSearch lacks the plugins {' and '.join(sorted(missing))}, which Pipelines needs. "
            "Use the official image, or set spec.inference to Direct."
        )
        return
    if changes := await _changes(stack, cluster, await cluster_settings(stack)):
        # The connector's model may have been deployed under the wrong settings, and it keeps them.
        stack.memory.llm_proof = None
        names = ", ".join(name.removeprefix(ML) for name in changes)
        yield Drift(
            "ML Commons", f"needs other values of {names}", {"set them": partial(_write, stack, cluster)}
        )
    else:
        stack.facts.publish(MlAllowed())


async def _write(stack: Stack, cluster: Cluster) -> None:
    async with _turns.setdefault(stack.config.opensearch_url, asyncio.Lock()):
        stored = await stack.opensearch.cluster.get_settings(flat_settings=True, include_defaults=True)
        # Setting the list replaces its default, which others may rely on.
        lists = {
            name: value for name, value in stored["defaults"].items() if name in (TRUSTED, TRUSTED_PRIVATE)
        }
        if changes := await _changes(stack, cluster, lists | stored["persistent"] | stored["transient"]):
            await write_settings(stack, changes)
