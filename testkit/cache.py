"""The cache that `dev/install` fills."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hybridrag"


def install(*parts):
    subprocess.run([ROOT / "dev/install", *parts], check=True)


def program(name):
    """The path of helm, kubectl, kustomize or another program in dev/parts/programs.py."""
    install("programs")
    return CACHE / "programs/bin" / name
