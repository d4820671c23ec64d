"""The OpenSearch of a local stack, in the user's cache. As a program, it installs that and prints where."""

import asyncio
import fcntl
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies
from warnings import catch_warnings

from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.models.store import user_cache
from hybridrag.values import fingerprint

VERSION = "3.5.0"
PACKAGES = (
    f"opensearch=={VERSION}[sha256=e53a821b1dde61e93effdc9db32baa3e9d567d8523c31ef9ec74740aef85f740]",
    "openjdk 25.*",
)
"""From conda-forge. Each download is checked against its digest in the channel's index."""
KNN = f"org.opensearch.plugin:opensearch-knn:{VERSION}.0"
KNN_SHA256 = "7df6f1026316e690d1078e7068a11a60720f59f032b5434778c5bb4ace5c8ac5"
MODULE = Path(__file__).with_name("UnixSocketModule.java")
UNUSED = ("tools", "ingest-geoip", "ingest-user-agent", "opensearch-dashboards", "repository-url", "systemd")
FINGERPRINT = fingerprint(PACKAGES, KNN, UNUSED, MODULE.read_text())
NEEDED_BYTES = 1500 * 10**6


class Distribution:
    """`stock` is OpenSearch with k-NN. `private` is a copy that listens only on a Unix socket."""

    def __init__(self) -> None:
        self.folder = user_cache() / "local" / FINGERPRINT
        self.jdk, self.stock = self.folder / "lib/jvm", self.folder / "libexec/opensearch"
        self.private = self.folder / "private"

    @property
    def is_installed(self) -> bool:
        return self.private.exists()

    def install(self) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with self.folder.with_suffix(".lock").open("w") as lock:
            print("Preparing to download OpenSearch", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self.is_installed:
                return
            shutil.rmtree(self.folder, ignore_errors=True)
            if (free := shutil.disk_usage(self.folder.parent).free) < NEEDED_BYTES:
                raise Unavailable(
                    f"The disk of {user_cache()} is too full for OpenSearch and the model: it has "
                    f"{free // 10**6:,} MB free, and they need {NEEDED_BYTES // 10**6:,}. "
                    "Free some space, or set XDG_CACHE_HOME."
                )
            asyncio.run(self._fetch_packages())
            self._fetch_knn()
            self._make_private()

    async def _fetch_packages(self) -> None:
        import rattler
        from rattler.exceptions import GatewayError, InstallerError, SolverError

        print("Downloading OpenSearch and Java", flush=True)
        downloads = self.folder.with_suffix(".downloads")
        try:
            records = await rattler.solve(
                ["conda-forge"],
                PACKAGES,
                rattler.Gateway(downloads / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            total = sum(record.size or 0 for record in records)
            arrived: dict[int, int] = {}

            class Reporter(rattler.InstallerReporter):
                def on_populate_cache_start(self, operation: int, package_name: str) -> int:
                    return operation

                def on_download_start(self, cache_entry: int) -> int:
                    return cache_entry

                def on_download_progress(self, download_idx: int, progress: int, _: int | None) -> None:
                    if arrived.get(download_idx, 0) != progress // 10**6:
                        arrived[download_idx] = progress // 10**6
                        megabytes = f"{sum(arrived.values())} of {total // 10**6} MB"
                        print(f"Downloading OpenSearch and Java: {megabytes}", flush=True)

            reporter = Reporter()  # type: ignore[abstract]
            await rattler.install(records, self.folder, downloads, show_progress=False, reporter=reporter)
        except (GatewayError, InstallerError) as error:
            raise _no_download("OpenSearch", "conda-forge", str(error).rpartition("Caused by:")[2]) from None
        except SolverError:
            raise Unavailable("conda-forge has no OpenSearch and Java for this kind of machine.") from None
        shutil.rmtree(downloads)

    def _fetch_knn(self) -> None:
        print("Downloading OpenSearch's k-NN plugin", flush=True)
        (self.stock / "plugins").mkdir(exist_ok=True)
        variables = {"OPENSEARCH_JAVA_HOME": str(self.jdk), "JDK_JAVA_OPTIONS": self._network_options()}
        command = ["bash", f"{self.stock}/bin/opensearch-plugin", "install", "--batch", KNN]
        ended = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        if ended.returncode:
            causes = [line for line in ended.stderr.splitlines() if "Exception" in line or "ERROR" in line]
            raise _no_download("The k-NN plugin", "Maven Central", causes[-1] if causes else ended.stderr)
        files = sorted((self.stock / "plugins/opensearch-knn").iterdir())
        if sha256(b"".join(one.name.encode() + one.read_bytes() for one in files)).hexdigest() != KNN_SHA256:
            raise Unavailable(f"The download of {KNN} has the wrong digest, so it is not used.")

    def _network_options(self) -> str:
        """Java knows neither this machine's CAs nor its proxy, which a company's network may need."""
        from cryptography import x509
        from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

        options, named = ["-XX:-UsePerfData"], []
        for number, der in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True)):
            # A few old CAs have a serial number that the standard forbids.
            with suppress(ValueError), catch_warnings(action="ignore"):
                named.append(pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(der), b"ca%d" % number))
        if named:
            store = self.folder / "authorities.p12"
            store.write_bytes(pkcs12.serialize_java_truststore(named, BestAvailableEncryption(b"public")))
            options += [f'"-Djavax.net.ssl.trustStore={store}"', "-Djavax.net.ssl.trustStorePassword=public"]
        if proxy := getproxies().get("https"):
            parts = urlsplit(proxy)
            options += [f"-Dhttps.proxyHost={parts.hostname}", f"-Dhttps.proxyPort={parts.port or 80}"]
        return " ".join(options)

    def _make_private(self) -> None:
        print("Setting up OpenSearch", flush=True)
        home = shutil.copytree(self.stock, self.folder / "unfinished", ignore=shutil.ignore_patterns(*UNUSED))
        # The agent itself sandboxes plugins against remote callers, of whom there are none. It also
        # takes a third of the time to start. OpenSearch needs only this part of it.
        shutil.move(next(home.glob("agent/*-bootstrap-*.jar")), home / "lib")
        module, classes = home / "modules/transport-netty4", self.folder / "classes"
        compiler = [
            f"{self.jdk}/bin/javac",
            "-J-XX:-UsePerfData",
            "-proc:none",
            "-cp",
            f"{home}/lib/*:{module}/*",
        ]
        subprocess.run([*compiler, "-d", classes, MODULE], check=True)
        shutil.move(shutil.make_archive(str(classes), "zip", classes), module / "unix-socket.jar")
        with (module / "plugin-descriptor.properties").open("a") as descriptor:
            descriptor.write(f"\nclassname=dev.hybridrag.{MODULE.stem}\n")
        home.rename(self.private)


def _no_download(what: str, where: str, cause: str) -> Unavailable:
    return Unavailable(
        f"{what} could not be downloaded from {where} ({' '.join(cause.split())[:300]}). The first run "
        "needs the network, and later ones do not. Check the connection, or set HTTPS_PROXY."
    )


if __name__ == "__main__":
    try:
        (distribution := Distribution()).install()
    except (HybridRagError, OSError) as error:
        sys.exit(str(error))
    print(distribution.folder)
