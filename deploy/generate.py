"""`python -m deploy.generate` rewrites every file that is a copy of something else.

The Helm chart is the source of the kustomize base and of `hybridrag manifests`.
"""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import yaml

from deploy import reference
from hybridrag_operator import install
from hybridrag_operator.manifests.roles import role
from testkit.cache import ROOT, program

CHART = ROOT / "deploy/helm/hybridrag"
BASE = ROOT / "deploy/kustomize/base"
HEALTH = ROOT / "deploy/argocd/resource_customizations/hybridrag.dev/HybridRagStack"
EXAMPLES = ROOT / "examples"
EXAMPLE_PREFIX = "team-search"


class Blocks(yaml.SafeDumper):
    """Writes text of several lines as it stands."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def dump(*objects: install.Object) -> str:
    return yaml.dump_all(objects, Dumper=Blocks, sort_keys=False, allow_unicode=True)


def rendered_chart() -> list[install.Object]:
    values = f"image.repository={install.IMAGE},image.tag=latest,crd.install=false"
    command = [program("helm"), "template", CHART, "--namespace", install.NAMESPACE, "--set", values]
    return [item for item in yaml.safe_load_all(subprocess.check_output(command)) if item]


def demo() -> str:
    articles = {path.name: path.read_text("utf-8") for path in sorted(EXAMPLES.glob("articles/*.md"))}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "articles"}, "data": articles}
    return dump(config_map, yaml.safe_load((EXAMPLES / "minimal.yaml").read_bytes()))


def role_file(engine: str) -> Path:
    return ROOT / f"deploy/opensearch/role-{engine.lower()}.json"


def generated() -> Iterator[tuple[Path, str]]:
    def file(path: Path, source: str, text: str) -> tuple[Path, str]:
        return path, f"# Written by `python -m deploy.generate` from {source}.\n{text}"

    operator = install.as_yaml(rendered_chart())
    yield file(ROOT / "operator/hybridrag_operator/install/operator.yaml", "the Helm chart", operator)
    yield file(BASE / "operator.yaml", "the Helm chart", operator)
    namespace = dump(install.restricted_namespace(install.NAMESPACE))
    yield file(BASE / "namespace.yaml", "hybridrag_operator.install", namespace)
    yield file(EXAMPLES / "demo.yaml", "articles/ and minimal.yaml", demo())
    health = {
        "resource.customizations.health.hybridrag.dev_HybridRagStack": (HEALTH / "health.lua").read_text()
    }
    patch = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": health}
    yield file(ROOT / "deploy/argocd/argocd-cm.patch.yaml", "health.lua", dump(patch))
    for engine in ("Direct", "Pipelines"):
        yield role_file(engine), json.dumps(role("operator", EXAMPLE_PREFIX, engine), indent=2) + "\n"
    note = "<!-- Written by `python -m deploy.generate` from the spec types. -->\n"
    yield ROOT / "docs/resource.md", note + reference.page()
    definition = install.as_yaml([install.definition()])
    yield file(CHART / "files/crd.yaml", "the spec types", definition)
    yield file(ROOT / "crds/hybridragstacks.yaml", "the spec types", definition)
    yield file(BASE / "crd.yaml", "the spec types", definition)


if __name__ == "__main__":
    for path, text in generated():
        path.write_text(text, "utf-8")
