"""The files in deploy/opensearch, on the real plugin. The fault tests run with that of `Pipelines`."""

import httpx
import pytest

from hybridrag_operator.offline.purge import in_opensearch
from testkit.rig import damage
from testkit.rig.healing import set_up, suffer
from testkit.rig.rig import on_real
from testkit.rig.scene import NOTES, serving, traffic
from testkit.servers.secure import NO_SECURITY_PLUGIN, has_security_plugin

pytestmark = pytest.mark.skipif(not has_security_plugin(), reason=NO_SECURITY_PLUGIN)


@pytest.mark.parametrize("user", ["direct", "operator"])
async def test_the_role_is_enough_to_install_repair_roll_out_and_purge(node, archive, user):
    async with on_real(node.url, archive) as rig:
        rig.log_in(node.login(user), pods=user)
        stack = await set_up(rig, name=user, **rig.direct if user == "direct" else {})
        await suffer(stack, "Index", damage.close_index)
        await stack.client.collection().write(NOTES)
        before = serving(stack)
        async with traffic(stack):
            stack.edit(retrieval={"languages": ["german"]})
            await stack.ready()
        stack.edit(sources=[])
        assert serving(await stack.at_rest()) != before

        await rig.operator.stop()
        for leftover in await in_opensearch(stack.client.opensearch, stack.client.config):
            await leftover.delete()
        assert not await in_opensearch(stack.opensearch, stack.client.config)
    with httpx.Client(base_url=node.url, verify=node.tls, auth=(user, node.password)) as opensearch:
        assert opensearch.put("/another-team.documents").status_code == 403
        assert opensearch.get("/.plugins-ml-model/_search").status_code == 403
