"""How a local stack's OpenSearch node is started."""

import os
import shutil
from pathlib import Path

import yaml

from hybridrag_operator.workloads.local.distribution import Distribution
from hybridrag_operator.workloads.local.home import LEAST_FREE, Home

JAVA_OPTIONS = (
    # The heap grows only when it must, and one user's searches need no concurrent collector.
    "-Xms256m",
    "-Xmx2g",
    "-XX:+UseSerialGC",
    "-XX:+UseCompactObjectHeaders",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    # Otherwise a third of the start goes on optimizing code that never runs again.
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=400000",
    # The rest is what bin/opensearch gives, after it has started two other JVMs to work that out.
    "--add-modules=jdk.incubator.vector",
    "-Djava.awt.headless=true",
    "-Djava.locale.providers=SPI,CLDR",
    "-Djna.nosys=true",
    "-Dio.netty.noUnsafe=true",
    "-Dio.netty.noKeySetOptimization=true",
    "-Dlog4j.shutdownHookEnabled=false",
    "-Dlog4j2.disable.jmx=true",
    "-Dorg.apache.lucene.store.MMapDirectory.sharedArenaMaxPermits=1",
    "-Dopensearch.distribution.type=tar",
)
AS_ROOT = "-Djna.nounpack=true"
"""OpenSearch refuses root, which it finds out through JNA. Another user could not read root's files."""
VARIABLES = {"OPT_OUT_TRACKING": "true", "DJL_OFFLINE": "true"}
LOGGING = """
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{ISO8601} %p %c{1} %m%n
rootLogger.level = info
rootLogger.appenderRef.console.ref = console
"""
WATERMARK = "cluster.routing.allocation.disk.watermark"
SETTINGS = {
    "node.name": "local",
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    # The defaults are shares of the disk, which a laptop passes with tens of gigabytes free.
    f"{WATERMARK}.low": f"{LEAST_FREE}b",
    f"{WATERMARK}.high": f"{LEAST_FREE}b",
    f"{WATERMARK}.flood_stage": f"{LEAST_FREE}b",
    "cluster.info.update.interval": "10s",
}


def _folder(home: Home) -> Path:
    return home.path / "opensearch"


def configure(home: Home) -> None:
    """Writes its configuration anew, since a node that was killed may have left half a keystore there."""
    shutil.rmtree(config := _folder(home) / "config", ignore_errors=True)
    config.mkdir(parents=True)
    paths = {"path.data": str(_folder(home) / "data"), "path.logs": str(home.logs)}
    (config / "opensearch.yml").write_text(yaml.safe_dump(SETTINGS | paths))
    (config / "log4j2.properties").write_text(LOGGING)


def command(home: Home, socket: str) -> list[str]:
    distribution = Distribution()
    return [
        str(distribution.jdk / "bin/java"),
        *JAVA_OPTIONS,
        *([AS_ROOT] if os.geteuid() == 0 else []),
        f"-Dhybridrag.socket={socket}",
        f"-Djava.io.tmpdir={home.scratch}",
        f"-Dopensearch.path.home={distribution.private}",
        f"-Dopensearch.path.conf={_folder(home) / 'config'}",
        *("-cp", f"{distribution.private}/lib/*", "org.opensearch.bootstrap.OpenSearch"),
    ]
