"""The tables of the resource's reference page, generated from the CRD's schema."""

import json
from collections.abc import Iterator

from hybridrag.spec import Spec, Workload
from hybridrag.values import Json
from hybridrag_operator.api.crd import schema_of
from hybridrag_operator.api.resource import NAME_RULE
from hybridrag_operator.api.status import Status

SHARED = schema_of(Workload)["properties"]


def _kind(schema: Json) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {_kind(schema['items'])}"
    if "minimum" in schema:
        return f"{schema['minimum']:,} to {schema['maximum']:,}"
    return "map" if "additionalProperties" in schema else str(schema.get("type", "quantity"))


def _rows(schema: Json, path: str, left_out: Json) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        if left_out.get(name) == field:
            continue
        default = "required" if name in schema.get("required", ()) else ""
        if field.get("default") not in (None, "", [], {}) and "properties" not in field:
            default = f"`{json.dumps(field['default']).strip(chr(34))}`"
        yield f"| `{path}{name}` | {_kind(field)} | {default} | {field['description']} |"
        yield from _rows(field.get("items", field), f"{path}{name}{'[]' * ('items' in field)}.", left_out)


def _rules(schema: Json, path: str) -> Iterator[str]:
    for rule in schema.get("x-kubernetes-validations", ()):
        yield f"- `{path}`: {rule['message']}."
    for name, field in schema.get("properties", {}).items():
        yield from _rules(field.get("items", field), f"{path}.{name}")


def _table(schema: Json, left_out: Json) -> str:
    return "\n".join(
        ["| Field | Type | Default | Meaning |", "|---|---|---|---|", *_rows(schema, "", left_out)]
    )


def page() -> str:
    spec = schema_of(Spec)
    sections = [
        "# The HybridRagStack resource",
        "`apiVersion: hybridrag.dev/v1alpha1`, short name `hrs`. [examples/](../examples) has whole "
        "manifests, and `kubectl explain hrs.spec` says the same. Durations look like `90s` or `1h30m`.",
        "## Spec",
        _table(spec, SHARED),
        "### Pod settings",
        "`opensearch`, `mcp`, `sync` and `dashboards` also take these.",
        _table({"properties": SHARED}, {}),
        "### What the API server refuses",
        "\n".join([f"- `metadata.name`: {NAME_RULE}.", *_rules(spec, "spec")]),
        "## Status",
        _table(schema_of(Status), {}),
    ]
    return "\n\n".join(sections) + "\n"
