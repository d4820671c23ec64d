// Calls every tool and prints what it saw. Then asks a question, and cancels it at a line on standard input.
import { once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, token] = process.argv.slice(2);
const Transport = url.endsWith("/sse") ? SSEClientTransport : StreamableHTTPClientTransport;
const client = new Client({ name: "test", version: "1" });
await client.connect(new Transport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }));

// Having listed the tools, the client checks each result against its output schema.
const { tools } = await client.listTools();
const call = async (name, args, options) =>
  (await client.callTool({ name, arguments: args }, undefined, options)).structuredContent;

const id = "a/b ü";
const progress = [];
const question = { question: "When does the library open?" };
await call("index_document", { id, title: "Café", body: "Soup is served." });
const seen = {
  tools: tools.length,
  hit: (await call("hybrid_search", { query: "soup" })).hits[0].id,
  body: (await call("get_document", { id })).body,
  documents: (await call("cluster_health", {})).indexes[0].documents,
  deleted: (await call("delete_document", { id })).deleted,
  answer: (await call("rag_query", question, { onprogress: ({ message }) => progress.push(message) })).answer,
  progress,
  refused: (await client.callTool({ name: "hybrid_search", arguments: { query: "" } })).isError,
};
console.log(JSON.stringify(seen));

const abort = new AbortController();
call("rag_query", question, { signal: abort.signal }).catch(() => {});
process.stdin.on("data", () => abort.abort());
await once(process.stdin, "end");
await client.close();
