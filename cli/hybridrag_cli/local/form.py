"""Turns a folder or a manifest into the stack that this machine can run."""

import base64
import os
import re
import shlex
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from hybridrag.errors import InvalidInput
from hybridrag.sources.registry import kind_of
from hybridrag.spec import API, Spec
from hybridrag.values import Json
from hybridrag_cli.inputs.stack_files import Manifest, check, read_resources, read_stacks
from hybridrag_operator.api.resource import API_VERSION, KIND, MAX_NAME
from hybridrag_operator.manifests.models import FOLDER as MODELS_FOLDER
from hybridrag_operator.workloads.secrets import references

KEPT = {
    "opensearch": {"shards"},
    "models": {"hub"},
    "mcp": {"auth", "access", "readOnly", "page"},
    "network": {"proxy", "noProxy", "caBundle"},
    "sync": set(),
    "dashboards": set(),
}
"""Of these parts of a spec, the fields that mean something without pods."""


@dataclass
class Form:
    """A stack, and what stands for its claims, ConfigMaps and Secrets."""

    target: Path
    """The folder or the manifest."""
    name: str
    declared: Json
    """The spec as the user gave it."""
    spec: Json = field(default_factory=dict)
    """The spec as it runs here."""
    notes: list[str] = field(default_factory=list)
    """How the two differ."""
    folders: dict[str, Path] = field(default_factory=dict)
    """The folder of each source that has one, by the source's name."""
    objects: dict[tuple[str, str], dict[str, bytes]] = field(default_factory=dict)
    """The files of each Secret and ConfigMap, by kind and name."""
    inputs: list[Path] = field(default_factory=list)
    """The files and folders that it was read from."""

    def for_cluster(self) -> str:
        """The manifest to apply, under the commands that move the documents."""
        here, name, spec = shlex.quote(str(self.target)), self.name, self.declared
        lines = [f"kubectl apply -f THIS-FILE && hybridrag status {name} --watch"]
        for index in (indexes := Spec.model_validate(spec).index_names):
            which = f" --index {index}" if len(indexes) > 1 else ""
            lines += [
                f"hybridrag export --stack {here}{which} --vectors --output {index}.jsonl.gz",
                f"hybridrag sync {index}.jsonl.gz --stack {name}{which}",
            ]
        text = (
            "# On a cluster that has the operator, these commands move the documents, and embed none again:\n"
        )
        text += "".join(f"#   {line}\n" for line in lines)
        if not self.target.is_dir():
            return text + self.target.read_text()
        text += (
            f"# A cluster cannot see the folder. To keep it up to date, add a source named {name}, or run:\n"
            f"#   hybridrag sync {here} --stack {name} --source {name} --prune\n"
        )
        shared = {key: value for key, value in spec.items() if key not in ("sources", "llm")}
        return text + yaml.safe_dump(_resource(name, shared), sort_keys=False)


def of_folder(folder: Path, source: Json, spec: Json) -> Form:
    """`source` has more fields for the folder's source, and `spec` for the stack."""
    if not os.access(folder, os.R_OK | os.X_OK):
        raise InvalidInput(f"{folder} cannot be read. Check its permissions.")
    plain = unicodedata.normalize("NFKD", folder.name).encode("ascii", "ignore").decode()
    name = re.sub("[^a-z0-9]+", "-", plain.lstrip(".").split(".")[0].lower()).strip("-")
    if not name[:1].isalpha() or name == API:
        name = f"documents-{name}"
    name = name[:MAX_NAME].strip("-")
    sources = [{"name": name, "volume": {"claimName": name}} | source]
    form = _localized(folder, check(_resource(name, spec | {"sources": sources})))
    form.folders[name] = folder
    return form


def as_declared(file: Path) -> Form:
    """A manifest's stack, without what stands for its claims, ConfigMaps and Secrets."""
    first, *others = read_stacks(file)
    if others:
        raise InvalidInput(f"{file} holds {len(others) + 1} stacks. Give each a file of its own.")
    return _localized(file, first)


def of_manifest(file: Path) -> Form:
    form, resources = as_declared(file), read_resources(file)
    form.inputs.append(file)
    in_file = {(one.get("kind"), (one.get("metadata") or {}).get("name")): one for one in resources}

    def beside(kind: str, name: str, content: str) -> Path:
        if (folder := file.parent / name).is_dir():
            return folder.resolve()
        other = "" if kind == "claim" else f", or add the {kind} to {file.name}"
        raise InvalidInput(
            f'{file.name} needs the {kind} "{name}". Here that is a folder beside the manifest: '
            f"make {folder} with {content}{other}."
        )

    for source in form.spec.get("sources", ()):
        if "configMap" in source and ("ConfigMap", name := source["configMap"]["name"]) not in in_file:
            form.folders[source["name"]] = beside("ConfigMap", name, "the files")
            source["volume"] = {"claimName": source.pop("configMap")["name"]}
        elif "volume" in source:
            form.folders[source["name"]] = beside("claim", source["volume"]["claimName"], "the files")
    embedding, claim = form.spec.get("embedding", {}), form.declared.get("models", {}).get("volume")
    if claim and embedding.get("model", "").startswith(f"{MODELS_FOLDER}/"):
        folder = beside("claim", claim["claimName"], "the models")
        embedding["model"] = f"{folder}{embedding['model'].removeprefix(MODELS_FOLDER)}"
        _require_valid(file, check(_resource(form.name, form.spec)))
    for kind, name in dict.fromkeys(_objects_of(Spec.model_validate(form.spec))):
        if body := in_file.get((kind, name)):
            form.objects[kind, name] = _files_in(body)
        else:
            files = [one for one in beside(kind, name, "a file for each key").iterdir() if one.is_file()]
            form.objects[kind, name] = {one.name: one.read_bytes() for one in files}
            form.inputs += [file.parent / name, *files]
    return form


def _resource(name: str, spec: Json) -> Json:
    return {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec}


def _require_valid(target: Path, manifest: Manifest) -> None:
    if manifest.problems:
        raise InvalidInput("\n  ".join([f"The stack of {target} is not valid.", *manifest.problems]))


def _localized(target: Path, manifest: Manifest) -> Form:
    _require_valid(target, manifest)
    form = Form(target, manifest.name, manifest.body["spec"])
    spec = form.spec = Spec.model_validate(form.declared).model_dump(mode="json", exclude_defaults=True)
    if "archive" in spec.get("embedding", {}):
        raise InvalidInput(
            "spec.embedding.archive needs OpenSearch's ML plugins, which a local stack lacks. "
            "Remove it, and name the model in spec.embedding.model."
        )
    if spec.get("opensearch", {}).pop("external", None):
        form.notes.append("spec.opensearch.external is left alone: a local stack has its own OpenSearch.")
    if spec.pop("backup", None):
        form.notes.append(
            "spec.backup is left alone: a local stack makes none. `hybridrag export` saves a copy."
        )
    if spec.get("mcp", {}).get("auth", {}).pop("jwt", None):
        form.notes.append("spec.mcp.auth.jwt has no effect here: you sign in with the stack's token.")
    for source in [source for source in spec.get("sources", ()) if "container" in source]:
        spec["sources"].remove(source)
        form.notes.append(
            f"The source {source['name']} is left out, since a container needs a cluster. "
            "Run its program yourself, and name the folder that it fills as a volume."
        )
    unused = ["spec.suspend"] if spec.pop("suspend", None) else []
    for part, kept in KEPT.items():
        given = spec.pop(part, {})
        unused += [f"spec.{part}.{name}" for name in given if name not in kept | {"volume"}]
        spec[part] = {name: value for name, value in given.items() if name in kept}
    if unused:
        form.notes.append(f"These are for a cluster, and have no effect here: {', '.join(unused)}.")
    if form.declared.get("inference") == "Pipelines":
        form.notes.append("spec.inference is Direct here, since the local OpenSearch has no ML plugins.")
    # The Unix socket guards OpenSearch in place of logins.
    spec["inference"], spec["opensearch"]["security"] = "Direct", {"enabled": False}
    for model in (spec.get("llm", {}), spec.get("embedding", {})):
        if "url" in model:
            model["url"] = re.sub(r"(?<=://)host\.docker\.internal\b", "127.0.0.1", model["url"])
    return form


def _objects_of(spec: Spec) -> Iterator[tuple[str, str]]:
    """The kind and name of each Secret and ConfigMap that the user must supply."""
    kinds = [kind_of(source) for source in spec.sources]
    keys = [*references(spec), spec.models.hub.token_secret, spec.mcp.auth.token_secret]
    yield from ((key.kind, key.name) for key in keys + [k for kind in kinds for k in kind.secrets] if key)
    yield from (("ConfigMap", source.config_map.name) for source in spec.sources if source.config_map)


def _files_in(body: Json) -> dict[str, bytes]:
    encoded, plain = ("data", "stringData") if body["kind"] == "Secret" else ("binaryData", "data")
    subject = f'The {body["kind"]} "{body["metadata"]["name"]}"'
    try:
        files = {key: base64.b64decode(value, validate=True) for key, value in body.get(encoded, {}).items()}
        files |= {key: value.encode() for key, value in body.get(plain, {}).items()}
    except (AttributeError, TypeError, ValueError):
        raise InvalidInput(f"{subject} takes text under {plain}, and base64 under {encoded}.") from None
    if bad := [key for key in files if not re.fullmatch(r"(?!\.\.?$)[-._a-zA-Z0-9]+", key)]:
        raise InvalidInput(f'{subject} has the key "{bad[0]}". Use letters, digits, "-", "_" and ".".')
    return files
