"""Installs the programs of the scripts and tests from conda-forge, into the folder that it is given."""

import asyncio
import sys

import rattler

PROGRAMS = [
    "actionlint",
    "just",
    "kubernetes-client 1.34.*",
    "kubernetes-helm",
    "kustomize",
    "ollama 0.24.* cpu*",
    "rclone",
    "seaweedfs",
    "shellcheck",
]
if sys.platform == "linux":
    PROGRAMS += ["coredns", "etcd", "kubernetes-node 1.34.*", "kubernetes-server 1.34.*"]


async def install(folder: str) -> None:
    records = await rattler.solve(["conda-forge"], PROGRAMS, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


asyncio.run(install(sys.argv[1]))
