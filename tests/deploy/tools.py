"""Helm, kustomize and the manifests command, as the tests call them."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import yaml
from typer.testing import CliRunner

from deploy.generate import CHART
from hybridrag_cli.main import commands
from testkit.cache import program

IMAGE = {"repository": "registry.example.com:5000/team/hybridrag", "tag": "1.10"}
UV = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
REFERENCE = "{repository}:{tag}".format(**IMAGE)
located = cache(program)


def run(name, *arguments, stdin=None, check=True):
    done = subprocess.run([located(name), *arguments], input=stdin, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr + done.stdout
    return done


def objects(text):
    return [item for item in yaml.load_all(text, yaml.CSafeLoader) if item]


def helm(*arguments, check=True, **values):
    values = json.dumps({"image": IMAGE} | values)
    return run("helm", *arguments, "--values=-", stdin=values, check=check)


def chart(namespace="hybridrag-system", **values):
    return objects(helm("template", CHART, "--namespace", namespace, **values).stdout)


def manifests(*arguments):
    line = ["manifests", "--image", REFERENCE, *arguments]
    return CliRunner().invoke(commands, line, catch_exceptions=False).stdout


def one(kind, items):
    (item,) = (item for item in items if item["kind"] == kind)
    return item


def by_identity(items):
    return {(i["kind"], i["metadata"].get("namespace"), i["metadata"]["name"]): i for i in items}


def apply(server, items, *arguments):
    """Warnings fail too: that is how Pod Security speaks of a Deployment."""
    flags = ["--kubeconfig", server.kubeconfig, "--warnings-as-errors", "--filename=-"]
    return run("kubectl", "apply", *flags, *arguments, stdin=yaml.safe_dump_all(items)).stdout


def call(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout
