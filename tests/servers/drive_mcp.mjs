// Drives `greensand mcp` with the official TypeScript client. A line of JSON in, a line out.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
client.onerror = (error) => {
  console.error(error); // Such as a line on stdout that is not the protocol.
  process.exitCode = 1;
};
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools(); // From here on, it checks each result against the tool's schema.
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line), undefined, { timeout: 600_000 })));
}
await client.close();
