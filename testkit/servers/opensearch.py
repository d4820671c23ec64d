"""A real OpenSearch: the one in OPENSEARCH_HOME, or else the packaged one with k-NN."""

import os
import shutil
from pathlib import Path

from testkit.cache import CACHE, install
from testkit.servers.server import Server, free_port

ML_PLUGINS = {"opensearch-ml", "opensearch-neural-search"}
NO_ML_PLUGINS = "needs ML Commons and neural-search: set OPENSEARCH_HOME to a distribution that has them"
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch"
"""It halves the processor time of a start. No test runs long enough to gain from the optimising compiler."""


def distribution():
    if home := os.environ.get("OPENSEARCH_HOME"):
        return Path(home).resolve()
    return packaged_distribution()


def has_ml_plugins():
    return all((distribution() / "plugins" / name).exists() for name in ML_PLUGINS)


def packaged_distribution():
    install("opensearch")
    return CACHE / "opensearch"


class OpenSearch(Server):
    """One node. It only reads its distribution, so any number can share one."""

    health_path = "/_cluster/health?wait_for_status=yellow&timeout=1s"

    def __init__(self, state, port=None, *, home=None, heap="2g", settings=None, is_timed=False):
        super().__init__(state, port)
        self.home = home or distribution()
        self.java_options = f"-Xms{heap} -Xmx{heap} {'' if is_timed else QUICK_JVM}"
        self.settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "path.data": self.state / "data",
            "path.logs": self.state / "logs",
            # The watermarks are percentages, which a large shared disk passes with gigabytes free.
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        if (self.home / "plugins/opensearch-security").exists():
            self.settings["plugins.security.disabled"] = "true"
        self.settings |= settings or {}
        if not (self.state / "config").exists():
            self._lay_out_state()

    def _lay_out_state(self):
        for folder in ("data", "logs", "tmp"):
            (self.state / folder).mkdir(exist_ok=True)
        options = shutil.copytree(self.home / "config", self.state / "config") / "jvm.options"
        # These options name files relative to the distribution.
        lines = options.read_text().splitlines()
        options.write_text(
            "\n".join(line for line in lines if "logs/" not in line and "HeapDump" not in line)
        )

    def command(self):
        # OpenSearch refuses root. A user namespace gives it another uid that can still read root's cache.
        user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
        return [*user, self.home / "bin/opensearch", *(f"-E{k}={v}" for k, v in self.settings.items())]

    def environment(self):
        environment = {
            "LANG": "C.UTF-8",
            "OPENSEARCH_JAVA_HOME": str(self.home / "jdk"),
            "OPENSEARCH_JAVA_OPTS": self.java_options,
            "OPENSEARCH_PATH_CONF": str(self.state / "config"),
            "OPENSEARCH_TMPDIR": str(self.state / "tmp"),
            # Without these, the model runtime contacts the cloud metadata address.
            "OPT_OUT_TRACKING": "true",
            "DJL_OFFLINE": "true",
        }
        if (self.home / "pytorch").exists():
            environment |= {"PYTORCH_LIBRARY_PATH": str(self.home / "pytorch"), "PYTORCH_FLAVOR": "cpu"}
        return environment
