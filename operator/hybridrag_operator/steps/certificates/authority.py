"""The stack's own CA."""

import secrets
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple, Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from hybridrag_operator.manifests.security import ADMIN
from hybridrag_operator.steps.certificates.pairs import Pair, load_key

CA_LIFE = timedelta(days=3650)
LIFE = timedelta(days=90)
CLOCK_SKEW = timedelta(hours=1)


class Authority(NamedTuple):
    """A CA, and the certificate from it that may manage OpenSearch's users and roles."""

    ca: Pair
    admin: Pair

    @classmethod
    def new(cls) -> Self:
        # While one replaces another, both are trusted, and so they need different names.
        ca = _signed(f"hybridrag {secrets.token_hex(4)}", [], CA_LIFE, None)
        return cls(ca, _signed(ADMIN, [ADMIN], CA_LIFE, ca))

    @classmethod
    def read(cls, values: Mapping[str, str]) -> Self | None:
        """The CA in a Secret's values, if they hold one that works."""
        ca, admin = (
            Pair(values.get(f"{part}.crt", ""), values.get(f"{part}.key", "")) for part in cls._fields
        )
        try:
            has_its_key = load_key(ca.key).public_key() == ca.certificate.public_key()
        except (ValueError, TypeError):
            return None
        return cls(ca, admin) if has_its_key and not admin.refusal(ca.chain, ADMIN) else None

    @property
    def values(self) -> dict[str, str]:
        ca, admin = self
        return {"ca.crt": ca.chain, "ca.key": ca.key, "admin.crt": admin.chain, "admin.key": admin.key}

    def issue(self, name: str, hosts: Sequence[str]) -> Pair:
        return _signed(name, hosts, LIFE, self.ca)

    def has_issued(self, pair: Pair, name: str) -> bool:
        try:
            pair.certificate.verify_directly_issued_by(self.ca.certificate)
        except (ValueError, InvalidSignature):
            return False
        return pair.certificate.subject == _name(name)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _signed(name: str, hosts: Sequence[str], life: timedelta, issuer: Pair | None) -> Pair:
    """Signs a new certificate. With no issuer, it makes a CA."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.fromtimestamp(time.time(), UTC)
    signer, is_ca = load_key(issuer.key) if issuer else key, not issuer
    usage = x509.KeyUsage(
        digital_signature=True, key_cert_sign=is_ca, crl_sign=is_ca, content_commitment=False,
        key_encipherment=False, data_encipherment=False, key_agreement=False, encipher_only=False,
        decipher_only=False,
    )  # fmt: skip
    builder = (
        x509.CertificateBuilder()
        .subject_name(_name(name))
        .issuer_name(issuer.certificate.subject if issuer else _name(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - CLOCK_SKEW)
        .not_valid_after(now + life)
        .add_extension(x509.BasicConstraints(is_ca, 0 if is_ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
    )
    if issuer:
        names = [x509.IPAddress(ip_address(h)) if h[0].isdigit() else x509.DNSName(h) for h in hosts]
        purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        builder = builder.add_extension(purposes, critical=False)
    return Pair.of(builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM).decode(), key)
