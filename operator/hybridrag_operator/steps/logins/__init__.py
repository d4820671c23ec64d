"""Logins: with security on, each login's user has its Secret's password and its role, and nothing more.

The stack's pods get a changed Secret up to a minute late. So they do not log in as `writer`, but as a user
`pods-<time>` with its password and its role. A new password makes a new such user, and the old one stays
until every pod has followed.
"""

import re
import time
from functools import partial
from secrets import token_urlsafe
from typing import NamedTuple

from opensearchpy import TransportError

from hybridrag.runtime.secrets import MissingKey
from hybridrag.spec import SecretKey
from hybridrag.values import Json
from hybridrag_operator.findings import Blocked, Cause, Drift, Finding, Findings, Needs, Waiting, foreign
from hybridrag_operator.manifests import dashboards, roles
from hybridrag_operator.observation.facts import Certified, Cluster
from hybridrag_operator.observation.generated import SPREAD, GeneratedSecret
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.logins.directory import Directory, accepts, user

PODS = re.compile(r"pods-(\d+)")


class Login(NamedTuple):
    """A user as it should be."""

    name: str
    password: str
    roles: list[str]
    secret: str


async def observe(stack: Stack) -> Findings:
    config, logins = stack.config, {}
    for name, granted in _roles_by_user(stack).items():
        secret = await GeneratedSecret.read(stack, "opensearch", config.login_secret(name))
        if fault := _secret_fault(secret, name):
            yield fault
            continue
        logins[name] = Login(name, secret.values["password"].strip("\r\n"), granted, secret.name)
        if retention := secret.retention():
            yield retention

    shared, writer = (
        await GeneratedSecret.read(stack, "opensearch", config.pods_login.name),
        logins.get("writer"),
    )
    if shared.exists and not shared.is_ours:
        yield foreign(shared.subject)
        return
    name, _, password = shared.values.get(config.pods_login.key, "").partition(":")
    if pods := Login(name, password, [_role_name("writer")], shared.name) if PODS.fullmatch(name) else None:
        logins[name] = pods
        if retention := shared.retention():
            yield retention
    elif writer:
        fill = {"give it a new login": partial(_move_pods, shared, writer, None)}
        yield Drift(shared.subject, "has no login" if shared.exists else "is missing", fill)

    if not (admin := stack.facts.need(Certified).admin):
        raise Needs(Certified.step)
    try:
        works = {
            name: await accepts(stack.client.opensearch, name, one.password) for name, one in logins.items()
        }
    except TransportError:
        raise Needs(Cluster.step) from None
    if not works:
        return
    directory = Directory(config.opensearch_url, admin)
    stored_roles, users = await directory.read()
    for login in roles.ACTIONS:
        name, role = _role_name(login), roles.role(login, config.prefix)
        if stored_roles.get(name) != role:
            restore = {"write it": partial(directory.put_role, name, role)}
            yield Drift(f"The role {name}", "differs" if name in stored_roles else "is missing", restore)
    for name, wanted in logins.items():
        if problem := _user_problem(wanted, users, works[name]):
            restore = {"write it": partial(directory.put_user, name, wanted.password, wanted.roles)}
            yield Drift(f"The user {name}", problem, restore)
    if pods and writer and works["writer"] and pods.password != writer.password:
        move = {"move them to a new user": partial(_move_pods, shared, writer, directory)}
        yield Drift("The stack's pods", "have the writer's old password", move, Cause.CHANGE)
    for name in filter(partial(_is_retired, stack, pods), users):
        delete = {"delete it": partial(directory.delete_user, name)}
        yield Drift(f"The user {name}", "is no longer wanted", delete, Cause.ROUTINE)


def _role_name(login: str) -> str:
    return f"hybridrag_{login}"


def _roles_by_user(stack: Stack) -> dict[str, list[str]]:
    granted = {login: [_role_name(login)] for login in roles.ACTIONS}
    if stack.spec.dashboards.enabled:
        # These two roles come with the plugin. The first lets a person keep searches in Dashboards.
        granted["reader"].append("kibana_user")
        granted[dashboards.LOGIN] = ["kibana_server"]
    return granted


def _secret_fault(secret: GeneratedSecret, name: str) -> Finding | None:
    if not secret.exists:
        create = partial(secret.write, {"username": name, "password": token_urlsafe(32)})
        return Drift(secret.subject, "is missing", {"create a new password": create})
    for key in ("username", "password"):
        if not secret.values.get(key, "").strip():
            return Waiting(secret.subject, str(MissingKey(SecretKey(name=secret.name, key=key))))
    if secret.values["username"].strip("\r\n") != name:
        return Blocked(f'The username in {secret.subject} must be "{name}". Only its password can change.')
    return None


def _user_problem(login: Login, users: Json, works: bool) -> str | None:
    if login.name not in users:
        return "is missing"
    stored = users[login.name]
    if stored.get("backend_roles") or user(sorted(stored.get("opendistro_security_roles", ()))) != user(
        login.roles
    ):
        return "has other roles than it should"
    return None if works else f"has another password than the one in Secret {login.secret}"


async def _move_pods(shared: GeneratedSecret, writer: Login, directory: Directory | None) -> None:
    """Gives the pods a new user. With no directory the next pass creates it, as OpenSearch may be down."""
    name = f"pods-{int(time.time() * 1000)}"
    if directory:
        await directory.put_user(name, writer.password, writer.roles)
    await shared.write({shared.stack.config.pods_login.key: f"{name}:{writer.password}"})


def _made(name: str) -> float | None:
    return int(match[1]) / 1000 if (match := PODS.fullmatch(name)) else None


def _is_retired(stack: Stack, pods: Login | None, name: str) -> bool:
    if name == dashboards.LOGIN:
        return not stack.spec.dashboards.enabled
    made, current = _made(name), pods and _made(pods.name)
    # A newer one is about to be handed to the pods.
    return bool(made and current and made < current < time.time() - SPREAD)
