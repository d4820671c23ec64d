"""Reads the HybridRagStacks in a YAML file, and checks them as the API server would."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml
from pydantic import ValidationError

from hybridrag.errors import InvalidInput
from hybridrag.spec import API, Access, Model, Spec
from hybridrag.spec.base import DURATION, QUANTITY, URL
from hybridrag_operator.api.resource import GROUP, KIND, MAX_NAME, NAME_PATTERN, NAME_RULE

WORDING = {
    "extra_forbidden": "unknown field",
    "missing": "required",
    URL: "should start with http:// or https://, and hold no login",
    DURATION: "should be a duration such as 90s, 10m or 24h",
    QUANTITY: "should be a quantity such as 500m or 4Gi",
}
"""Replacements for pydantic's messages, by the kind of error or by the pattern that was not matched."""


class _Resource(Model):
    api_version: Literal["hybridrag.dev/v1alpha1"]
    kind: Literal["HybridRagStack"]
    metadata: dict[str, Any]
    spec: Spec
    status: dict[str, Any] = {}


class Manifest(NamedTuple):
    """One stack in a file, and what is wrong with it."""

    name: str
    body: dict[str, Any]
    problems: list[str]

    @property
    def warnings(self) -> list[str]:
        return [] if self.problems else list(_warnings(Spec.model_validate(self.body["spec"])))

    def in_namespace(self, chosen: str | None, default: str) -> dict[str, Any]:
        """Returns the body with its namespace set, as kubectl would set it."""
        namespace = self.body["metadata"].get("namespace", chosen or default)
        if chosen not in (None, namespace):
            raise InvalidInput(f"The file puts {self.name} in the namespace {namespace}, not in {chosen}.")
        return self.body | {"metadata": self.body["metadata"] | {"namespace": namespace}}


def read_stacks(file: Path) -> list[Manifest]:
    """Reads a file's stacks, and ignores resources of other kinds. `-` is the standard input."""
    stacks = [
        check(body)
        for body in read_resources(file)
        if body.get("kind") == KIND or str(body.get("apiVersion")).startswith(f"{GROUP}/")
    ]
    if not stacks:
        raise InvalidInput(f"{file} holds no {KIND}.")
    return stacks


def read_resources(file: Path) -> list[dict[str, Any]]:
    try:
        documents = list(yaml.safe_load_all(sys.stdin.buffer if str(file) == "-" else file.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"{file} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InvalidInput(f"{file} is not valid YAML: {error}") from None
    return [_as_stored(body) for body in _resources(documents)]


def _resources(documents: list[Any]) -> Iterator[dict[str, Any]]:
    for body in (document for document in documents if isinstance(document, dict)):
        if body.get("kind") == "List":
            yield from _resources(body.get("items") or [])
        else:
            yield body


def _as_stored(value: Any) -> Any:
    """Returns a YAML value as Kubernetes would store it: without null fields, and with dates as text."""
    if isinstance(value, dict):
        return {str(key): _as_stored(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_stored(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def check(body: dict[str, Any]) -> Manifest:
    metadata = body.get("metadata")
    name = metadata.get("name", "") if isinstance(metadata, dict) else ""
    problems = []
    if not (isinstance(name, str) and len(name) <= MAX_NAME and re.fullmatch(NAME_PATTERN, name)):
        problems.append(f"metadata.name: {NAME_RULE}")
    try:
        _Resource.model_validate_json(json.dumps(body), strict=True, by_alias=True, by_name=False)
    except ValidationError as error:
        for found in error.errors():
            path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in found["loc"])
            kind = found.get("ctx", {}).get("pattern", found["type"])
            problems.append(f"{path[1:]}: {WORDING.get(kind, found['msg'].removeprefix('Value error, '))}")
    return Manifest(str(name), body, problems)


def _warnings(spec: Spec) -> Iterator[str]:
    """Yields the settings that are valid but probably mistakes."""
    opensearch, mcp = spec.opensearch, spec.mcp
    if not opensearch.external and not opensearch.is_secure:
        yield (
            "spec.opensearch.security is off, so whoever reaches OpenSearch can read and change every "
            "document. Remove enabled: false."
        )
    if spec.backup and spec.backup.volume:
        yield (
            "spec.backup.volume is a claim, so the backups are deleted with the namespace, and lost with the "
            "cluster. To survive that, use spec.backup.bucket."
        )
    if mcp.auth.jwt and not mcp.public_url:
        yield "spec.mcp.publicUrl is not set, so only a client inside the cluster can sign its user in."
    for entry in mcp.access or ():
        if mcp.auth.jwt and not entry.groups:
            yield f"spec.mcp.access: {entry.name} has no groups, so it applies to no JWT."
        if entry.groups and not mcp.auth.jwt:
            yield f"spec.mcp.access: the groups of {entry.name} have no effect without spec.mcp.auth.jwt."
        if entry.admin and (entry.indexes or entry.sources is not None):
            yield f"spec.mcp.access: {entry.name} is an admin, so its indexes and sources limit nothing."
        if entry.write and mcp.read_only:
            yield f"spec.mcp.access: {entry.name} cannot write while spec.mcp.readOnly is set."
        if not entry.admin and entry.sources is None and entry.indexes is None:
            yield f"spec.mcp.access: {entry.name} has no sources or indexes, so it reads all that is shared."
        for source in sorted(set(entry.sources or ()) - _known_sources(spec, entry)):
            yield (
                f'spec.mcp.access: {entry.name} names the source "{source}", which the spec puts in none of '
                "its indexes. That is right only if `hybridrag sync` or another client writes it."
            )


def _known_sources(spec: Spec, entry: Access) -> set[str]:
    indexes = entry.indexes or spec.index_names
    declared = {source.name for source in spec.sources if spec.index_of(source) in indexes}
    return declared | {API} | {other.own_source for other in spec.mcp.access or ()}
