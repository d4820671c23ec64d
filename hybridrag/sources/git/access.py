"""How Git reaches a repository: its credentials, the proxy and the CAs."""

import os
import pwd
import re
import shlex
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from hybridrag.errors import Unavailable
from hybridrag.runtime.network import proxy_for
from hybridrag.runtime.secrets import SecretReader
from hybridrag.spec import Git, Network, SecretKey

_CREDENTIAL_HELPER = r'!f() { printf "username=%s\npassword=%s\n" "$SOURCE_USERNAME" "$SOURCE_PASSWORD"; }; f'


class Access:
    """The Git settings and variables for one repository. The files that they name are kept in `scratch`."""

    def __init__(self, spec: Git, network: Network, secrets: SecretReader, scratch: Path) -> None:
        self.spec, self._secrets, self.scratch = spec, secrets, scratch
        self.name = re.sub(r"(?<=//)[^/]*@|\?.*", "", spec.url)
        """The URL, fit for a message."""
        self.settings: dict[str, str] = {}
        self.environment: dict[str, str] = {}
        self.passwords: list[str] = []
        if spec.url.startswith(("http://", "https://")):
            self._use_http(network)
        elif not spec.url.startswith("git://"):
            self._use_ssh()

    def _secret(self, key: str) -> str:
        assert self.spec.secret
        return self._secrets(SecretKey(name=self.spec.secret.name, key=key))

    def _private_file(self, name: str, text: str) -> Path:
        # OpenSSH refuses a key that others can read, or that has CRLF or no final newline.
        path = self.scratch / name
        path.touch(mode=0o600)
        path.write_text("\n".join(text.strip().splitlines()) + "\n")
        return path

    def _use_http(self, network: Network) -> None:
        self.settings |= {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
        if proxy := proxy_for(self.spec.url, network):
            self.settings["http.proxy"] = proxy
        if network.ca_bundle:
            public = ssl.get_default_verify_paths().cafile
            bundle = f"{Path(public).read_text() if public else ''}\n{self._secrets(network.ca_bundle)}"
            self.settings["http.sslCAInfo"] = str(self._private_file("ca.crt", bundle))
        if self.spec.secret:
            username, password = (self._secret(key).strip() for key in ("username", "password"))
            self.passwords.append(password)
            self.environment |= {"SOURCE_USERNAME": username, "SOURCE_PASSWORD": password}
            # Bound to this server, so that a redirect elsewhere is not given the password.
            server = urlsplit(self.spec.url)
            self.settings[f"credential.{server.scheme}://{server.netloc}.helper"] = _CREDENTIAL_HELPER

    def _use_ssh(self) -> None:
        if not self.spec.secret:
            raise Unavailable(
                f"{self.name} is reached by SSH. "
                "Name a Secret with ssh-privatekey and known_hosts in git.secret."
            )
        options = {
            "IdentityFile": self._private_file("identity", self._secret("ssh-privatekey")),
            "UserKnownHostsFile": self._private_file("known_hosts", self._secret("known_hosts")),
            "GlobalKnownHostsFile": os.devnull,
            "StrictHostKeyChecking": "yes",
            "IdentitiesOnly": "yes",
            "BatchMode": "yes",
            "ConnectTimeout": 30,
            "ServerAliveInterval": 30,
        }
        command = ["ssh", "-F", os.devnull, *(f"-o{name}={value}" for name, value in options.items())]
        if not _has_passwd_entry():
            # OpenSSH exits when its uid has no name. nss_wrapper lends it one.
            uid, gid = os.getuid(), os.getgid()
            passwd = self._private_file("passwd", f"sync:x:{uid}:{gid}::{self.scratch}:/bin/sh")
            group = self._private_file("group", f"sync:x:{gid}:")
            wrapper = [f"NSS_WRAPPER_PASSWD={passwd}", f"NSS_WRAPPER_GROUP={group}"]
            command = ["env", "LD_PRELOAD=libnss_wrapper.so", *wrapper, *command]
        self.environment |= {"GIT_SSH_COMMAND": shlex.join(command), "GIT_SSH_VARIANT": "ssh"}


def _has_passwd_entry() -> bool:
    try:
        pwd.getpwuid(os.getuid())
    except KeyError:
        return False
    return True
