"""The tests here run on a cluster of their own, or on the running one that HYBRIDRAG_TEST_CLUSTER names."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from testkit.cluster import ARTICLES, Cluster, Namespace, Stack
from testkit.servers.on_node import S3OnNode
from testkit.servers.server import free_port

BORROWED = os.environ.get("HYBRIDRAG_TEST_CLUSTER")


def pytest_collection_modifyitems(items):
    # Last, so that the cluster does not compete with the other tests for the processor.
    items.sort(key=lambda item: item.path.is_relative_to(Path(__file__).parent))


def choose_route():
    if route := os.environ.get("HYBRIDRAG_ROUTE"):
        return route
    has_docker = (
        shutil.which("docker") and not subprocess.run(["docker", "info"], capture_output=True).returncode
    )
    return "kind" if has_docker else "node"


@pytest.fixture(scope="session")
def cluster(request):
    if BORROWED:
        yield Cluster(BORROWED)
        return
    route = choose_route()
    if route == "node" and (sys.platform != "linux" or os.geteuid() != 0):
        pytest.skip("real pods need a Docker engine, or root on Linux")
    cluster = Cluster(request.getfixturevalue("kind_cluster").name if route == "kind" else "hybridrag-test")
    if route == "node":
        cluster.run("dev/down")
    try:
        cluster.run(f"dev/{route}/start")
        yield cluster
    finally:
        if not request.config.getoption("keep_cluster"):
            cluster.run("dev/down")


@pytest.fixture
def namespace(cluster):
    """A fresh one that enforces the `restricted` Pod Security level."""
    with cluster.namespace() as namespace:
        yield namespace


@pytest.fixture(scope="session")
def s3_on_node(cluster, tmp_path_factory):
    with S3OnNode(cluster, tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def dev_up(cluster):
    """What `dev/up` printed."""
    if BORROWED:
        pytest.skip("dev/up would replace the operator of the cluster in HYBRIDRAG_TEST_CLUSTER")
    Namespace(cluster, "default").restrict()
    return cluster.run("dev/up", HYBRIDRAG_PORT=str(free_port())).stdout


@pytest.fixture(scope="session")
def example(cluster, request):
    if BORROWED:
        with cluster.namespace() as namespace:
            namespace.apply(ARTICLES)
            yield namespace.stack()
    else:
        request.getfixturevalue("dev_up")
        yield Stack(Namespace(cluster, "default"), "demo")


@pytest.fixture
def demo(example):
    """The example stack, Ready. All tests share it, so each leaves its spec and documents as they were."""
    return example.wait().wait_until_drained()
