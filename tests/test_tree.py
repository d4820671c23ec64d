"""The shape of the source tree."""

import subprocess
import sys

from testkit.cache import ROOT


def test_the_operator_folder_does_not_hide_the_standard_module():
    subprocess.run([sys.executable, "-c", "import operator; operator.add"], cwd=ROOT, check=True)
    assert not (ROOT / "operator/__init__.py").exists()


def test_the_benchmarks_start():
    ended = subprocess.run(
        [sys.executable, "-m", "bench", "--help"], cwd=ROOT, capture_output=True, text=True
    )
    assert "BEIR" in ended.stdout, ended.stderr
