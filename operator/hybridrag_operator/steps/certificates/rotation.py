"""How a certificate is replaced with no failed call.

If the CA changes too, that takes three writes, and each must reach every pod before the next: trust the
new CA, serve its certificate, forget the old CA.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from hybridrag_operator.api.resource import GROUP
from hybridrag_operator.findings import Cause, Drift, Finding, Waiting
from hybridrag_operator.observation.generated import SPREAD, GeneratedSecret
from hybridrag_operator.steps.certificates.pairs import Pair, pems

CHANGED = f"{GROUP}/changed"


class Wanted(NamedTuple):
    """What a layer's Secret should come to hold."""

    cas: list[str]
    is_current: Callable[[Pair], bool]
    issue: Callable[[], Pair]


def served(secret: GeneratedSecret) -> Pair:
    return Pair(secret.values.get("tls.crt", ""), secret.values.get("tls.key", ""))


def next_change(secret: GeneratedSecret, wanted: Wanted, host: str) -> Finding | None:
    async def write(cas: list[str], *, renew: bool) -> None:
        pair = wanted.issue() if renew else served(secret)
        values = {"tls.crt": pair.chain, "tls.key": pair.key, "ca.crt": "".join(cas)}
        await secret.write(values, {CHANGED: str(int(time.time()))})

    def drift(problem: str, action: str, cas: list[str], cause: Cause, *, renew: bool = False) -> Drift:
        return Drift(secret.subject, problem, {action: partial(write, cas, renew=renew)}, cause)

    if refusal := served(secret).refusal(secret.values.get("ca.crt", ""), host):
        problem = f"holds no usable certificate ({refusal})" if secret.exists else "is missing"
        return drift(problem, "put a certificate in it", wanted.cas, Cause.DAMAGE, renew=True)
    trusted, is_current = pems(secret.values["ca.crt"]), wanted.is_current(served(secret))
    if new := [ca for ca in wanted.cas if ca not in trusted]:
        return drift("lacks the new CA", "add it", trusted + new, Cause.CHANGE)
    if set(trusted) == set(wanted.cas):
        renewal = drift("is due for renewal", "renew it", trusted, Cause.ROUTINE, renew=True)
        return secret.retention() if is_current else renewal

    changed = secret.annotations.get(CHANGED, "")
    has_spread = not changed.isdecimal() or time.time() >= int(changed) + SPREAD
    if is_current:
        return drift("trusts an old CA", "remove it", wanted.cas, Cause.ROUTINE) if has_spread else None
    if has_spread:
        return drift("has the old CA's certificate", "replace it", trusted, Cause.CHANGE, renew=True)
    message = f"OpenSearch keeps its old certificate for {SPREAD} s, until every pod trusts the new CA."
    return Waiting(secret.subject, message)
