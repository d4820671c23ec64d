import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from hybridrag_operator import install
from testkit.cache import ROOT
from tests.deploy.tools import UV, apply, call


@pytest.fixture
def restricted(apiserver):
    """The name of a new namespace that enforces `restricted`."""
    name = f"deploy-{secrets.token_hex(4)}"
    apply(apiserver, [install.restricted_namespace(name)])
    return name


@pytest.fixture(scope="session")
def home():
    """A folder that any user can read, with an empty environment and a repository of the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        (home := Path(folder)).chmod(0o755)
        # Another user may be unable to run a Python that root has installed for itself.
        systems = os.geteuid() == 0 and shutil.which("python3", path=os.defpath)
        call(UV, "venv", "--python", systems or sys.executable, "venv", cwd=home)
        clone = home / "repository"
        names = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
        for name in names.split("\0"):
            if (ROOT / name).is_file():
                (clone / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, clone / name)
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"]
        for arguments in (["init"], ["add", "."], ["commit", "--message=Test"]):
            call("git", *settings, *arguments, cwd=clone)
        yield home


@pytest.fixture(scope="session")
def hybridrag(home):
    """The command, from a wheel."""
    call(UV, "build", "--out-dir=dist", "repository", cwd=home)
    pins = ["--constraints", ROOT / "requirements/runtime.txt"]
    call(UV, "pip", "install", "--python=venv", *pins, *home.glob("dist/*.whl"), cwd=home)
    return home / "venv/bin/hybridrag"
