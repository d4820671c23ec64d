"""Runs in a pod: searches, writes and deletes through the stack's Service until /tmp/stop exists.

Prints each call's tool, id and error, if any, as a line of JSON.
"""

import itertools
import json
import os
import threading
import time
from pathlib import Path
from urllib.request import Request, urlopen

HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Authorization": f"Bearer {os.environ['TOKEN']}",
    "Content-Type": "application/json",
}
STOP = Path("/tmp/stop")
RUN = os.environ["RUN"]
KEPT = 4


def call(tool, expect=lambda _: True, **arguments):
    params = {"name": tool, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
    try:
        with urlopen(Request(os.environ["URL"], body, HEADERS), timeout=90) as response:
            reply = response.read().decode()
        result = json.loads(reply.rpartition("\ndata: ")[2])["result"]
        if result.get("isError"):
            error = reply
        else:
            content = result["structuredContent"]
            error = None if expect(content) else content.get("warning") or reply
    except Exception as caught:
        error = repr(caught)
    os.write(1, f"{json.dumps([tool, arguments.get('id'), error and error[:400]])}\n".encode())
    time.sleep(0.5)


def search():
    def is_whole(found):
        return not found.get("warning") and "bm25.md" in [hit["id"] for hit in found["hits"]]

    while not STOP.exists():
        call("hybrid_search", is_whole, query="BM25 term frequency saturation", k=5)


searching = threading.Thread(target=search)
searching.start()
for number in itertools.takewhile(lambda _: not STOP.exists(), itertools.count()):
    call("index_document", id=f"{RUN}-{number}", title="Note", body=f"Entry {number} of the log.")
    # Every fourth one stays for good.
    if number >= KEPT and number % 4:
        call("delete_document", id=f"{RUN}-{number - KEPT}")
searching.join()
