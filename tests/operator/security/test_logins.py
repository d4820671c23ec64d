import asyncio
import json
import logging
from copy import deepcopy

import httpx
import pytest

from hybridrag.api.client import Client
from hybridrag.runtime.network import tls
from hybridrag_operator.steps import logins
from testkit.rig.rig import ARTICLES, NAMESPACE


def secret(rig, login):
    return rig.kube.get("Secret", NAMESPACE, f"demo-opensearch-{login}")


def password(rig, login):
    return rig.node.values(f"opensearch-{login}").get("password")


async def is_admitted(stack, *login):
    config = stack.client.config
    async with httpx.AsyncClient(
        verify=tls(stack.client.secrets, config.opensearch_ca), trust_env=False
    ) as http:
        return (await http.get(f"{config.opensearch_url}/_cluster/health", auth=login or None)).is_success


async def test_a_new_stack_is_secured_and_tells_no_secret(managed, caplog):
    caplog.set_level(logging.DEBUG, "hybridrag_operator")
    stack = await managed.secure(dashboards={"enabled": True}, mcp={"access": [{"name": "team"}]}).at_rest(60)
    named = stack.status.security
    assert (named.reader_secret, named.ca_config_map) == ("demo-opensearch-reader", "demo-opensearch-ca")
    assert await is_admitted(stack, "reader", password(managed, "reader")) and not await is_admitted(stack)
    async with Client(stack.client.config, stack.client.secrets, login="reader") as reader:
        assert await reader.collection().count() == len(ARTICLES)
    assert not stack.status.repairs

    others = [body for body in managed.kube.objects.values() if body["kind"] != "Secret"]
    told = json.dumps(others) + str(stack.statuses) + caplog.text
    names = [body["metadata"]["name"].removeprefix("demo-") for body in managed.kube.all("Secret")]
    kept = [
        value.splitlines()[1] if key.endswith(".key") else value
        for name in names
        for key, value in managed.node.values(name).items()
        if key != "username" and not key.endswith(".crt")
    ]
    assert len(kept) == 11 and not [value for value in kept if value in told]
    mounted = json.dumps(managed.kube.all("Deployment") + managed.kube.all("StatefulSet"))
    assert not any(
        f'"secretName": "demo-opensearch-{name}"' in mounted for name in ("ca", "operator", "writer")
    )


@pytest.mark.parametrize("login", ["operator", "reader"])
async def test_a_password_rotates_when_its_secret_is_changed_or_deleted(stack, managed, login):
    first, chosen = password(managed, login), "Größe: a long one"
    managed.kube.patch(secret(managed, login), {"stringData": {"password": f"{chosen}\n"}})
    await stack.until(lambda: stack.status.repairs == 1 and stack.holds("Ready"), 30)
    assert not await is_admitted(stack, login, first) and await is_admitted(stack, login, chosen)

    managed.kube.delete(secret(managed, login))
    await stack.until(lambda: stack.status.repairs >= 2 and stack.holds("Ready"), 30)
    assert await is_admitted(stack, login, password(managed, login)) and not await is_admitted(
        stack, login, chosen
    )


async def test_pods_keep_their_old_login_until_the_new_one_has_reached_them_all(stack, managed, monkeypatch):
    def of_pods():
        return managed.node.values("opensearch-pods")["login"].split(":")

    old = of_pods()
    managed.kube.delete(secret(managed, "writer"))
    while of_pods() == old:
        await asyncio.sleep(0.001)
    assert await is_admitted(stack, *of_pods()), "the user is made before the pods are told of it"
    await stack.ready(30)
    assert await is_admitted(stack, *old) and not await is_admitted(stack, "writer", old[1])

    monkeypatch.setattr(logins, "SPREAD", 0)
    await stack.until(lambda: old[0] not in managed.node.stored["internalusers"], 30)
    assert await is_admitted(stack, *of_pods()) and managed.kube.rollouts == 1


async def test_a_bad_password_is_named_and_the_pods_go_on(stack, managed):
    for values, cause in [
        ({"password": "hunter2"}, "too weak"),
        ({"password": ""}, 'has no key "password"'),
        ({"password": "a long and good one", "username": "me"}, 'must be "writer"'),
    ]:
        managed.kube.patch(secret(managed, "writer"), {"stringData": values})
        await stack.until(lambda cause=cause: cause in stack.message, 30)
        assert stack.holds("SearchReady") and await stack.client.collection().count() == len(ARTICLES)
    assert "hunter2" not in str(stack.statuses)


async def test_users_and_roles_are_repaired_and_those_of_others_are_left_alone(stack, managed):
    stored = managed.node.stored
    stored["internalusers"]["analyst"] = {"password": "theirs"}
    intact = deepcopy(stored)
    del stored["internalusers"]["operator"], stored["roles"]["hybridrag_writer"]
    stored["roles"]["hybridrag_reader"]["cluster_permissions"].append("*")
    stored["internalusers"]["reader"]["opendistro_security_roles"].append("all_access")
    await stack.until(lambda: stack.status.repairs and stack.holds("Ready"), 30)
    assert stored == intact
    [repair] = [message for reason, message in stack.events if reason == "Repaired"]
    for told in ("user operator is missing", "role hybridrag_reader differs", "user reader has other roles"):
        assert told in repair
