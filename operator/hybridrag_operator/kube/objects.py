"""Reading any Kubernetes object."""

from hybridrag.values import Json


def annotation(body: Json, name: str) -> str | None:
    value: str | None = body["metadata"].get("annotations", {}).get(name)
    return value


def is_leaving(body: Json) -> bool:
    return "deletionTimestamp" in body["metadata"]


def condition(body: Json, type: str) -> Json:
    return next((c for c in body.get("status", {}).get("conditions") or () if c["type"] == type), {})
