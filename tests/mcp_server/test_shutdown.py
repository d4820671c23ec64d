import asyncio
import json
import sys
from pathlib import Path

from testkit.double.scripted import HANG, until
from testkit.servers.server import Server


class Pod(Server):
    health_path = "/healthz"

    def __init__(self, state, config):
        super().__init__(state)
        self.config = config

    def command(self):
        return [
            Path(sys.executable).with_name("hybridrag"),
            "serve",
            "--host=127.0.0.1",
            f"--port={self.port}",
        ]

    def environment(self):
        return {"HYBRIDRAG_STACK": self.config.model_dump_json(), "HYBRIDRAG_VAULT": str(self.state)}


async def test_sigterm_lets_calls_finish_and_closes_idle_streams(server, models, tmp_path):
    models.script = [HANG]
    with Pod(tmp_path, server.client.config) as pod:
        server.url = pod.url
        ways = [server.mcp(), server.mcp(mode="legacy"), server.mcp("/sse")]

        async def ask(mcp):
            async with mcp:
                # Otherwise the client lists them after the call, and there is no other replica here.
                await mcp.list_tools()
                return (
                    await mcp.call_tool("rag_query", {"question": "When does the library open?"})
                ).structured_content

        async with server.http.stream("GET", f"{pod.url}/sse", headers={"authorization": "Bearer secret"}):
            answers = asyncio.gather(*map(ask, ways))
            await until(lambda: models.waiting == len(ways))
            pod.process.terminate()
            while (await server.http.get(f"{pod.url}/healthz")).headers.get("connection") != "close":
                await asyncio.sleep(0.02)
            await until(lambda: "Waiting for connections" in pod.log.read_text())
            await asyncio.sleep(1)
            models.release.set()
            assert all(answer["complete"] for answer in await answers)
            await until(lambda: pod.process.poll() is not None)
    lines = [json.loads(line) for line in pod.log.read_text().splitlines()]
    assert [line["outcome"] for line in lines if line["message"] == "call"] == ["ok"] * len(ways)
    assert {line["level"] for line in lines} == {"INFO"}
