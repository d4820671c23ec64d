"""A certificate with its key, and whether a client would accept it."""

import contextlib
import ssl
import time
from tempfile import NamedTemporaryFile
from typing import NamedTuple, Self

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
RENEW_AFTER = 2 / 3
"""A certificate is renewed after this share of its life."""


def pems(bundle: str) -> list[str]:
    """Each certificate of a file. Raises ValueError if it has none."""
    return [
        one.public_bytes(Encoding.PEM).decode() for one in x509.load_pem_x509_certificates(bundle.encode())
    ]


def load_key(pem: str) -> Key:
    # A handshake proves the key, and more quickly.
    key = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    if not isinstance(key, Key):
        raise ValueError("OpenSearch reads only RSA and ECDSA keys")
    return key


class Pair(NamedTuple):
    """A certificate chain and its key, both as PEM."""

    chain: str
    key: str

    @classmethod
    def of(cls, chain: str, key: Key) -> Self:
        """OpenSearch reads a key only as PKCS #8, and cert-manager writes PKCS #1 by default."""
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return cls("".join(pems(chain)), pem.decode())

    @property
    def certificate(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.chain.encode())

    @property
    def is_due(self) -> bool:
        certificate = self.certificate
        start, end = certificate.not_valid_before_utc.timestamp(), certificate.not_valid_after_utc.timestamp()
        return time.time() > start + RENEW_AFTER * (end - start)

    def present_with(self, context: ssl.SSLContext) -> ssl.SSLContext:
        with NamedTemporaryFile("w") as file:
            print(self.chain, self.key, sep="\n", file=file, flush=True)
            context.load_cert_chain(file.name, password="")
        return context

    def refusal(self, trusted: str, host: str) -> str | None:
        """Why a client that trusts these CAs would not talk to a server that has this pair."""
        to_server, to_client = ssl.MemoryBIO(), ssl.MemoryBIO()
        try:
            server = self.present_with(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            client = ssl.create_default_context(cadata="".join(pems(trusted)))
            caller = client.wrap_bio(to_client, to_server, server_hostname=host)
            for end in (caller, server.wrap_bio(to_server, to_client, server_side=True)):
                with contextlib.suppress(ssl.SSLWantReadError):
                    end.do_handshake()
            caller.do_handshake()
        except ssl.SSLCertVerificationError as error:
            return error.verify_message.rstrip(".")
        except (ssl.SSLError, ValueError) as error:
            return (getattr(error, "reason", None) or "it is not PEM").lower().replace("_", " ")
        return None
