import json
import re

import pytest

from deploy.generate import EXAMPLES
from hybridrag.spec import Spec
from tests.deploy.tools import apply, objects, one, run

FILES = sorted(set(EXAMPLES.glob("*.yaml")) - {EXAMPLES / "kustomization.yaml"})


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_example_is_accepted_and_then_shows_no_diff(apiserver, restricted, path):
    items = objects(path.read_bytes())
    stack = one("HybridRagStack", items)
    as_argo_cd = ["--server-side", "--field-manager=argocd-controller", "--namespace", restricted]
    apply(apiserver, items, *as_argo_cd)

    status = ["--subresource=status", "--type=merge", '--patch={"status": {"observedGeneration": 1}}']
    name = f"hrs/{stack['metadata']['name']}"
    stored = json.loads(apiserver.kubectl("patch", name, "--namespace", restricted, *status, "--output=json"))
    assert Spec.model_validate(stored["spec"]) == Spec.model_validate(stack["spec"])

    diff = run("kubectl", "diff", "--kubeconfig", apiserver.kubeconfig, *as_argo_cd, "--filename", path)
    assert diff.stdout == ""
    apiserver.kubectl("delete", name, "--namespace", restricted)


def test_readme_names_every_example():
    assert set(re.findall(r"[-\w]+\.yaml", (EXAMPLES / "README.md").read_text())) == {p.name for p in FILES}


def test_checks_name_articles_that_exist():
    articles = {path.name for path in EXAMPLES.glob("articles/*.md")}
    specs = [one("HybridRagStack", objects(path.read_bytes()))["spec"] for path in FILES]
    assert len(articles) == 30
    assert {name for spec in specs for check in spec.get("checks", ()) for name in check["ids"]} < articles
