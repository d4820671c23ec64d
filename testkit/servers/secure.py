"""A real OpenSearch with the security plugin, on the operator's own certificates, settings and roles."""

import asyncio
import secrets
import ssl
from concurrent.futures import ThreadPoolExecutor

import httpx

from hybridrag_operator.manifests import security
from hybridrag_operator.steps.certificates.authority import Authority
from hybridrag_operator.steps.logins.directory import Directory
from testkit.servers.opensearch import OpenSearch, distribution

NO_SECURITY_PLUGIN = "needs the security plugin: set OPENSEARCH_HOME to a distribution that has it"


def has_security_plugin():
    return (distribution() / "plugins" / security.PLUGIN).exists()


class SecureOpenSearch(OpenSearch):
    """It has a user for each of `roles`, named after it, and `root`, who may do everything."""

    health_path = "/_plugins/_security/health"

    def __init__(self, state, roles, *, settings=None, **options):
        settings = security.SETTINGS | {"plugins.security.disabled": "false"} | (settings or {})
        super().__init__(state, settings=settings, **options)
        self.url, self.roles = self.url.replace("http", "https"), roles
        self.authority, self.password = Authority.new(), secrets.token_urlsafe(32)
        self.tls = ssl.create_default_context(cadata=self.authority.ca.chain)
        self._put(security.PLUGIN, security.first_files())
        for layer in security.LAYERS:
            chain, key = self.authority.issue(layer, ["127.0.0.1"])
            self._put(layer, {"tls.crt": chain, "tls.key": key, "ca.crt": self.authority.ca.chain})

    def _put(self, folder, files):
        (self.state / "config" / folder).mkdir(exist_ok=True)
        for name, text in files.items():
            (self.state / "config" / folder / name).write_text(text)

    def login(self, user):
        """The content of a Secret that is both a `loginSecret` and a `caSecret`."""
        return {"username": user, "password": self.password, "ca.crt": self.authority.ca.chain}

    def probe(self):
        return httpx.get(self.url + self.health_path, verify=self.tls, trust_env=False)

    def start(self, wait=True):
        is_new = not (self.state / "data/nodes").exists()
        super().start(wait=False)
        with ThreadPoolExecutor() as pool:
            if wait or is_new:
                pool.submit(asyncio.run, self._set_up(is_new)).result()
        return self

    async def _set_up(self, is_new):
        self.wait_until_ready()
        admin = self.authority.admin.present_with(ssl.create_default_context(cadata=self.authority.ca.chain))
        directory = Directory(self.url, admin)
        for name, role in self.roles.items() if is_new else ():
            await directory.put_role(name, role)
            await directory.put_user(name, self.password, [name])
        if is_new:
            await directory.put_user("root", self.password, ["all_access"])
