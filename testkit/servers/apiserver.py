"""A real kube-apiserver with RBAC, on etcd. No controller or kubelet runs, so pods never start."""

import json
import secrets
import ssl
import subprocess

import httpx
import trustme

from testkit.cache import ROOT, program
from testkit.cluster import eventually
from testkit.servers.server import Server, free_port


class Etcd(Server):
    health_path = "/health"

    def command(self):
        return [
            program("etcd"),
            f"--data-dir={self.state / 'data'}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
            "--unsafe-no-fsync",
        ]


class ApiServer(Server):
    def __init__(self, state, etcd):
        super().__init__(state)
        self.url = f"https://127.0.0.1:{self.port}"
        self.etcd = etcd
        self.token = secrets.token_hex()
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.state / "ca.crt")
        certificate = authority.issue_cert("127.0.0.1")
        certificate.cert_chain_pems[0].write_to_path(self.state / "tls.crt")
        certificate.private_key_pem.write_to_path(self.state / "tls.key")
        (self.state / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig("admin", self.token)

    def write_kubeconfig(self, user, token):
        cluster = {"server": self.url, "certificate-authority": str(self.state / "ca.crt")}
        context = {"cluster": "test", "user": user, "namespace": "default"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "hybridrag-test", "context": context}],
            "current-context": "hybridrag-test",
        }
        path = self.state / f"{user}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def command(self):
        return [
            program("kube-apiserver"),
            f"--etcd-servers={self.etcd.url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.state / 'tls.crt'}",
            f"--tls-private-key-file={self.state / 'tls.key'}",
            f"--token-auth-file={self.state / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.state / 'tls.key'}",
            f"--service-account-signing-key-file={self.state / 'tls.key'}",
            # No controller makes the `default` service account that this plugin waits for.
            "--disable-admission-plugins=ServiceAccount",
            # Strict clusters, OpenShift among them, check who may set an owner reference.
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        ]

    def probe(self):
        return httpx.get(
            f"{self.url}/readyz",
            headers={"Authorization": f"Bearer {self.token}"},
            verify=ssl.create_default_context(cafile=self.state / "ca.crt"),
            trust_env=False,
        )

    def kubectl(self, *arguments):
        command = [program("kubectl"), "--kubeconfig", self.kubeconfig, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def install_crd(self):
        self.kubectl("apply", "--server-side", "--filename", ROOT / "crds")
        self.wait_for_crds()

    def wait_for_crds(self):
        # A new CRD's conditions are null, which makes `kubectl wait` and a JSONPath filter fail at once.
        def crds():
            return json.loads(self.kubectl("get", "crds", "--output=json"))["items"]

        eventually(lambda: all(map(_is_established, crds())), crds, timeout=120)


def _is_established(crd):
    return any(
        c["type"] == "Established" and c["status"] == "True" for c in crd["status"]["conditions"] or ()
    )
