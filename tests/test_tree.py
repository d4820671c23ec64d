"""The shape of the source tree."""

import subprocess
import sys

from testkit.cache import ROOT


def test_the_operator_folder_does_not_hide_the_standard_module():
    subprocess.run([sys.executable, "-c", "import operator; operator.add"], cwd=ROOT, check=True)
    assert not (ROOT / "operator/__init__.py").exists()
