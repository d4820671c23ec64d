import os
import tomllib

import pytest
import yaml

from deploy.generate import BASE, CHART, generated
from hybridrag.errors import HybridRagError
from testkit.cache import ROOT
from tests.deploy.tools import IMAGE, REFERENCE, by_identity, chart, manifests, objects, one, run


def test_generated_files_are_current():
    stale = [str(path.relative_to(ROOT)) for path, text in generated() if path.read_text("utf-8") != text]
    assert not stale, "Run `python -m deploy.generate`."


def test_chart_has_the_version_of_the_package():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    metadata = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert metadata["version"] == metadata["appVersion"] == version


@pytest.mark.parametrize(
    ("namespace", "watched"), [("hybridrag-system", []), ("ops", ["ops", "team-a"]), ("123", ["true", "no"])]
)
def test_command_prints_what_the_chart_renders(namespace, watched):
    printed = objects(manifests("--namespace", namespace, *(f"--watch={name}" for name in watched)))
    assert [item["kind"] for item in printed[:2]] == ["CustomResourceDefinition", "Namespace"]
    assert printed.pop(1)["metadata"]["name"] == namespace
    assert by_identity(printed) == by_identity(chart(namespace, watchNamespaces=watched))


def test_overlay_of_the_base_gives_what_the_command_prints(tmp_path):
    overlay = {
        "resources": [os.path.relpath(BASE, tmp_path)],
        "namespace": "ops",
        "images": [{"name": "hybridrag-image", "newName": IMAGE["repository"], "newTag": IMAGE["tag"]}],
    }
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    built = objects(run("kustomize", "build", tmp_path).stdout)
    assert by_identity(built) == by_identity(objects(manifests("--namespace=ops")))
    (container,) = one("Deployment", built)["spec"]["template"]["spec"]["containers"]
    assert {"name": "HYBRIDRAG_IMAGE", "value": REFERENCE} in container["env"]


def test_operator_only_leaves_out_what_holds_stacks():
    everything, some = (by_identity(objects(manifests(*flags))) for flags in ([], ["--operator-only"]))
    assert {kind for kind, _, _ in everything.keys() - some} == {"CustomResourceDefinition", "Namespace"}


def test_namespace_named_twice_is_watched_once():
    assert manifests("--operator-only", "--watch=a", "--watch=a") == manifests("--operator-only", "--watch=a")


@pytest.mark.parametrize(
    "flag",
    [
        "--watch=a,b",
        "--watch=",
        "--namespace=Ops",
        "--image=",
        "--image=https://example.com/rag",
        "--image=rag:",
    ],
)
def test_command_refuses_a_malformed_name(flag):
    with pytest.raises(HybridRagError, match=f'"{flag.partition("=")[2]}" is not a'):
        manifests(flag)
