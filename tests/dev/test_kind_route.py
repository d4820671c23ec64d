"""dev/kind/start, with stand-ins for kind and skaffold. It never gets as far as Docker."""

import os
import subprocess

import pytest
import yaml

from hybridrag.runtime.config import Config
from hybridrag.spec import Spec
from hybridrag_operator.manifests.opensearch import stateful_set
from testkit.cache import ROOT
from testkit.cluster import DEMO, merged


@pytest.mark.parametrize(
    ("version", "is_refused"), [("v1.39.18", True), ("v2.18.1", True), ("v2.19.0", False), ("v3.0.0", False)]
)
def test_a_skaffold_that_fails_with_helm_4_is_refused_before_anything_is_installed(
    tmp_path, version, is_refused
):
    # A python3 that fails ends the script at its next step.
    for name, script in {"kind": "exit 1", "skaffold": f"echo {version}", "python3": "exit 1"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path)}
    said = subprocess.run([ROOT / "dev/kind/start"], env=environment, capture_output=True, text=True).stderr
    assert (f"skaffold is {version}" in said, "Route: kind" in said) == (is_refused, not is_refused)


def test_the_demo_turns_off_the_watermarks_of_the_official_image():
    spec = Spec(**merged(DEMO, yaml.safe_load((ROOT / "dev/overlay.yaml").read_text()))["spec"])
    workload = stateful_set(Config(name="demo", namespace="default", spec=spec), "10Gi")
    [container] = workload["spec"]["template"]["spec"]["containers"]
    assert {"name": "cluster.routing.allocation.disk.threshold_enabled", "value": "false"} in container["env"]
