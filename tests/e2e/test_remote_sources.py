"""A bucket, a website and the rclone example, all three at once."""

import json
import os
import shutil

import pytest
import yaml

from testkit.cache import ROOT, program
from testkit.cluster import eventually
from testkit.samples import write
from testkit.servers.on_node import HOST, WebDavOnNode
from testkit.servers.web import DocsSite

FIRST = {"index.md": "# Same\n\nUnchanged.", "edit.md": "# Edit\n\nBefore.", "drop.md": "# Drop\n\nGone."}
SECOND = {
    "index.md": FIRST["index.md"],
    "edit.md": "# Edit\n\nOtters hold hands.",
    "new.md": "# New\n\nAdded.",
}


def last_lines(stack):
    """By source, those of its documents."""
    exported = stack.cluster.hybridrag("export", "--stack", stack.name, "--namespace", stack.namespace.name)
    found = {}
    for document in map(json.loads, exported.stdout.splitlines()):
        found.setdefault(document["source"], set()).add(document["body"].splitlines()[-1])
    return found


@pytest.fixture
def drive(cluster, tmp_path):
    with WebDavOnNode(cluster, tmp_path / "webdav") as server:
        yield server


def rclone_example(stack, drive):
    [source] = yaml.safe_load((ROOT / "examples/rclone.yaml").read_text())["spec"]["sources"]
    source["container"]["image"] = stack.cluster.image("rclone")
    source["container"]["env"][1]["value"] = drive.address
    obscured = stack.cluster.run(program("rclone"), "obscure", drive.password).stdout.strip()
    stack.namespace.put_secret("drive", {"password": obscured})
    return source


def test_each_follows_adds_edits_and_deletes(demo, s3_on_node, drive, tmp_path):
    remote, bucket = s3_on_node.new_bucket(demo.namespace)
    site, folder = DocsSite(demo.cluster.state / "www/manual"), drive.state / "files/Handbook"
    site.url = f"{HOST}:8080/manual/site/"
    added = [{"name": "bucket", "bucket": bucket}, {"name": "site", "website": {"url": site.url}}]
    added.append(rclone_example(demo, drive))

    def publish(files):
        shutil.rmtree(folder, ignore_errors=True)
        s3_on_node.rclone("sync", "--checksum", write(folder, files), remote)
        site.publish(files)

    def new_sources():
        return [source for source in demo.status["sources"] if source["name"] != "articles"]

    sources, documents = demo.get()["spec"]["sources"], demo.status["documents"]
    try:
        publish(FIRST)
        demo.patch(sources=sources + added)
        assert [source["documents"] for source in demo.wait() and new_sources()] == [3, 3, 3]

        publish(SECOND)
        demo.namespace.kubectl("annotate", "--overwrite", "hrs", demo.name, "hybridrag.dev/reconcile=second")
        eventually(lambda: all((s["written"], s["deleted"]) == (2, 1) for s in new_sources()), demo.describe)
        found = last_lines(demo)
        assert [found[source["name"]] for source in added] == [
            {"Unchanged.", "Otters hold hands.", "Added."}
        ] * 3
    finally:
        demo.patch(sources=sources)
    eventually(lambda: demo.holds("Ready") and demo.status["documents"] == documents, demo.describe)


@pytest.mark.skipif(not os.environ.get("HYBRIDRAG_TEST_SCALE"), reason="HYBRIDRAG_TEST_SCALE=1 runs it")
def test_a_container_that_fails_says_where_its_log_is(demo, drive):
    write(drive.state / "files/Handbook", FIRST)
    sources = demo.get()["spec"]["sources"]
    try:
        demo.patch(sources=[*sources, rclone_example(demo, drive)])
        demo.wait().namespace.put_secret("drive", {"password": "not obscured"})
        demo.namespace.kubectl("annotate", "--overwrite", "hrs", demo.name, "hybridrag.dev/reconcile=wrong")
        error = eventually(lambda: demo.status["sources"][-1].get("lastError"), demo.describe)
        command = error.split("`")[1].split()[1:]
        assert "obscured" in eventually(lambda: demo.cluster.kubectl(*command, check=False), timeout=60)
        assert demo.status["sources"][-1]["documents"] == 3
    finally:
        demo.patch(sources=sources)
